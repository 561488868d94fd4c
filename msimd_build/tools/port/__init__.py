"""`msimd port`: moves a package's functions from Numba to kernels. `porting.py` has the steps in order."""
