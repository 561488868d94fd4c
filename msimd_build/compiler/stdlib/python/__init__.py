"""Python's own functions on lists and other iterables, in the kernel language."""
