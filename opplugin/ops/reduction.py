"""Operators that reduce over dims."""

from __future__ import annotations

from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple

import numpy as np

from opplugin.meta import reduction as meta
from opplugin.meta.intake import MISSING
from opplugin.meta.schema import Overloads
from opplugin.ops.binary import maximum, minimum
from opplugin.ops.declare import Array, Operand, ValuesAndIndices, operator, public, renamed

__all__ = [
    "all",
    "amax",
    "amin",
    "aminmax",
    "any",
    "argmax",
    "argmin",
    "count_nonzero",
    "logsumexp",
    "max",
    "mean",
    "min",
    "nanmean",
    "nansum",
    "prod",
    "std",
    "sum",
    "var",
]

Dim = Hashable
"""An int, or the name of a `DataArray`'s dimension."""
Dims = Dim | Sequence[Dim]

_DIM_TYPES = (int, str, np.integer, float)  # a float is refused as a dim, not taken for `other`
_PROD_APIS = Overloads(
    ("aclnnProd", "aclnnProdDim"), lambda _, dim, *rest: "aclnnProd" if dim is None else "aclnnProdDim"
)


class MinAndMax(NamedTuple):
    min: Array
    max: Array


@operator(meta.sum_, "aclnnReduceSum")
def sum(
    input: Array, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None, out: Array | None = None
) -> Array:
    """The sum over some dims, or all, added pairwise. Integers and bools give int64."""


@operator(meta.nansum, "aclnnReduceNansum")
def nansum(
    input: Array, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None, out: Array | None = None
) -> Array:
    """`sum`, with NaN counted as zero."""


@operator(meta.mean, "aclnnMean")
def mean(
    input: Array, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None, out: Array | None = None
) -> Array:
    """The mean over some dims, or all. Integers need a floating `dtype`."""


@operator(meta.nanmean, "aclnnNanMean")
def nanmean(
    input: Array, dim: Dims = None, keepdim: bool = False, *, dtype: Any = None, out: Array | None = None
) -> Array:
    """The mean of the elements that are not NaN; NaN if there are none."""


@operator(meta.prod, _PROD_APIS)
def prod(
    input: Array, dim: Dim = None, keepdim: bool = False, *, dtype: Any = None, out: Array | None = None
) -> Array:
    """The product along one dim, or of all elements. Integers and bools give int64."""


@operator(meta.spread, "aclnnVarCorrection")
def var(
    input: Array,
    dim: Dims = None,
    *,
    correction: float | None = 1,
    keepdim: bool = False,
    out: Array | None = None,
) -> Array:
    """The sum of squared distances from the mean, over `count - correction`. NumPy's correction is 0."""


@operator(meta.spread, "aclnnStd")
def std(
    input: Array,
    dim: Dims = None,
    *,
    correction: float | None = 1,
    keepdim: bool = False,
    out: Array | None = None,
) -> Array:
    """The square root of `var`."""


@operator(meta.logsumexp, "aclnnLogSumExp")
def logsumexp(input: Array, dim: Dims, keepdim: bool = False, *, out: Array | None = None) -> Array:
    """`log(sum(exp(input), dim))`, without overflow."""


@operator(meta.truth, "aclnnAny")
def any(input: Array, dim: Dims = None, keepdim: bool = False, *, out: Array | None = None) -> Array:
    """Whether some element is nonzero. The result is bool, but uint8 for uint8."""


@operator(meta.truth, "aclnnAll")
def all(input: Array, dim: Dims = None, keepdim: bool = False, *, out: Array | None = None) -> Array:
    """Whether every element is nonzero. The result is bool, but uint8 for uint8."""


@operator(meta.count_nonzero, "aclnnCountNonzero")
def count_nonzero(input: Array, dim: Dims = None) -> Array:
    """How many elements are not zero. NaN counts."""


@operator(meta.extreme, "aclnnAmin")
def amin(input: Array, dim: Dims = (), keepdim: bool = False, *, out: Array | None = None) -> Array:
    """The smallest element over some dims, or all; NaN if there is one."""


@operator(meta.extreme, "aclnnAmax")
def amax(input: Array, dim: Dims = (), keepdim: bool = False, *, out: Array | None = None) -> Array:
    """The largest element over some dims, or all; NaN if there is one."""


@operator(meta.both_extremes, "aclnnAminmax", returns=MinAndMax)
def aminmax(input: Array, *, dim: Dim = None, keepdim: bool = False, out: Any = None) -> MinAndMax:
    """`(min, max)` along one dim, or of all elements, in one pass."""


@operator(meta.index_of_extreme, "aclnnArgMin")
def argmin(input: Array, dim: Dim = None, keepdim: bool = False, *, out: Array | None = None) -> Array:
    """The index of the first NaN, or else the first smallest element. Without `dim`, it counts in C order."""


@operator(meta.index_of_extreme, "aclnnArgMax")
def argmax(input: Array, dim: Dim = None, keepdim: bool = False, *, out: Array | None = None) -> Array:
    """The index of the first NaN, or else the first largest element. Without `dim`, it counts in C order."""


@operator(meta.extreme_of_all, "aclnnMin", name="min")
def _min_all(input: Array, *, out: Array | None = None) -> Array: ...


@operator(meta.extreme_of_all, "aclnnMax", name="max")
def _max_all(input: Array, *, out: Array | None = None) -> Array: ...


@operator(meta.extreme_with_index, "aclnnMinDim", name="min", returns=ValuesAndIndices)
def _min_dim(input: Array, dim: Dim, keepdim: bool = False, *, out: Any = None) -> ValuesAndIndices: ...


@operator(meta.extreme_with_index, "aclnnMaxDim", name="max", returns=ValuesAndIndices)
def _max_dim(input: Array, dim: Dim, keepdim: bool = False, *, out: Any = None) -> ValuesAndIndices: ...


Overload = Callable[..., Any]


def _extreme(
    name: str, superlative: str, of_all: Overload, along_dim: Overload, of_pair: Overload
) -> Overload:
    """The public function that picks among the three overloads of `min` or `max`."""

    def extreme(
        input: Array,
        dim: Dim | Array = None,
        keepdim: bool = False,
        *,
        other: Operand | None = None,
        out: Any = None,
        axis: Dim = MISSING,
        keepdims: bool = MISSING,
    ) -> Any:
        if axis is not MISSING:
            dim = renamed(name, "dim", dim, None, axis)
        if keepdims is not MISSING:
            keepdim = renamed(name, "keepdim", keepdim, False, keepdims)
        if other is None and isinstance(dim, _DIM_TYPES):
            return along_dim(input, dim, keepdim, out=out)
        if keepdim or isinstance(dim, tuple) or (dim is not None and other is not None):
            raise TypeError(
                f"{name}(): takes one dim, with or without keepdim, or another array; "
                f"a{name} takes several dims"
            )
        if dim is None and other is None:
            return of_all(input, out=out)
        return of_pair(input, dim if other is None else other, out=out)

    extreme.__name__ = extreme.__qualname__ = name
    extreme.__doc__ = (
        f"The {superlative} element; with `dim`, `(values, indices)` along it; "
        f"with another array, `{of_pair.__name__}`.\n\n"
        f"NaN counts as the {superlative}. Among equals, the first one's index is given."
    )
    return public(extreme)


min = _extreme("min", "smallest", _min_all, _min_dim, minimum)
max = _extreme("max", "largest", _max_all, _max_dim, maximum)
