"""Operators of three operands."""

from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import BINARY, Inputs


def _three(make: Inputs) -> tuple[Any, ...]:
    return make.array(), make.array(), make.array()


def _choices(make: Inputs) -> tuple[Any, ...]:
    values = make.array()
    return make.mask(), values, make.array()


def _lerp(start: Any, end: Any, weight: Any) -> Any:
    return start + weight * (end - start)


FAMILIES["ternary"] = [
    Case("where", _choices, np.where, BINARY),
    Case("clamp", lambda make: (make.array(), -1.5, 1.5), np.clip, variant="numbers"),
    Case("clamp", _three, np.clip, BINARY, "arrays"),
    Case("lerp", lambda make: (make.array(), make.array(), 0.3), _lerp, BINARY, "number"),
    Case("lerp", _three, _lerp, BINARY, "array"),
    Case("addcmul", _three, lambda x, y, z: x + y * z, BINARY),
    Case(
        "addcdiv",
        lambda make: (make.array(), make.array(), make.array(0.1, 3)),
        lambda x, y, z: x + y / z,
        BINARY,
    ),
]
