"""Calls kernels in another Python, such as an emulated one. That Python runs this file, and needs no NumPy."""

import contextlib
import functools
import importlib.util
import pickle
import subprocess
import sys


class Remote:
    """Stands in for a kernel module. Arrays must be C-contiguous and not empty, and are copied there and back."""

    def __init__(self, python, name, path):
        command = [*python, "-I", "-S", __file__, name, path]
        self._process = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE)

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self._process.communicate()

    def __getattr__(self, kernel):
        return functools.partial(self._call, kernel)

    def _call(self, kernel, *arguments):
        sent = [
            (bytearray(each), each.dtype.char, each.shape) if hasattr(each, "shape") else each for each in arguments
        ]
        _send((kernel, sent), self._process.stdin)
        result, returned = pickle.load(self._process.stdout)
        for argument, before, after in zip(arguments, sent, returned, strict=True):
            if isinstance(after, tuple) and after != before:
                memoryview(argument).cast("B")[:] = after[0]
        if isinstance(result, Exception):
            raise result
        return result


def _send(message, stream):
    pickle.dump(message, stream)
    stream.flush()


def _serve(name, path):
    module = importlib.util.module_from_spec(spec := importlib.util.spec_from_file_location(name, path))
    spec.loader.exec_module(module)
    with contextlib.suppress(EOFError):
        while True:
            kernel, arguments = pickle.load(sys.stdin.buffer)
            views = (memoryview(each[0]).cast(*each[1:]) if isinstance(each, tuple) else each for each in arguments)
            try:
                result = getattr(module, kernel)(*views)
            except Exception as error:
                result = error.with_traceback(None)
            _send((result, arguments), sys.stdout.buffer)


if __name__ == "__main__":
    _serve(*sys.argv[1:])
