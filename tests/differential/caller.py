"""A script that calls kernels, so that a crash or a hang ends only this process.

It reads pickles from standard input and writes them to standard output. It needs only the standard library, which is
all that an emulated Python has.
"""

import ctypes
import importlib.util
import math
import mmap
import pickle
import signal
import sys

CPU_SECONDS = 10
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
    """An array that starts or ends at a page which cannot be touched, and has `gap` elements between its rows."""

    def __init__(self, data, format, itemsize, shape, gap, at_end):
        row, pitch, rows = shape[-1] * itemsize, (shape[-1] + gap) * itemsize, math.prod(shape[:-1])
        span = max(rows * pitch - gap * itemsize, 0)
        room = -(-span // mmap.PAGESIZE) * mmap.PAGESIZE
        self.memory = mmap.mmap(-1, room + 2 * mmap.PAGESIZE)
        base = ctypes.addressof(ctypes.c_char.from_buffer(self.memory))
        for page in (base, base + mmap.PAGESIZE + room):
            assert _libc.mprotect(ctypes.c_void_p(page), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
        self.usable = slice(mmap.PAGESIZE, mmap.PAGESIZE + room)
        self.memory[self.usable] = b"\xa5" * room
        start = mmap.PAGESIZE + (room - span) * at_end
        self.rows = [slice(start + k * pitch, start + k * pitch + row) for k in range(rows)]
        for k, place in enumerate(self.rows):
            self.memory[place] = data[k * row : (k + 1) * row]
        strides = [pitch * math.prod(shape[axis + 1 : -1]) for axis in range(len(shape) - 1)] + [itemsize]
        axes = [(ctypes.c_ssize_t * len(shape))(*numbers) for numbers in (shape, strides)]
        self.buffer = _Buffer(base + start, 0, len(data), itemsize, 0, len(shape), format, *axes)
        self.view = _view_of(self.buffer)

    def take(self):
        """The elements' bytes, or None if anything around them has changed."""
        data = b"".join(self.memory[place] for place in self.rows)
        for place in self.rows:
            self.memory[place] = b"\xa5" * (place.stop - place.start)
        return None if self.memory[self.usable].strip(b"\xa5") else data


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
    return result, error, {name: contents[array] for name, array in arrays.items()}


def main():
    name, path, jobs = pickle.load(sys.stdin.buffer)
    spec = importlib.util.spec_from_file_location(name, path)
    module = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    for kernel, calls in jobs:
        pickle.dump([call(getattr(module, kernel), *arguments) for arguments in calls], sys.stdout.buffer)
        sys.stdout.buffer.flush()


if __name__ == "__main__":
    main()
