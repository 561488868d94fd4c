"""The typed tree: structured SSA, with pure values that float between statements."""
