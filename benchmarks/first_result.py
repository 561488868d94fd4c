"""Run in a new process: prints the seconds to import the named module, and those to its first result."""

import importlib
import sys
import time

import numpy as np

if __name__ == "__main__":
    x = np.ones(16, np.float32)
    start = time.perf_counter()
    module = importlib.import_module(sys.argv[1])
    imported = time.perf_counter()
    result = module.dot(x, x)
    finished = time.perf_counter()
    assert result == len(x)
    print(imported - start, finished - start)
