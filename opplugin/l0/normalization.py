"""The statistics of a row, and the formulas that normalise an element by them."""

import dataclasses

from opplugin.l0 import unary, vmath
from opplugin.l0.op_types import Reduction, elementwise
from opplugin.l0.reduction import State, reduce_sum, weighted_mean
from opplugin.runtime.lang import Value, cast, fma, lowest

_rsqrt = unary.rsqrt.formula

# It may miss a NaN, which is cheaper: the sum of exponentials that follows does not.
peak = Reduction(
    "ReduceMax",
    start=lambda dtype: (lowest(dtype),),
    combine=lambda first, second: (max(first[0], second[0]),),
    rounds=False,
)

inverse_sum = dataclasses.replace(reduce_sum, finish=lambda state: (1.0 / state[0],))
log_sum = dataclasses.replace(reduce_sum, finish=lambda state: (vmath.log(state[0]),))


@elementwise("SoftmaxV2", cost=4)
def exp_below(x: Value, peak: Value) -> Value:
    return vmath.exp_nonpositive(x - peak)


@elementwise("LogSoftmaxV2")
def centred(x: Value, coarse: Value, fine: Value) -> Value:
    """The two are taken off in turn, as their sum would round `fine` away."""
    return (x - coarse) - fine


def _average(total: Value, inverse_count: float) -> Value:
    return total * cast(inverse_count, total)


def _drift_and_rstd(sums: State, inverse_count: float, eps: float) -> State:
    drift = _average(sums[0], inverse_count)
    variance = max(0.0, fma(-drift, drift, _average(sums[1], inverse_count)))
    return drift, _rsqrt(variance + cast(eps, variance))


def _inverse_rms(sums: State, inverse_count: float, eps: float) -> State:
    return (_rsqrt(_average(sums[0], inverse_count) + cast(eps, sums[0])),)


rough_mean = dataclasses.replace(
    reduce_sum, finish=lambda state, inverse_count: (_average(state[0], inverse_count),)
)
drift_and_rstd = dataclasses.replace(weighted_mean, finish=_drift_and_rstd)
"""From deviations from a rough mean, and their squares: that mean's error, and 1 / standard deviation."""
inverse_rms = dataclasses.replace(reduce_sum, finish=_inverse_rms)
