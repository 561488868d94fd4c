"""Each part measures one thing, and yields sections of the report."""
