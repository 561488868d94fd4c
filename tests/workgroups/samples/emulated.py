"""Reads a module's path and some calls, makes them, and writes out their arrays. It needs no NumPy."""

import importlib.util
import pickle
import sys

path, calls = pickle.load(sys.stdin.buffer)
module = importlib.util.module_from_spec(importlib.util.spec_from_file_location("programs", path))
module.__spec__.loader.exec_module(module)
for name, arguments in calls:
    views = (memoryview(each[0]).cast(*each[1:]) if isinstance(each, tuple) else each for each in arguments)
    getattr(module, name)(*views)
pickle.dump(calls, sys.stdout.buffer)
