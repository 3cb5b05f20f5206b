"""The element types, named sets of them, and conversion from NumPy's and PyTorch's spellings."""

import functools
import math
from typing import Any

import numpy as np

from opplugin import loading
from opplugin.registry import unknown

BY_NAME: dict[str, "DType"] = {}


class DType:
    """An element type. There is one instance of each, so compare with `is`."""

    def __init__(self, name: str, kind: str, itemsize: int, largest: float = 0) -> None:
        self.name = name
        self.kind = kind
        self.itemsize = itemsize
        self.category = {"b": 0, "u": 1, "i": 1, "f": 2, "c": 3}[kind]
        self.is_integer = kind in "iu"
        self.is_float = kind == "f"
        self.is_complex = kind == "c"
        self.is_inexact = kind in "fc"
        self.is_half = kind == "f" and itemsize == 2
        self.compute: DType = BY_NAME["float32"] if self.is_half else self
        """The type that arithmetic runs in."""
        self.max = {"b": 1, "u": 256**itemsize - 1, "i": 256**itemsize // 2 - 1}.get(kind, largest)
        self.min = {"b": 0, "u": 0, "i": -self.max - 1}.get(kind, -largest)
        BY_NAME[name] = self

    @property
    def numpy(self) -> np.dtype[Any]:
        return _to_numpy(self)

    @property
    def real(self) -> "DType":
        """The type of a complex number's parts; any other type itself."""
        return {COMPLEX64: FLOAT32, COMPLEX128: FLOAT64, CLONGDOUBLE: LONGDOUBLE}.get(self, self)

    def __repr__(self) -> str:
        return self.name

    def __reduce__(self) -> tuple[Any, ...]:
        return as_dtype, (self.name,)


_SINGLE_MAX, _DOUBLE_MAX = float(np.finfo(np.float32).max), float(np.finfo(np.float64).max)

BOOL = DType("bool", "b", 1)
UINT8, UINT16, UINT32, UINT64 = (DType(f"uint{8 * size}", "u", size) for size in (1, 2, 4, 8))
INT8, INT16, INT32, INT64 = (DType(f"int{8 * size}", "i", size) for size in (1, 2, 4, 8))
FLOAT32 = DType("float32", "f", 4, _SINGLE_MAX)
FLOAT64 = DType("float64", "f", 8, _DOUBLE_MAX)
FLOAT16 = DType("float16", "f", 2, 65504.0)
BFLOAT16 = DType("bfloat16", "f", 2, (2 - 2**-7) * 2.0**127)
COMPLEX64 = DType("complex64", "c", 8, _SINGLE_MAX)
COMPLEX128 = DType("complex128", "c", 16, _DOUBLE_MAX)
LONGDOUBLE = DType("longdouble", "f", np.dtype(np.longdouble).itemsize, _DOUBLE_MAX)
CLONGDOUBLE = DType("clongdouble", "c", np.dtype(np.clongdouble).itemsize, _DOUBLE_MAX)

DTypes = frozenset[DType]
NONE: DTypes = frozenset()
BOOLS = frozenset({BOOL})
INTEGERS = frozenset({UINT8, UINT16, UINT32, UINT64, INT8, INT16, INT32, INT64})
FLOATS = frozenset({FLOAT16, BFLOAT16, FLOAT32, FLOAT64, LONGDOUBLE})
COMPLEX = frozenset({COMPLEX64, COMPLEX128, CLONGDOUBLE})
INTEGRAL = BOOLS | INTEGERS
INEXACT = FLOATS | COMPLEX
REALS = INTEGRAL | FLOATS
NUMBERS = INTEGERS | INEXACT
ALL = REALS | COMPLEX
EXTENDED = frozenset({LONGDOUBLE, CLONGDOUBLE})
"""Types that only the legacy tier can compute in."""

NOTABLE_NUMBERS = frozenset({-2.0, -1.0, -0.5, 0.0, 0.5, 1.0, 2.0, 3.0})
"""Operands that get plans of their own, as some formulas are much cheaper for them."""

RANGE_EDGES = sorted(
    {float(dtype.max) for dtype in REALS}
    | {math.nextafter(dtype.min, -math.inf) for dtype in REALS}
    | {math.nextafter(-dtype.max, -math.inf) for dtype in INTEGERS}
    | {edge for number in NOTABLE_NUMBERS for edge in (math.nextafter(number, -math.inf), number)}
)
"""Numbers between the same two edges fit the same dtypes, so they can share a plan."""

UNSIGNED_OF_SIZE = {1: UINT8, 2: UINT16, 4: UINT32, 8: UINT64}

_ALIASES = {"half": "float16", "float": "float32", "double": "float64", "long": "int64", "int": "int32"}


def names(dtypes: DTypes) -> str:
    """A set of types as text, narrowest first."""
    ordered = sorted(dtypes - EXTENDED, key=lambda dtype: (dtype.category, dtype.itemsize, dtype.name))
    return ", ".join(dtype.name for dtype in ordered) or "nothing"


@functools.cache
def _to_numpy(dtype: DType) -> np.dtype[Any]:
    if dtype is BFLOAT16:  # importing ml_dtypes takes longer than importing opplugin
        return np.dtype(loading.module("ml_dtypes").bfloat16)
    return np.dtype(dtype.name)


@functools.cache
def from_numpy(dtype: np.dtype[Any]) -> DType:
    name = dtype.name
    if dtype.char in "gG" and name not in BY_NAME:  # float128, float96 and their complex twins
        name = "longdouble" if dtype.char == "g" else "clongdouble"
    if name not in BY_NAME:
        raise TypeError(f"arrays of dtype {dtype} are not supported; convert to a numeric dtype first")
    return BY_NAME[name]


def as_dtype(spelling: Any) -> DType:
    """Read a dtype given as a name in any letter case, a NumPy or PyTorch dtype, or a scalar type."""
    if isinstance(spelling, DType):
        return spelling
    if isinstance(spelling, str) or type(spelling).__module__ == "torch":
        name = str(spelling).strip().lower().removeprefix("torch.")
        if (dtype := BY_NAME.get(_ALIASES.get(name, name))) is None:
            raise TypeError(unknown("dtype", spelling, BY_NAME))
        return dtype
    return from_numpy(np.dtype(spelling))
