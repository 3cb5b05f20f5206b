"""Reductions, each a state and the ways to start, extend, combine and finish it."""

import cmath
import math
from typing import Any, NamedTuple

from opplugin.dtypes import BOOL, UINT8, DType
from opplugin.l0 import binary, vmath
from opplugin.l0.op_types import Elementwise, Formula, Reduction
from opplugin.runtime.lang import (
    Value,
    cast,
    each,
    fma,
    highest,
    is_complex,
    is_float,
    lowest,
    select,
    sqrt,
    to_bits,
)

State = tuple[Value, ...]


def zero(dtype: DType) -> Value:
    return cast(0, dtype)


def one(dtype: DType) -> Value:
    return cast(1, dtype)


def plus(x: Value, y: Value) -> Value:
    return x + y


def times(x: Value, y: Value) -> Value:
    return x * y


def _added(first: State, second: State) -> Any:
    return each(plus, first, second)


def _two_zeros(first: DType, second: DType) -> State:
    return zero(first), zero(second)


# Sums and products

reduce_sum = Reduction("ReduceSum", start=lambda dtype: (zero(dtype),), combine=_added)

reduce_mean = Reduction(
    "ReduceMean",
    start=reduce_sum.start,
    combine=_added,
    finish=lambda state, count: (_divided(state[0], count),),
)

weighted_mean = Reduction(
    "ReduceMean",
    start=_two_zeros,
    combine=_added,
    finish=lambda state, scale: (scale * state[0] / state[1],),
)

reduce_prod = Reduction(
    "ReduceProd",
    start=lambda dtype: (one(dtype),),
    combine=lambda first, second: (first[0] * second[0],),
    rounds=False,  # a product's error is the same in any order
)

nan_to_zero = Elementwise("ReduceNansum", formula=lambda x: select(x == x, x, 0.0), exact=True)
is_number = Elementwise("Equal", formula=lambda x: x == x, result=BOOL)


def _divided(total: Value, count: float) -> Value:
    if is_complex(total):  # numba raises on a complex division by zero
        return complex(total.real / count, total.imag / count)
    return total / count


# Truth. The state is a byte, so that a vector holds as many as it can.

reduce_any = Reduction(
    "ReduceAny",
    start=reduce_sum.start,
    combine=lambda first, second: (first[0] | cast(second[0], UINT8),),
    state=lambda _: (UINT8,),
    settled=lambda state: state[0] != 0,
)

reduce_all = Reduction(
    "ReduceAll",
    start=reduce_prod.start,
    combine=lambda first, second: (first[0] & cast(second[0], UINT8),),
    state=reduce_any.state,
    settled=lambda state: state[0] == 0,
)


# Spread. The values are the elements and a centre near their mean; the state sums their differences
# and the squares of those. The first sum corrects for the centre's distance from the true mean.


def _plus_squared_size(total: Value, x: Value) -> Value:
    if is_complex(x):
        return total + (x.real * x.real + x.imag * x.imag)
    return fma(x, x, total)


def _add_difference(state: State, values: State) -> State:
    difference = values[0] - values[1]
    return state[0] + difference, _plus_squared_size(state[1], difference)


def _variance(state: State, count: float, freedom: float) -> Value:
    squares = state[1] - count * _plus_squared_size(0.0, _divided(state[0], count))
    return select(state[1] == math.inf, state[1] + 0.0 * abs(state[0]), max(0.0, squares)) / freedom


def _spread(name: str, finish: Formula) -> Reduction:
    return Reduction(
        name,
        cost=2,
        start=_two_zeros,
        step=_add_difference,
        combine=_added,
        finish=finish,
        state=lambda dtype, _: (dtype, dtype.real),
    )


reduce_var = _spread("ReduceVar", lambda state, count, freedom: (_variance(state, count, freedom),))
reduce_std = _spread("ReduceStdV2", lambda state, count, freedom: (sqrt(_variance(state, count, freedom)),))


# logsumexp. The state `(total, peak)` stands for `total * exp(peak)`, where `peak` is the largest real
# part so far. One of two totals needs no rescaling, so each element costs one exponential.


def _rescaled_sum(first: State, second: State) -> State:
    rises = second[1] > first[1]
    gap = select(first[1] == second[1], 0.0, first[1] - second[1])  # equal infinities are no distance apart
    higher, lower = select(rises, (second[0], first[0]), (first[0], second[0]))
    return _scaled_onto(higher, lower, vmath.exp_nonpositive(-abs(gap))), max(second[1], first[1])


def _scaled_onto(total: Value, x: Value, factor: Value) -> Value:
    if is_complex(x):
        return total + x * factor
    return fma(x, factor, total)


def _as_exponential(x: Value) -> State:
    if is_complex(x):
        return cast(complex(math.cos(x.imag), math.sin(x.imag)), x), x.real
    return one(x), x


def _log(x: Value) -> Value:
    if is_complex(x):
        return complex(math.log(abs(x)), cmath.phase(x))
    return vmath.log(x)


reduce_log_sum_exp = Reduction(
    "ReduceLogSumExp",
    cost=6,
    start=lambda total, peak: (zero(total), lowest(peak)),
    step=lambda state, values: _rescaled_sum(state, _as_exponential(values[0])),
    combine=_rescaled_sum,
    finish=lambda state: (_log(state[0]) + state[1],),
    state=lambda dtype: (dtype, dtype.real),
)


# Extremes. NaN is both the smallest and the largest of all.


class Extreme(NamedTuple):
    value: Reduction
    with_index: Reduction
    only_index: Reduction
    """These two take the elements and their positions."""


def _differs(x: Value, y: Value) -> bool:
    """`!=`, except that a NaN is the same as itself."""
    if is_float(x):
        return to_bits(x) != to_bits(y)
    return x != y


def _extreme(names: tuple[str, str, str], worst: Formula, better: Formula, is_no_better: Formula) -> Extreme:
    def beats(x: Value, best: Value) -> bool:
        return (not is_no_better(x, best)) & (best == best)

    def later_if_better(best: State, later: State) -> State:
        value = better(later[0], best[0])  # the next step then need not wait for a comparison
        return value, select(_differs(value, best[0]), later[1], best[1])

    def first_best(a: State, b: State) -> State:
        return select(select(b[1] < a[1], not beats(a[0], b[0]), beats(b[0], a[0])), b, a)

    # If nothing beats the start, every value equals it, and index 0 is the right answer.
    indexed: dict[str, Any] = {
        "cost": 2,
        "start": lambda value, index: (worst(value), zero(index)),
        "step": later_if_better,
        "combine": first_best,
        "rounds": False,
    }
    return Extreme(
        Reduction(
            names[0],
            start=lambda dtype: (worst(dtype),),
            combine=lambda first, second: (better(second[0], first[0]),),  # tests the newer value for NaN
            rounds=False,
        ),
        Reduction(names[1], **indexed),
        Reduction(names[2], **indexed, finish=lambda state: (state[1],)),
    )


_smaller, _larger = binary.minimum.formula, binary.maximum.formula
smallest = _extreme(("ReduceMin", "ArgMinWithValue", "ArgMin"), highest, _smaller, lambda x, best: x >= best)
largest = _extreme(("ReduceMax", "ArgMaxWithValue", "ArgMaxV2"), lowest, _larger, lambda x, best: x <= best)

reduce_min_max = Reduction(
    "ReduceMinMax",
    cost=2,
    start=lambda low, high: (highest(low), lowest(high)),
    combine=lambda first, second: (_smaller(second[0], first[0]), _larger(second[1], first[1])),
    rounds=False,
)
