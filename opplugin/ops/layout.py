"""Operators that move elements without changing them."""

from __future__ import annotations

from collections.abc import Sequence

from opplugin.meta import layout as meta
from opplugin.ops.declare import Array, Arrays, in_place, operator

__all__ = ["cat", "flip", "roll", "stack", "tril", "tril_", "triu", "triu_"]


@operator(meta.cat, "aclnnCat")
def cat(tensors: Arrays, dim: int = 0, *, out: Array | None = None) -> Array:
    """The arrays joined along `dim`, in their promoted dtype. One of shape `(0,)` joins any others."""


@operator(meta.stack, "aclnnStack")
def stack(tensors: Arrays, dim: int = 0, *, out: Array | None = None) -> Array:
    """Arrays of one shape joined along a new `dim`, in their promoted dtype."""


@operator(meta.flip, "aclnnFlip")
def flip(input: Array, dims: int | Sequence[int], *, out: Array | None = None) -> Array:
    """A copy in reverse order along each of `dims`."""


@operator(meta.roll, "aclnnRoll")
def roll(
    input: Array,
    shifts: int | Sequence[int],
    dims: int | Sequence[int] | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """Elements moved `shifts` places along `dims`, wrapping around; with no `dims`, as if flattened."""


@operator(meta.triangle, "aclnnTril")
def tril(input: Array, diagonal: int = 0, *, out: Array | None = None) -> Array:
    """Each matrix in the last two dims, with zeros above `diagonal`; 0 is the main one, 1 the next above."""


@operator(meta.triangle, "aclnnTriu")
def triu(input: Array, diagonal: int = 0, *, out: Array | None = None) -> Array:
    """Each matrix in the last two dims, with zeros below `diagonal`; 0 is the main one, 1 the next above."""


tril_ = in_place(tril)
triu_ = in_place(triu)
