"""Imports the sample in subinterpreters that each have a GIL, all at once, and prints what came of it."""

import sys
import threading

if sys.version_info >= (3, 13):
    import _interpreters as interpreters
else:
    import _xxsubinterpreters as interpreters

CODE = f"""
import os, sys
sys.path[:] = {sys.path!r}
try:
    from portable import {sys.argv[1]} as module
    outcome = module.__msimd_target__
    if hasattr(module, "dots"):
        assert module.dots(b"\\2\\3", memoryview(b"\\4\\5").cast("b")) == (23, 41)
except ImportError as error:
    outcome = error
os.write(1, f"{{outcome}}\\n".encode())
"""

created = [interpreters.create() for _ in range(4)]
threads = [threading.Thread(target=interpreters.run_string, args=(each, CODE)) for each in created]
for thread in threads:
    thread.start()
for thread in threads:
    thread.join()
for each in created:
    interpreters.destroy(each)
exec(CODE)
