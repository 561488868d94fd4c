"""A module from each of pybind11, nanobind and Cython."""
