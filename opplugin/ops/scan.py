"""Running totals along a dim."""

from __future__ import annotations

from collections.abc import Hashable
from typing import Any

from opplugin.meta import scan as meta
from opplugin.ops.declare import Array, in_place, operator

__all__ = ["cumprod", "cumprod_", "cumsum", "cumsum_"]


@operator(meta.cumulative, "aclnnCumsum")
def cumsum(input: Array, dim: Hashable, *, dtype: Any = None, out: Array | None = None) -> Array:
    """The running sum along `dim`. float32 is added up in float64; integers and bools give int64."""


@operator(meta.cumulative, "aclnnCumprod")
def cumprod(input: Array, dim: Hashable, *, dtype: Any = None, out: Array | None = None) -> Array:
    """The running product along `dim`. float32 is multiplied in float64; integers and bools give int64."""


cumsum_, cumprod_ = in_place(cumsum), in_place(cumprod)
