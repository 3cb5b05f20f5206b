"""Commands of two operands."""

import math
from typing import Any

import numpy as np

from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import command_ufunc, uses_command

command_ufunc("minimum", "Minimum", np.minimum)


@command("LogAddExp")
def log_add_exp(x: Array, y: Array, *, base: float = -1.0, scale: float = 1.0, shift: float = 0.0) -> Any:
    """`max(x, y) + log_base(1 + base ** (shift - scale * |x - y|))`, where a base of -1 means e."""
    if base != -1 and (base <= 0 or base == 1):
        raise ValueError(f"attribute 'base' must be -1, or positive and not 1, but it is {base}")
    log_base = 1.0 if base == -1 else math.log(base)
    exponent = shift - scale * np.where(x == y, 0, np.abs(x - y))  # equal infinities are no distance apart
    power = np.exp2(exponent) if base == 2 else np.exp(exponent * log_base)
    return np.maximum(x, y) + np.where(np.isinf(power), exponent, np.log1p(power) / log_base)


uses_command("logaddexp2", "LogAddExp", base=2.0, scale=1.0, shift=0.0)
