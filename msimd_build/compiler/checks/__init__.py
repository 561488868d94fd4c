"""Passes that change nothing. They report the mistakes of an author that show only in the IR."""
