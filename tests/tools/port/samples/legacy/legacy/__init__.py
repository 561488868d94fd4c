"""A package that is written for Numba, in all the ways that people do."""
