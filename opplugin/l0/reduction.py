"""Reductions, each a state and the ways to start, extend, combine and finish it."""

from typing import Any

from opplugin.dtypes import DType
from opplugin.l0 import binary
from opplugin.l0.op_types import Reduction
from opplugin.runtime.lang import Value, cast, each, highest, select

State = tuple[Value, ...]
_smaller = binary.minimum.formula


def _zero(dtype: DType) -> Value:
    return cast(0, dtype)


def _plus(x: Value, y: Value) -> Value:
    return x + y


def _added(first: State, second: State) -> Any:
    return each(_plus, first, second)


reduce_sum = Reduction("ReduceSum", start=lambda dtype: (_zero(dtype),), combine=_added)

reduce_mean = Reduction(
    "ReduceMean",
    start=reduce_sum.start,
    combine=_added,
    finish=lambda state, count: (state[0] / count,),
)

weighted_mean = Reduction(
    "ReduceMean",
    start=lambda terms, weights: (_zero(terms), _zero(weights)),
    combine=_added,
    finish=lambda state, scale: (scale * state[0] / state[1],),
)

reduce_min = Reduction(
    "ReduceMin",
    start=lambda dtype: (highest(dtype),),
    combine=lambda first, second: (_smaller(second[0], first[0]),),  # tests the newer value for NaN
    rounds=False,
)


def _beats(x: Value, best: Value) -> bool:
    """Strictly smaller, where NaN is the smallest of all."""
    return (not x >= best) & (best == best)


def _later_if_smaller(best: State, later: State) -> State:
    return select(_beats(later[0], best[0]), later, best)


def _first_smallest(a: State, b: State) -> State:
    return select(select(b[1] < a[1], not _beats(a[0], b[0]), _beats(b[0], a[0])), b, a)


# If nothing beats the start, every value equals it, and index 0 is the right answer.
arg_min_with_value = Reduction(
    "ArgMinWithValue",
    cost=2,
    start=lambda value, index: (highest(value), _zero(index)),
    step=_later_if_smaller,
    combine=_first_smallest,
    rounds=False,
)
