"""A C module whose code is spread over every kind of CMake target."""
