"""Views another library's tensor as a NumPy array, through DLPack's table of C functions.

It is twenty times as fast as `np.from_dlpack`, and knows bfloat16.
"""

import ctypes
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opplugin import dtypes
from opplugin.dtypes import INT64
from opplugin.errors import UnsupportedError
from opplugin.runtime import kernels
from opplugin.runtime.lang import address, call_address, call_symbol, record, stack, words_at
from opplugin.runtime.native import capi
from opplugin.runtime.program import BYTES_DATA, as_words

_MAJOR_VERSION, _DESCRIBE = 1, 5  # the word of `dltensor_from_py_object_no_sync` in `DLPackExchangeAPI`
_CPU, _MAX_RANK, _WRITEABLE = 1, 64, 0x0400
_CODES = {"i": 0, "u": 1, "f": 2, "c": 5, "b": 6}
_BFLOAT = 4


class _Binding(NamedTuple):
    describe: int
    new_array: int
    set_base: int
    array_type: int
    none: int
    descriptors: int


class _Tensor(NamedTuple):
    """`DLTensor`. A dtype is a code, a count of bits and a count of lanes, from the low byte up."""

    data: int
    device: int
    rank_and_dtype: int
    shape: int
    strides: int
    byte_offset: int


_TENSOR_WORDS = len(_Tensor._fields)


class _Descriptors(dict[int, Any]):
    """NumPy's dtypes by DLPack's, found on first need, as bfloat16 is slow to import."""

    def __missing__(self, packed: int) -> Any:
        known = {
            (_BFLOAT if dtype is dtypes.BFLOAT16 else _CODES[dtype.kind])
            | dtype.itemsize << 11
            | 1 << 16: dtype
            for dtype in dtypes.ALL - dtypes.EXTENDED
        }
        return self.setdefault(packed, known[packed].numpy)


def _array(binding: _Binding, owner: int) -> int:
    """A new reference, or 0, perhaps with an error set."""
    words, strides = stack(INT64, _TENSOR_WORDS), stack(INT64, _MAX_RANK)
    if call_address(binding.describe, owner, address(words)) & capi.LOW_HALF:
        return 0
    tensor = record(_Tensor, words)
    rank, packed = tensor.rank_and_dtype & capi.LOW_HALF, tensor.rank_and_dtype >> 32
    if tensor.device & capi.LOW_HALF != _CPU or rank > _MAX_RANK:
        return 0
    is_empty = False
    for axis in range(rank):
        strides[axis] = words_at(tensor.strides)[axis] * (packed >> 11 & 31)
        is_empty |= words_at(tensor.shape)[axis] == 0
    if tensor.data == 0 and not is_empty:
        return 0
    key = call_symbol("PyLong_FromLongLong", packed)
    descriptor = call_symbol("PyObject_GetItem", binding.descriptors, key)
    call_symbol("Py_DecRef", key)
    if descriptor == 0:
        return 0
    # NumPy would allocate if given no address. An empty array reads none.
    data = tensor.data + tensor.byte_offset if tensor.data else owner
    array = call_address(
        binding.new_array,
        binding.array_type,
        descriptor,
        rank,
        tensor.shape,
        address(strides),
        data,
        _WRITEABLE,
        0,
    )
    if array:
        call_symbol("Py_IncRef", owner)
        call_address(binding.set_base, array, owner)
    return array


def _view(bound: int, arguments: int, count: int) -> int:
    binding = record(_Binding, words_at(capi.tuple_items(bound)[0] + BYTES_DATA))
    array = _array(binding, words_at(arguments)[0])
    if array:
        return array
    call_symbol("PyErr_Clear")
    call_symbol("Py_IncRef", binding.none)
    return binding.none


def viewer(tensor_class: type) -> Callable[[Any], Any]:
    """A function from an instance of the class to an array on its memory, or to None if there can be none.

    The array keeps the tensor alive, but must not be used after the tensor has been resized.
    """
    if (capsule := getattr(tensor_class, "__dlpack_c_exchange_api__", None)) is None:
        raise UnsupportedError(f"{tensor_class.__name__} has no DLPack exchange API")
    table = ctypes.cast(capi.capsule_pointer(capsule, b"dlpack_exchange_api"), ctypes.POINTER(ctypes.c_int64))
    if table[0] & capi.LOW_HALF != _MAJOR_VERSION or not table[_DESCRIBE]:
        raise UnsupportedError(f"{tensor_class.__name__} has an unknown DLPack exchange API")
    descriptors = _Descriptors()
    functions = map(capi.numpy_api, (capi.NEW_FROM_DESCR, capi.SET_BASE_OBJECT))
    words = as_words((table[_DESCRIBE], *functions, *map(id, (np.ndarray, None, descriptors))))
    return capi.builtin_maker(kernels.routine(_view))((words, descriptors))
