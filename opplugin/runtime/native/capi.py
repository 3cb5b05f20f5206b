"""What compiled code knows of CPython and NumPy: object layouts, and NumPy's table of C functions."""

import ctypes
import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from opplugin.dtypes import DType
from opplugin.errors import UnsupportedError
from opplugin.runtime.lang import Pointer, record, words_at

_OBJECT_BYTES = object.__basicsize__
_TUPLE_BYTES = tuple.__basicsize__
_METH_FASTCALL = 0x80

# Positions in NumPy's C API table, which its ABI fixes (numpy/__multiarray_api.h).
NEW_FROM_DESCR, SET_BASE_OBJECT, SET_HANDLER, DEFAULT_HANDLER, _DTYPE_FUNCTIONS = 94, 282, 304, 306, 365
_QUICKSORT = 33  # in `PyArray_ArrFuncs`: after 21 casts and 12 other functions
ALIGNED_AND_WRITEABLE = 0x0100 | 0x0400
LOW_HALF = 0xFFFFFFFF


class ArrayFields(NamedTuple):
    """`PyArrayObject_fields`. `rank` and `flags` are C ints, so their high halves are padding."""

    data: int
    rank: int
    shape: int
    strides: int
    base: int
    descriptor: int
    flags: int


def body_of(python_object: int) -> int:
    """The address of an object's first field: a float's value, a sequence's length."""
    return python_object + _OBJECT_BYTES


def type_of(python_object: int) -> int:
    return words_at(body_of(python_object))[-1]


def array_fields(array: int) -> ArrayFields:
    return record(ArrayFields, words_at(body_of(array)))


def dtype_word(descriptor: int) -> int:
    """A dtype's kind, character, byte order and number, which share one word."""
    return words_at(body_of(descriptor))[1]


def tuple_items(python_tuple: int) -> Pointer:
    return words_at(python_tuple + _TUPLE_BYTES)


def list_items(python_list: int) -> Pointer:
    return words_at(words_at(body_of(python_list))[1])


def c_function(name: str, result: Any, *arguments: Any) -> Any:
    """A private prototype: setting `argtypes` on `ctypes.pythonapi` would change it for everyone."""
    return ctypes.PYFUNCTYPE(result, *arguments)((name, ctypes.pythonapi))


def capsule_pointer(capsule: Any, name: bytes | None) -> int:
    return c_function("PyCapsule_GetPointer", ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)(
        capsule, name
    )


@functools.cache
def numpy_api(position: int) -> int:
    table = capsule_pointer(np._core._multiarray_umath._ARRAY_API, None)  # type: ignore[attr-defined]
    return ctypes.cast(table, ctypes.POINTER(ctypes.c_int64))[position]


@functools.cache
def numpy_sort(dtype: DType) -> int:
    """The address of NumPy's vectorised `sort(start, count, unused)` for integers. It needs no GIL."""
    functions_of = ctypes.PYFUNCTYPE(ctypes.POINTER(ctypes.c_int64), ctypes.py_object)
    if not (sort := functions_of(numpy_api(_DTYPE_FUNCTIONS))(dtype.numpy)[_QUICKSORT]):
        raise UnsupportedError(f"NumPy {np.__version__} does not publish its sort for {dtype}")
    return sort


class _MethodDefinition(ctypes.Structure):
    _fields_ = (
        ("name", ctypes.c_char_p),
        ("code", ctypes.c_void_p),
        ("flags", ctypes.c_int),
        ("doc", ctypes.c_char_p),
    )


def keep_for_ever(owner: Any) -> Any:
    """Helper threads and NumPy's deallocator use our code and state while the interpreter shuts down."""
    c_function("Py_IncRef", None, ctypes.py_object)(owner)
    return owner


def builtin_maker(code: int) -> Callable[[Any], Callable[..., Any]]:
    """Turns a `self` object into a Python builtin that runs `code(self, arguments, count)`."""
    definition = keep_for_ever(_MethodDefinition(b"call", code, _METH_FASTCALL, None))
    new = c_function(
        "PyCFunction_NewEx", ctypes.py_object, ctypes.c_void_p, ctypes.py_object, ctypes.c_void_p
    )
    return lambda bound: new(ctypes.addressof(definition), bound, None)
