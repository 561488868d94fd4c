"""What runs inside the user's processes, beside Numba, and writes a `recording`."""
