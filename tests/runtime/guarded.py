"""Runs operators on arrays that touch unreadable pages: one byte too far ends the process."""

import ctypes
import math
import mmap
import random
import sys

import numpy as np

import opplugin
from opplugin import dtypes
from opplugin.testing.draw import Draw, laid_out
from tests.opinfo import ROWS

_libc = ctypes.CDLL(None)


def between_guards(shape, dtype, at_end):
    size = math.prod(shape) * np.dtype(dtype).itemsize
    usable = -(-size // mmap.PAGESIZE) * mmap.PAGESIZE
    pages = np.frombuffer(mmap.mmap(-1, usable + 2 * mmap.PAGESIZE), np.uint8)
    for guard in (0, mmap.PAGESIZE + usable):
        assert (
            _libc.mprotect(ctypes.c_void_p(pages.ctypes.data + guard), ctypes.c_size_t(mmap.PAGESIZE), 0) == 0
        )
    start = mmap.PAGESIZE + (usable - size if at_end else 0)
    return pages[start : start + size].view(dtype).reshape(shape)


def _call(row, draw):
    """Whether the operator took the call."""
    call, function = row.sample(draw), getattr(opplugin, row.name)
    args, kwargs = (call[:-1], call[-1]) if isinstance(call[-1], dict) else (call, {})
    try:
        results = function(*args, **kwargs)
    except (RuntimeError, IndexError, ValueError, TypeError):
        return False
    if row.takes_out:
        several = isinstance(results, tuple)
        outs = [
            laid_out(each, draw.layout, draw.random, draw.allocate)
            for each in (results if several else [results])
        ]
        function(*args, **kwargs, out=tuple(outs) if several else outs[0])
    return True


def sweep(row, dtype, lengths):
    generator, taken = random.Random(f"{row} {dtype}"), 0
    for length in lengths:
        for at_end in (True, False) if length % 4 == 1 else (True,):
            other = generator.choice((2, 3, 17, 33))
            for shape, layout in (
                ((length,), "contiguous"),
                (generator.choice([(length,), (other, length)]), generator.choice(["strided", "reversed"])),
                (
                    generator.choice([(other, length), (length, other)]),
                    generator.choice(["fortran", "contiguous"]),
                ),
            ):
                draw = Draw(
                    generator,
                    dtype,
                    layout,
                    shape,
                    allocate=lambda *array, end=at_end: between_guards(*array, end),
                )
                taken += _call(row, draw)
    return taken


def main(names, dtype_names, lengths):
    taken = 0
    for row in ROWS:
        if not names or row.name in names:
            print(row, file=sys.stderr, flush=True)
            taken += sum(sweep(row, dtypes.as_dtype(name), lengths) for name in dtype_names)
    print(taken)
