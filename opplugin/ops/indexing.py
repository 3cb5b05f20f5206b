"""Operators that pick elements by index or by mask."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

import numpy as np

from opplugin.meta import indexing as meta
from opplugin.meta.schema import Overloads, by_operand
from opplugin.ops.declare import Array, Arrays, Operand, OptionalArrays, in_place, operator, public

__all__ = [
    "embedding",
    "gather",
    "index",
    "index_add",
    "index_add_",
    "index_put",
    "index_put_",
    "index_select",
    "masked_fill",
    "masked_fill_",
    "masked_select",
    "nonzero",
    "scatter",
    "scatter_",
    "scatter_add",
    "scatter_add_",
]


@operator(meta.index_select, "aclnnIndexSelect")
def index_select(input: Array, dim: Hashable, index: Array, *, out: Array | None = None) -> Array:
    """The slices of `input` along `dim` that the vector `index` names, in its order."""


@operator(meta.masked_fill, by_operand(2, "aclnnInplaceMaskedFillTensor", "aclnnInplaceMaskedFillScalar"))
def masked_fill(input: Array, mask: Array, value: Operand, *, out: Array | None = None) -> Array:
    """`value`, a number or a 0-d array, where the bool `mask` is true, and `input` elsewhere."""


masked_fill_ = in_place(masked_fill)


@operator(meta.gather, "aclnnGather")
def gather(
    input: Array, dim: Hashable, index: Array, *, sparse_grad: bool = False, out: Array | None = None
) -> Array:
    """For each element of `index`, the one of `input` at the same place but at that index along `dim`."""


@operator(meta.embedding, "aclnnEmbedding")
def embedding(
    input: Array,
    weight: Array,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    scale_grad_by_freq: bool = False,
    sparse: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    """The rows of `weight` that `input` names. Those whose norm is over `max_norm` are scaled down to it.

    Unlike PyTorch, it never changes `weight`. The other arguments concern only gradients.
    """


def _scatter_api(input: Any, dim: Any, index: Any, src: Any, *_: Any) -> str:
    return "aclnnScatterValue" if src is None or src.is_number else "aclnnScatter"


@operator(meta.scatter, Overloads(("aclnnScatter", "aclnnScatterValue"), _scatter_api))
def scatter(
    input: Array,
    dim: Hashable,
    index: Array,
    src: Operand | None = None,
    *,
    value: Operand | None = None,
    reduce: str | None = None,
    out: Array | None = None,
) -> Array:
    """`input`, with each element of `src`, or the number `value`, put where `index` says along `dim`.

    Where indices repeat, the last one wins, unless `reduce` is "add" or "multiply".
    """


@operator(meta.scatter_add, "aclnnScatterAdd")
def scatter_add(input: Array, dim: Hashable, index: Array, src: Array, *, out: Array | None = None) -> Array:
    """`input`, with each element of `src` added where `index` says along `dim`, in order."""


@operator(meta.index_add, "aclnnIndexAdd")
def index_add(
    input: Array, dim: Hashable, index: Array, source: Array, *, alpha: Operand = 1, out: Array | None = None
) -> Array:
    """`input`, with `alpha` times each slice of `source` along `dim` added to the one that `index` names."""


@operator(meta.index_put, "aclnnIndexPutImpl")
def index_put(
    input: Array, indices: Arrays, values: Operand, accumulate: bool = False, *, out: Array | None = None
) -> Array:
    """`input` after `input[indices] = values`, for a tuple of integer arrays and bool masks.

    Negative indices count from the end. Where indices repeat, the last one wins, or with `accumulate`
    all are added to what was there.
    """


scatter_ = in_place(scatter)
scatter_add_ = in_place(scatter_add)
index_add_ = in_place(index_add)
index_put_ = in_place(index_put)


@operator(meta.masked_select, "aclnnMaskedSelect")
def masked_select(input: Array, mask: Array, *, out: Array | None = None) -> Array:
    """A vector of the elements where the bool `mask` is true, in C order. The two broadcast together.

    An `out` array must have exactly the result's length; a tensor is resized.
    """


@operator(meta.nonzero, "aclnnNonzero", name="nonzero")
def _nonzero(input: Array, as_tuple: bool = False, *, out: Array | None = None) -> Array: ...


@public
def nonzero(input: Array, *, as_tuple: bool = False, out: Array | None = None) -> Any:
    """A row of indices for each element that is not zero, in C order; with `as_tuple`, the columns.

    An `out` array must have exactly the result's shape; a tensor is resized.
    """
    if as_tuple is False:
        return _nonzero(input, out=out)
    if out is not None:
        raise RuntimeError("nonzero(): does not support out when as_tuple is True")
    rows = _nonzero(input, as_tuple)
    return tuple([rows[:, dim] for dim in range(rows.shape[1])])


@operator(meta.index, "aclnnIndex", name="index")
def _index(input: Array, indices: OptionalArrays, *, out: Array | None = None) -> Array: ...


@public
def index(input: Array, indices: OptionalArrays, *, out: Array | None = None) -> Array:
    """`input[indices]`, for a tuple of integer arrays and bool masks, in which None stands for `:`.

    Negative indices count from the end.
    """
    if not isinstance(indices, tuple | list) or not any(map(meta.is_mask, indices)):
        return _index(input, indices, out=out)
    shape = tuple(np.shape(input))
    if len(indices) == 1 and np.shape(indices[0]) == shape != ():
        return masked_select(input, indices[0], out=out)
    return _index(input, meta.without_masks(shape, indices), out=out)
