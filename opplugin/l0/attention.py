"""Masks for attention scores, and the statistics of a softmax that gives zeros for a row of `-inf`."""

import dataclasses
import math

from opplugin.l0 import vmath
from opplugin.l0.normalization import peak
from opplugin.l0.op_types import elementwise
from opplugin.l0.reduction import reduce_sum
from opplugin.runtime.lang import Value, cast, select

finite_peak = dataclasses.replace(peak, finish=lambda state: (select(state[0] == -math.inf, 0.0, state[0]),))
inverse_nonzero_sum = dataclasses.replace(
    reduce_sum, finish=lambda state: (1.0 / select(state[0] == 0.0, 1.0, state[0]),)
)


@elementwise("MaskedFill")
def masked(score: Value, is_seen: bool) -> Value:
    return score + select(is_seen, cast(0, score), -math.inf)


@elementwise("MaskedFill")
def causal(score: Value, lead: int) -> Value:
    """`lead` is how far the key is ahead of the query."""
    return select(lead > 0, -math.inf, score)


@elementwise("ReduceLogSumExp", cost=4)
def log_of_total(peak: Value, inverse_sum: Value) -> Value:
    return peak - vmath.log(inverse_sum)
