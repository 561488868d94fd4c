"""The benchmarks behind docs/performance.md. Run `make bench`, or `python -m benchmarks --help`."""
