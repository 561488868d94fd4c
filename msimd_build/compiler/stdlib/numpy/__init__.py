"""NumPy's functions, in the kernel language. `stdlib/__init__.py` gives the conventions."""
