"""An allocator for large results that aligns them and reuses freed ones, sparing their page faults.

It is a NumPy data handler (NEP 49). A result owns its data like any array, and NumPy hands the
buffer back only when the last view of it has gone. NumPy calls a handler with the GIL held.
"""

import ctypes
import functools
from typing import NamedTuple

import numpy as np

from opplugin.runtime import kernels
from opplugin.runtime.lang import Pointer, call_address, copy_bytes, record, words_at
from opplugin.runtime.native import capi

MIN_BYTES = 128 << 10  # malloc keeps smaller blocks itself, and choosing a handler costs 0.3 us
MAX_CACHED_BYTES = 256 << 20
_MAX_CACHED_BUFFERS = 32
_ALIGNMENT = 64
_PADDING = 2 * _ALIGNMENT
_BLOCK, _CAPACITY = -2, -1  # words before a buffer
_CACHED_BYTES, _COUNT, _BUFFERS = 5, 6, 7  # words of the state, after `_Allocator`; oldest buffer first
_CAPSULE_NAME = b"mem_handler"


class _Allocator(NamedTuple):
    """`PyDataMemAllocator`. The state starts with NumPy's own, which asks for huge pages."""

    context: int
    malloc: int
    calloc: int
    realloc: int
    free: int


class _Handler(ctypes.Structure):
    _fields_ = (("name", ctypes.c_char * 127), ("version", ctypes.c_uint8), ("allocator", ctypes.c_int64 * 5))


def _aligned(block: int, size: int) -> int:
    if block == 0:
        return 0
    buffer = (block + _PADDING) & -_ALIGNMENT
    words_at(buffer)[_BLOCK], words_at(buffer)[_CAPACITY] = block, size
    return buffer


def _release(state: Pointer, buffer: int) -> None:
    numpy, header = record(_Allocator, state), words_at(buffer)
    call_address(numpy.free, numpy.context, header[_BLOCK], header[_CAPACITY] + _PADDING)


def _take(state: Pointer, position: int) -> int:
    buffer = state[_BUFFERS + position]
    state[_COUNT] -= 1
    state[_CACHED_BYTES] -= words_at(buffer)[_CAPACITY]
    for later in range(position, state[_COUNT]):
        state[_BUFFERS + later] = state[_BUFFERS + later + 1]
    return buffer


def _trim(state_address: int, buffers: int, size: int) -> None:
    state = words_at(state_address)
    while state[_COUNT] > buffers or state[_CACHED_BYTES] > size:
        _release(state, _take(state, 0))


def _malloc(state_address: int, size: int) -> int:
    state = words_at(state_address)
    for age in range(state[_COUNT]):
        position = state[_COUNT] - 1 - age
        if 0 <= words_at(state[_BUFFERS + position])[_CAPACITY] - size <= size >> 3:
            return _take(state, position)
    numpy = record(_Allocator, state)
    return _aligned(call_address(numpy.malloc, numpy.context, size + _PADDING), size)


def _calloc(state_address: int, count: int, itemsize: int) -> int:
    numpy, size = record(_Allocator, words_at(state_address)), count * itemsize
    return _aligned(call_address(numpy.calloc, numpy.context, size + _PADDING, 1), size)


def _free(state_address: int, buffer: int, size: int) -> None:
    if buffer != 0:
        state, capacity = words_at(state_address), words_at(buffer)[_CAPACITY]
        if MIN_BYTES <= capacity <= MAX_CACHED_BYTES:
            _trim(state_address, _MAX_CACHED_BUFFERS - 1, MAX_CACHED_BYTES - capacity)
            state[_BUFFERS + state[_COUNT]] = buffer
            state[_COUNT] += 1
            state[_CACHED_BYTES] += capacity
        else:
            _release(state, buffer)


def _realloc(state_address: int, buffer: int, size: int) -> int:
    moved = _malloc(state_address, size)
    if moved != 0 and buffer != 0:
        copy_bytes(moved, buffer, min(size, words_at(buffer)[_CAPACITY]))
        _free(state_address, buffer, 0)
    return moved


_state = capi.keep_for_ever(np.zeros(_BUFFERS + _MAX_CACHED_BUFFERS, np.int64))


@functools.cache
def allocator() -> int:
    """The address of the capsule to give `PyDataMem_SetHandler`."""
    default = ctypes.py_object.from_address(capi.numpy_api(capi.DEFAULT_HANDLER)).value
    _state[:_CACHED_BYTES] = _Handler.from_address(capi.capsule_pointer(default, _CAPSULE_NAME)).allocator
    functions = map(kernels.routine, (_malloc, _calloc, _realloc, _free))
    handler = capi.keep_for_ever(_Handler(b"opplugin", 1, (_state.ctypes.data, *functions)))
    new = capi.c_function(
        "PyCapsule_New", ctypes.py_object, ctypes.c_void_p, ctypes.c_char_p, ctypes.c_void_p
    )
    return id(capi.keep_for_ever(new(ctypes.addressof(handler), capi.keep_for_ever(_CAPSULE_NAME), None)))


def cached_bytes() -> int:
    return int(_state[_CACHED_BYTES])


def empty_cache() -> None:
    if cached_bytes():
        ctypes.PYFUNCTYPE(None, *[ctypes.c_int64] * 3)(kernels.routine(_trim))(_state.ctypes.data, 0, 0)
