"""Operators of one array."""

from collections.abc import Callable
from typing import Any

import numpy as np
import scipy.special

from opplugin.bench.cases import FAMILIES, Case


def of_one_array(
    op: str, numpy: Callable[..., Any], low: float = -3, high: float = 3, **details: Any
) -> Case:
    return Case(op, lambda make: (make.array(low, high),), numpy, **details)


def _nan_to_num(x: Any) -> Any:
    """NumPy's own would only copy a bfloat16 array, which it does not know as floats."""
    return np.nan_to_num(x if x.dtype.kind == "f" else x.astype(np.float32))


_ANY_ARGUMENT = "abs", "sign", "reciprocal", "square", "exp", "exp2", "expm1", "sin", "cos", "tan", "atan"
_HYPERBOLIC = "sinh", "cosh", "tanh"
_EXACT = "floor", "ceil", "trunc", "isnan", "isinf", "isfinite", "logical_not"
_POSITIVE_ARGUMENT = "sqrt", "log", "log2", "log10", "log1p"

FAMILIES["unary"] = [
    *(of_one_array(op, getattr(np, op)) for op in (*_ANY_ARGUMENT, *_HYPERBOLIC, *_EXACT)),
    *(of_one_array(op, getattr(np, op), 0.01, 9) for op in _POSITIVE_ARGUMENT),
    *(of_one_array(op, getattr(np, op), -1, 1) for op in ("asin", "acos")),
    of_one_array("neg", np.negative),
    of_one_array("rsqrt", lambda x: 1 / np.sqrt(x), 0.01, 9),
    of_one_array("erf", scipy.special.erf),
    of_one_array("sigmoid", lambda x: 1 / (1 + np.exp(-x))),
    of_one_array("nan_to_num", _nan_to_num),
    of_one_array("round", np.rint),
    of_one_array("round", lambda x: x.round(2), variant="decimals", keywords={"decimals": 2}),
    of_one_array("bitwise_not", np.invert, -1000, 1000, integers=True),
]
