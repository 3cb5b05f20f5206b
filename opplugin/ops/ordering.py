"""Operators that put elements in order. Equal elements always stay in the order of their indices."""

from __future__ import annotations

from typing import Any

from opplugin.meta import ordering as meta
from opplugin.ops.declare import Array, ValuesAndIndices, operator

__all__ = ["argsort", "sort", "topk"]


@operator(meta.sort, "aclnnSort", returns=ValuesAndIndices)
def sort(
    input: Array, dim: int = -1, descending: bool = False, stable: bool | None = False, *, out: Any = None
) -> ValuesAndIndices:
    """`(values, indices)` in order along `dim`. NaN counts as the largest.

    The sort is stable whatever `stable` says, also when descending.
    """


@operator(meta.argsort, "aclnnArgsort")
def argsort(
    input: Array, dim: int = -1, descending: bool = False, stable: bool = False, *, out: Array | None = None
) -> Array:
    """The indices that `sort` gives."""


@operator(meta.topk, "aclnnTopk", returns=ValuesAndIndices)
def topk(
    input: Array, k: int, dim: int = -1, largest: bool = True, sorted: bool = True, *, out: Any = None
) -> ValuesAndIndices:
    """`(values, indices)` of the `k` largest elements along `dim`, or the smallest. NaN is the largest.

    They are the first `k` that `sort` gives, whatever `sorted` says.
    """
