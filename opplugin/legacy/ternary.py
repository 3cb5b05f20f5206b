"""Commands of three operands."""

from typing import Any

import numpy as np

from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import uses_command


@command("SelectV2", moves_data=True)
def select(condition: Array, x: Array, y: Array) -> Any:
    return np.where(condition, x, y)


@command("ClipByValueV2", elementwise=True)
def clip(x: Array, lower: Array | None, upper: Array | None, *, out: Array) -> Any:
    if lower is None and upper is None:
        lower = x
    return np.clip(x, lower, upper, out=out)


@command("Lerp", elementwise=True)
def lerp(start: Array, end: Array, weight: Array, *, out: Array) -> Any:
    near_start = np.abs(weight) < 0.5
    base = np.where(near_start, start, end) if weight.ndim else start if near_start else end
    return np.add(base, (end - start) * (weight - ~near_start), out=out)


@command("Addcmul", elementwise=True)
def addcmul(x: Array, first: Array, second: Array, value: Array, *, out: Array) -> Any:
    return np.add(x, (first if value == 1 else value * first) * second, out=out)


@command("Addcdiv", elementwise=True)
def addcdiv(x: Array, first: Array, second: Array, value: Array, *, out: Array) -> Any:
    return np.add(x, (first if value == 1 else value * first) / second, out=out)


uses_command("where", "SelectV2")
uses_command("clamp", "ClipByValueV2")
uses_command("lerp", "Lerp")
uses_command("addcmul", "Addcmul")
uses_command("addcdiv", "Addcdiv")
