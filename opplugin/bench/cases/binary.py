"""Operators of two operands."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import BINARY, CONTIGUOUS, OUT, Inputs

_PLAIN = CONTIGUOUS, OUT


def _pair(make: Inputs) -> tuple[Any, ...]:
    return make.array(), make.array()


def _positive(make: Inputs) -> tuple[Any, ...]:
    return make.array(0.1, 3), make.array(0.1, 3)


def _whole(make: Inputs) -> tuple[Any, ...]:
    return make.array(-30000, 30000), make.array(1, 100)


def _masks(make: Inputs) -> tuple[Any, ...]:
    return make.mask(), make.mask()


def _with(number: float) -> Callable[[Inputs], tuple[Any, ...]]:
    return lambda make: (make.array(0.1, 3), number)


_OF_FLOATS = {
    "add": np.add,
    "sub": np.subtract,
    "mul": np.multiply,
    "div": np.divide,
    "floor_divide": np.floor_divide,
    "remainder": np.remainder,
    "fmod": np.fmod,
    "minimum": np.minimum,
    "maximum": np.maximum,
    "fmin": np.fmin,
    "fmax": np.fmax,
    "atan2": np.arctan2,
    "hypot": np.hypot,
    "logaddexp": np.logaddexp,
    "logaddexp2": np.logaddexp2,
    "eq": np.equal,
    "ne": np.not_equal,
    "lt": np.less,
    "le": np.less_equal,
    "gt": np.greater,
    "ge": np.greater_equal,
}

FAMILIES["binary"] = [
    *(Case(op, _pair, ufunc, BINARY) for op, ufunc in _OF_FLOATS.items()),
    *(Case(op, _masks, getattr(np, op), BINARY) for op in ("logical_and", "logical_or", "logical_xor")),
    *(
        Case(op, _whole, getattr(np, op), BINARY, integers=True)
        for op in ("bitwise_and", "bitwise_or", "bitwise_xor")
    ),
    *(
        Case(op, _whole, getattr(np, op), BINARY, "integers", integers=True)
        for op in ("floor_divide", "remainder", "fmod")
    ),
    Case("floor_divide", lambda make: (_whole(make)[0], 7), np.floor_divide, _PLAIN, "by 7", integers=True),
    Case("add", _pair, lambda x, y: x + 0.3 * y, (CONTIGUOUS,), "alpha", {"alpha": 0.3}),
    Case("add_", _pair, lambda x, y: np.add(x, y, out=x), (CONTIGUOUS,)),
    Case("mul", _with(0.3), np.multiply, _PLAIN, "number"),
    Case("gt", _with(0.3), np.greater, _PLAIN, "number"),
    Case("div", _pair, lambda x, y: np.trunc(x / y), (CONTIGUOUS,), "trunc", {"rounding_mode": "trunc"}),
    Case("xlogy", _positive, lambda x, y: np.where(x == 0, x, x * np.log(y)), BINARY),
    Case("pow", _positive, np.power, BINARY),
    Case("pow", lambda make: (make.array(), make.array(0, 9)), np.power, _PLAIN, "integers", integers=True),
    Case("pow", lambda make: (make.array(), 4), np.power, _PLAIN, "4"),
    *(Case("pow", _with(exponent), np.power, _PLAIN, str(exponent)) for exponent in (2, 3, 0.5, -1, 1.7)),
]
