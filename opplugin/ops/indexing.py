"""Operators that pick elements by index or by mask."""

from __future__ import annotations

from collections.abc import Hashable

from opplugin.meta import indexing as meta
from opplugin.meta.schema import by_operand
from opplugin.ops.declare import Array, Operand, in_place, operator

__all__ = ["index_select", "masked_fill", "masked_fill_"]


@operator(meta.index_select, "aclnnIndexSelect")
def index_select(input: Array, dim: Hashable, index: Array, *, out: Array | None = None) -> Array:
    """The slices of `input` along `dim` that the vector `index` names, in its order."""


@operator(meta.masked_fill, by_operand(2, "aclnnInplaceMaskedFillTensor", "aclnnInplaceMaskedFillScalar"))
def masked_fill(input: Array, mask: Array, value: Operand, *, out: Array | None = None) -> Array:
    """`value`, a number or a 0-d array, where the bool `mask` is true, and `input` elsewhere."""


masked_fill_ = in_place(masked_fill)
