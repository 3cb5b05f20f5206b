"""Operators that put elements in order. Tiers get the input, the dim, and whether to descend."""

from opplugin.dtypes import BOOLS, INT64, REALS, DTypes
from opplugin.meta import checks
from opplugin.meta.call import Call
from opplugin.meta.tensor import Tensor, empty, replaced


def _ordered(input: Tensor, dim: int, descending: bool, k: int | None, accepted: DTypes) -> Call:
    dim, dtype, shape = checks.wrap_dim(dim, input.ndim), checks.supported(input.dtype, accepted), input.shape
    if k is not None:
        size = shape[dim] if shape else 1
        if not 0 <= k <= size:
            raise RuntimeError(f"selected index k out of range: k is {k}, but dim {dim} has size {size}")
        shape = shape and replaced(shape, dim, k)
    results = empty(shape, dtype, input.strides), empty(shape, INT64, input.strides)
    return Call(dtype, results, (input, dim, descending))


def sort(input: Tensor, dim: int, descending: bool, stable: bool | None) -> Call:
    if stable is not None:
        checks.flag("stable", stable)
    return _ordered(input, dim, checks.flag("descending", descending), None, REALS)


def argsort(input: Tensor, dim: int, descending: bool, stable: bool) -> Call:
    call = sort(input, dim, descending, stable)
    call.results = call.results[1:]
    return call


def topk(input: Tensor, k: int, dim: int, largest: bool, sorted: bool) -> Call:
    checks.flag("sorted", sorted)
    return _ordered(input, dim, checks.flag("largest", largest), checks.integer("k", k), REALS - BOOLS)
