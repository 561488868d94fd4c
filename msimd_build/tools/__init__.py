"""The command line, the benchmarker and the pytest plugin."""
