"""A script that calls kernels, so that a crash or a hang ends only this process.

It reads pickles from standard input and writes them to standard output. It needs only the standard library, which is
all that an emulated Python has, unless a kernel returns an array.
"""

import ctypes
import importlib.util
import itertools
import mmap
import operator
import pickle
import signal
import sys

CPU_SECONDS = 10
_WORDS = {1: "B", 2: "H", 4: "I", 8: "Q"}
_libc = ctypes.CDLL(None)


class _Buffer(ctypes.Structure):
    """Py_buffer. Nothing else in the standard library makes a view with gaps between its rows."""

    _fields_ = (
        *[(name, ctypes.c_ssize_t) for name in ("buf", "obj", "len", "itemsize")],
        *[(name, ctypes.c_int) for name in ("readonly", "ndim")],
        ("format", ctypes.c_char_p),
        *[(name, ctypes.POINTER(ctypes.c_ssize_t)) for name in ("shape", "strides", "suboffsets", "internal")],
    )


_view_of = ctypes.PYFUNCTYPE(ctypes.py_object, ctypes.POINTER(_Buffer))(("PyMemoryView_FromBuffer", ctypes.pythonapi))


class Guarded:
    """An array that starts or ends at a page which cannot be touched. Its strides are in elements."""

    def __init__(self, data, format, itemsize, shape, strides, at_end):
        reaches = [(extent - 1) * stride for extent, stride in zip(shape, strides, strict=True)] if data else []
        span = (sum(map(abs, reaches)) + 1) * itemsize if data else 0
        room = -(-span // mmap.PAGESIZE) * mmap.PAGESIZE
        self.memory = mmap.mmap(-1, room + 2 * mmap.PAGESIZE)
        base = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        for page in (base, base + mmap.PAGESIZE + room):
            assert _libc.mprotect(ctypes.c_void_p(page), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
        self.usable = slice(mmap.PAGESIZE, mmap.PAGESIZE + room)
        self.memory[self.usable] = b"\xa5" * room
        first = (mmap.PAGESIZE + (room - span) * at_end) // itemsize - sum(min(reach, 0) for reach in reaches)
        self.items = memoryview(self.memory).cast(_WORDS[itemsize])
        indices = itertools.product(*map(range, shape[:-1])) if data else []
        starts = (first + sum(map(operator.mul, index, strides)) for index in indices)
        self.rows = [slice(start, start + shape[-1] * strides[-1], strides[-1]) for start in starts]
        self._fill(data)
        axes = [(ctypes.c_ssize_t * len(shape))(*each) for each in (shape, [n * itemsize for n in strides])]
        self.buffer = _Buffer(base + first * itemsize, 0, len(data), itemsize, 0, len(shape), format, *axes)
        self.view = _view_of(self.buffer)

    def _fill(self, data):
        items = memoryview(data).cast(self.items.format)
        for k, place in enumerate(self.rows):
            self.items[place] = items[k * len(items) // len(self.rows) : (k + 1) * len(items) // len(self.rows)]

    def take(self):
        """The elements' bytes, or None if anything around them has changed."""
        data = b"".join(self.items[place].tobytes() for place in self.rows)
        self._fill(b"\xa5" * len(data))
        return None if self.memory[self.usable].strip(b"\xa5") else data


def plain(result):
    """With each array as its type's name and its elements."""
    if isinstance(result, tuple):
        return tuple(map(plain, result))
    return [result.dtype.name, result.tolist()] if hasattr(result, "dtype") else result


def call(kernel, scalars, layouts):
    made = {id(layout): Guarded(*layout) for layout in layouts.values()}  # two parameters may share one
    arrays = {name: made[id(layout)] for name, layout in layouts.items()}
    signal.setitimer(signal.ITIMER_VIRTUAL, CPU_SECONDS)
    result = error = None
    try:
        result = kernel(**scalars, **{name: array.view for name, array in arrays.items()})
    except Exception as raised:
        error = type(raised).__name__, str(raised)
    contents = {array: array.take() for array in made.values()}
    return plain(result), error, {name: contents[array] for name, array in arrays.items()}


def main():
    name, path, jobs, packages = pickle.load(sys.stdin.buffer)
    sys.path.append(packages)
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    for kernel, calls in jobs:
        pickle.dump([call(getattr(module, kernel), *arguments) for arguments in calls], sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
