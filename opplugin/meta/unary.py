"""Operators of one array, some with numbers as parameters."""

import math
import sys
from collections.abc import Callable
from typing import Any

from opplugin.dtypes import BOOL, FLOATS, INT64, INTEGERS, NUMBERS, REALS, DType, DTypes
from opplugin.meta import checks
from opplugin.meta.call import Call, InPlace
from opplugin.meta.pointwise import broadcast_result
from opplugin.meta.schema import Overloads
from opplugin.meta.tensor import Tensor

ROUND_APIS = Overloads(
    ("aclnnRound", "aclnnRoundDecimals"),
    lambda _, decimals: "aclnnRoundDecimals" if decimals else "aclnnRound",
)


def mapping(input: Tensor, *parameters: Any) -> Call:
    """A call whose result, and so its `out`, has the input's dtype and shape."""
    result = broadcast_result((input,), input.dtype)
    return Call(input.dtype, (result,), (input, *parameters), in_place=InPlace.ANY)


def same_dtype(accepted: DTypes) -> Callable[[Tensor], Call]:
    def infer(input: Tensor) -> Call:
        checks.supported(input.dtype, accepted)
        return mapping(input)

    return infer


def real_number(name: str, value: Tensor) -> Tensor:
    """A parameter that must be a real number or a 0-d array of one."""
    if value.shape:
        raise TypeError(f"argument '{name}' must be a number, not an array of shape {list(value.shape)}")
    if value.dtype.is_complex:
        raise RuntimeError(f"argument '{name}' must be a real number, not a complex one")
    return value


def _changing_dtype(input: Tensor, read_as: DType, result: DType) -> Call:
    results = (broadcast_result((input,), result),)
    return Call(input.dtype, results, (input.to(read_as),), casts_out=True, in_place=InPlace.ANY)


def absolute(input: Tensor) -> Call:
    if checks.supported(input.dtype, NUMBERS).is_complex:
        return _changing_dtype(input, input.dtype, input.dtype.real)
    return mapping(input)


absolute_in_place = same_dtype(NUMBERS & REALS)


def square(input: Tensor) -> Call:
    dtype = INT64 if input.dtype is BOOL else input.dtype
    return _changing_dtype(input, dtype, dtype)


def round(input: Tensor, decimals: int) -> Call:
    checks.supported(input.dtype, FLOATS if checks.integer("decimals", decimals) else INTEGERS | FLOATS)
    return mapping(input, decimals)


def decimal_scale(decimals: int) -> float:
    """`10 ** abs(decimals)`, as a float."""
    return float(10 ** abs(decimals)) if abs(decimals) <= sys.float_info.max_10_exp else math.inf


def nan_to_num(input: Tensor, nan: Tensor | None, posinf: Tensor | None, neginf: Tensor | None) -> Call:
    given = {"nan": nan, "posinf": posinf, "neginf": neginf}
    return mapping(
        input, *[value and real_number(name, value).to(input.dtype.real) for name, value in given.items()]
    )
