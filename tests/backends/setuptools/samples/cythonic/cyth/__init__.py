"""Two Cython modules, of which one cimports the other."""
