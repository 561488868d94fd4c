"""A pybind11 module."""
