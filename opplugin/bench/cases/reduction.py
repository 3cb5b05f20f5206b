"""Reductions, over everything and over the first, middle and last axis."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import CONTIGUOUS, ONE_ARRAY, Inputs


def along_each_axis(
    op: str,
    numpy: Callable[..., Any],
    low: float = -3,
    high: float = 3,
    dtype: Any = None,
    layouts: tuple[str, ...] = ONE_ARRAY,
    by_keyword: bool = False,
) -> list[Case]:
    """Three cases. `numpy` takes the array and the axis."""

    def case(variant: str, axis: int, values: Callable[[Inputs], Any], layouts: tuple[str, ...]) -> Case:
        if by_keyword:
            return Case(
                op, lambda make: (values(make),), lambda x: numpy(x, axis), layouts, variant, {"dim": axis}
            )
        return Case(op, lambda make: (values(make), axis), numpy, layouts, variant)

    def matrix(make: Inputs) -> Any:
        return make.array(low, high, dtype=dtype)

    def cube(make: Inputs) -> Any:
        return make.cube(low, high).astype(dtype or make.dtype)

    return [
        case("first axis", 0, matrix, layouts),
        case("middle axis", 1, cube, (CONTIGUOUS,)),
        case("last axis", 1, matrix, layouts),
    ]


def _whole_and_by_axis(
    op: str, numpy: Callable[..., Any], low: float = -3, high: float = 3, by_keyword: bool = False
) -> list[Case]:
    whole = Case(op, lambda make: (make.array(low, high),), numpy, ONE_ARRAY)
    return [whole, *along_each_axis(op, numpy, low, high, by_keyword=by_keyword)]


def _extreme(op: str) -> list[Case]:
    of_all, find = getattr(np.ndarray, op), getattr(np.ndarray, f"arg{op}")

    def with_indices(x: Any, axis: int) -> Any:
        indices = find(x, axis, keepdims=True)
        return np.take_along_axis(x, indices, axis), indices

    return [
        Case(op, lambda make: (make.array(),), of_all, ONE_ARRAY),
        *along_each_axis(op, with_indices),
        *_whole_and_by_axis(f"a{op}", of_all),
        *_whole_and_by_axis(f"arg{op}", find),
    ]


def _truth(op: str, undecided: float) -> list[Case]:
    """On bools that must all be read, and on bools whose first few decide."""
    numpy = getattr(np.ndarray, op)
    return [
        Case(op, lambda make: (make.array(undecided, undecided, dtype=bool),), numpy, ONE_ARRAY),
        Case(op, lambda make: (make.mask(),), numpy, (CONTIGUOUS,), "decided early"),
        Case(op, lambda make: (make.array(undecided, undecided),), numpy, (CONTIGUOUS,), "of floats"),
        *along_each_axis(op, numpy, undecided, undecided, bool),
    ]


def _log_sum_exp(x: Any, axis: int) -> Any:
    peak = x.max(axis, keepdims=True)
    return np.log(np.exp(x - peak).sum(axis)) + peak.squeeze(axis)


FAMILIES["reduction"] = [
    *_extreme("min"),
    *_extreme("max"),
    *_whole_and_by_axis("aminmax", lambda x, axis=None: (x.min(axis), x.max(axis)), by_keyword=True),
    *_whole_and_by_axis("sum", np.ndarray.sum),
    *_whole_and_by_axis("nansum", np.nansum),
    *_whole_and_by_axis("mean", np.ndarray.mean),
    *_whole_and_by_axis("nanmean", np.nanmean),
    *_whole_and_by_axis("prod", np.ndarray.prod, 0.999, 1.001),
    *_whole_and_by_axis("var", lambda x, axis=None: x.var(axis, ddof=1)),
    *_whole_and_by_axis("std", lambda x, axis=None: x.std(axis, ddof=1)),
    *along_each_axis("logsumexp", _log_sum_exp),
    *_truth("any", 0),
    *_truth("all", 1),
    *_whole_and_by_axis("count_nonzero", np.count_nonzero),
    Case("count_nonzero", lambda make: (make.mask(),), np.count_nonzero, (CONTIGUOUS,), "of bools"),
]
