"""Activations: the result has the input's dtype, whatever the parameters are."""

import math
from collections.abc import Callable

from opplugin.dtypes import FLOATS, INT64, INTEGERS, DType
from opplugin.meta import checks
from opplugin.meta.call import Call
from opplugin.meta.schema import Overloads
from opplugin.meta.tensor import Scalar, Tensor
from opplugin.meta.unary import mapping, real_number

# The "tanh" approximation is `x * sigmoid(GELU_LINEAR * x + GELU_CUBIC * x**3)`.
GELU_LINEAR = math.sqrt(8 / math.pi)
GELU_CUBIC = 0.044715 * GELU_LINEAR

GELU_APIS = Overloads(
    ("aclnnGelu", "aclnnGeluV2"),
    lambda _, approximate: "aclnnGelu" if approximate.lower() == "none" else "aclnnGeluV2",
)


def with_numbers(*names: str) -> Callable[..., Call]:
    """An activation of floats whose parameters are numbers, read in the dtype that it computes in."""

    def infer(input: Tensor, *numbers: Tensor) -> Call:
        dtype = checks.supported(input.dtype, FLOATS).compute
        named = zip(names, numbers, strict=True)
        return mapping(input, *[checks.fill_value(real_number(*pair), dtype) for pair in named])

    return infer


def gelu(input: Tensor, approximate: str) -> Call:
    checks.supported(input.dtype, FLOATS)
    return mapping(input, checks.choice("approximate", approximate, ("none", "tanh"), RuntimeError))


def hardtanh(input: Tensor, min_val: float, max_val: float) -> Call:
    if checks.real("min_val", min_val) > checks.real("max_val", max_val):
        raise ValueError(f"min_val ({min_val}) cannot be greater than max_val ({max_val})")
    dtype = checks.supported(input.dtype, INTEGERS | FLOATS)
    return mapping(input, _limit("min_val", min_val, dtype), _limit("max_val", max_val, dtype))


def _limit(name: str, value: float, dtype: DType) -> float:
    """For integers, a limit is rounded toward zero, and passed as int64."""
    limit = int(value) if dtype.is_integer and math.isfinite(value) else float(value)
    if not Scalar(limit, True).fits(dtype) or (dtype.is_integer and limit > INT64.max):
        raise RuntimeError(f"{name} ({value}) cannot be converted to type {dtype} without overflow")
    return limit
