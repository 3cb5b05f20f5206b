"""Turns arguments, as people bring them, into plain arrays, numbers and attributes."""

import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from opplugin import dtypes, loading
from opplugin.dtypes import DType
from opplugin.meta.schema import ATTRIBUTE, Kind, Parameter, Schema

_NUMBERS: tuple[Any, ...] = (bool, int, float, complex)
_SINGLE_ARRAYS = Kind.ARRAY, Kind.OPERAND
_SIMPLE = frozenset({type(None), *_NUMBERS})
_UNCHANGING = (type(None), str, type, np.dtype, DType, type(...), *_NUMBERS)


class _Missing:
    def __repr__(self) -> str:
        return "<missing>"


MISSING: Any = _Missing()
"""Stands for a required argument that was not given."""


def plain_array(value: Any, copy: bool = True) -> Any:
    """An exact `ndarray` of a numeric dtype; aligned and in native byte order too, if it may `copy`."""
    if type(value) is not np.ndarray:
        value = loading.module("opplugin.meta.interchange").to_numpy(value)
    dtype = dtypes.from_numpy(value.dtype)
    if copy and not (value.flags.aligned and value.dtype.isnative):
        return value.astype(dtype.numpy)
    return value


def plain_arguments(schema: Schema, arguments: Sequence[Any]) -> list[Any]:
    return [
        plain_argument(parameter, argument, arguments)
        for parameter, argument in zip(schema.parameters, arguments, strict=True)
    ]


def plain_argument(parameter: Parameter, argument: Any, arguments: Sequence[Any]) -> Any:
    name, kind, optional, _ = parameter
    if type(argument) is np.ndarray and kind in _SINGLE_ARRAYS:
        return plain_array(argument)
    if argument is MISSING:
        raise TypeError(f"missing required argument '{name}'")
    if kind is ATTRIBUTE:
        return _attribute(argument)
    if kind is Kind.ARRAYS:
        if not isinstance(argument, list | tuple):
            raise TypeError(
                f"argument '{name}' must be a list or tuple of arrays, not {type(argument).__name__}"
            )
        return [None if item is None and optional else plain_array(item) for item in argument]
    if argument is None:
        if not optional:
            raise TypeError(f"argument '{name}' must be an array, not None")
        return None
    if kind is Kind.OPERAND and type(argument) is not np.ndarray:
        if type(argument) in _NUMBERS:
            return argument
        if isinstance(argument, np.generic):
            # Beside an array it is a number, as in PyTorch. Among numbers it keeps its dtype.
            number = plain_array(argument).item()
            if type(number) in _NUMBERS and any(isinstance(other, np.ndarray | list) for other in arguments):
                return number
        elif isinstance(argument, _NUMBERS):  # a subclass, such as IntEnum
            return next(base(argument) for base in _NUMBERS if isinstance(argument, base))
    return plain_array(argument)


def _attribute(value: Any) -> Any:
    if type(value) in _SIMPLE:
        return value
    if isinstance(value, np.generic) or (isinstance(value, np.ndarray) and value.ndim == 0):
        value = value.item()
    if isinstance(value, str):
        return sys.intern(str(value))  # a key holds its address
    if isinstance(value, tuple | list | range | np.ndarray):
        return tuple([_attribute(item) for item in value])
    return value


def is_unchanging(attribute: Any) -> bool:
    """Whether a plan can be keyed by this attribute."""
    if type(attribute) in _SIMPLE:
        return True
    items = attribute if type(attribute) is tuple else (attribute,)
    return all(isinstance(item, _UNCHANGING) or type(item).__module__ == "torch" for item in items)


def plain_out(out: Any) -> Any:
    """`out` as exact arrays on the same memory."""
    if isinstance(out, (tuple, list)) and all(isinstance(item, np.ndarray) for item in out) and out:
        return tuple([plain_array(item, copy=False) for item in out])
    if not isinstance(out, np.ndarray):
        raise TypeError(f"the array to write to must be a NumPy array or a tensor, not {type(out).__name__}")
    return plain_array(out, copy=False)


def is_native(arrays: Any) -> bool:
    """Whether an array, or each of a tuple, is aligned and in this machine's byte order."""
    if isinstance(arrays, tuple):
        return all(map(is_native, arrays))
    return arrays is None or (arrays.flags.aligned and arrays.dtype.isnative)
