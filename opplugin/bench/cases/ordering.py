"""Sorting and selecting. NumPy gets its fastest sort, which is not stable."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import CONTIGUOUS, ONE_ARRAY, Inputs


def _argsort(x: Any, axis: int) -> Any:
    """NumPy vectorises no argsort of a half type, so widening first is faster."""
    return (x.astype(np.float32) if x.itemsize == 2 else x).argsort(axis)


def _sort(x: Any, axis: int) -> Any:
    indices = _argsort(x, axis)
    return np.take_along_axis(x, indices, axis), indices


def _topk(x: Any, k: int, axis: int) -> Any:
    size, wide = x.shape[axis], x.astype(np.float32) if x.itemsize == 2 else x
    chosen = wide.argpartition(size - k, axis).take(np.arange(size - k, size), axis)
    order = np.flip(np.take_along_axis(wide, chosen, axis).argsort(axis), axis)
    indices = np.take_along_axis(chosen, order, axis)
    return np.take_along_axis(x, indices, axis), indices


def _with_k(x: Any, dim: int) -> tuple[Any, ...]:
    return x, min(10, x.shape[dim] // 2), dim


def _along_each_axis(
    op: str, numpy: Callable[..., Any], arguments: Callable[[Any, int], tuple[Any, ...]] = lambda *pair: pair
) -> list[Case]:
    return [
        Case(op, lambda make: arguments(make.array(), 0), numpy, ONE_ARRAY, "first axis"),
        Case(op, lambda make: arguments(make.cube(), 1), numpy, (CONTIGUOUS,), "middle axis"),
        Case(op, lambda make: arguments(make.array(), 1), numpy, ONE_ARRAY, "last axis"),
        Case(op, lambda make: arguments(make.array().ravel(), 0), numpy, (CONTIGUOUS,), "one row"),
    ]


def _half_of_each_row(make: Inputs) -> tuple[Any, ...]:
    return make.array(), make.shape[1] // 2, 1


FAMILIES["ordering"] = [
    *_along_each_axis("sort", _sort),
    *_along_each_axis("argsort", _argsort),
    *_along_each_axis("topk", _topk, _with_k),
    Case("topk", _half_of_each_row, _topk, (CONTIGUOUS,), "half of each row"),
]
