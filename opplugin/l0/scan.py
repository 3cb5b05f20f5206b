"""Scans, each the value that a running total starts from and the way to extend it."""

from dataclasses import dataclass

from opplugin.l0.op_types import Formula, OpType
from opplugin.l0.reduction import one, plus, times, zero


@dataclass(eq=False, kw_only=True)
class Scan(OpType):
    start: Formula
    """From the total's dtype to the total of nothing."""
    step: Formula
    """From a total and the next element to the next total."""


cumsum = Scan("Cumsum", cost=2, start=zero, step=plus)
cumprod = Scan("Cumprod", cost=2, start=one, step=times)
