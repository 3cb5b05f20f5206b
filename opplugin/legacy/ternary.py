"""Commands of three operands."""

from typing import Any

import numpy as np

from opplugin.legacy.binary import scratch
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
    is_far = ~(np.abs(weight) < 0.5)
    base = np.where(is_far, end, start) if weight.ndim else end if is_far else start
    room = scratch(out, base, weight)
    return np.add(base, np.multiply(np.subtract(end, start, out=room), weight - is_far, out=room), out=out)


def _command_with_value(overload: str, name: str, ufunc: np.ufunc) -> None:
    @command(name, elementwise=True)
    def kernel(x: Array, first: Array, second: Array, value: Array, *, out: Array) -> Any:
        scaled = first if value == 1 else np.multiply(value, first, out=scratch(out, x, second))
        return np.add(x, ufunc(scaled, second, out=scratch(out, x)), out=out)

    uses_command(overload, name)


_command_with_value("addcmul", "Addcmul", np.multiply)
_command_with_value("addcdiv", "Addcdiv", np.divide)
uses_command("where", "SelectV2")
uses_command("clamp", "ClipByValueV2")
uses_command("lerp", "Lerp")
