"""Operators that pick elements by index or by mask."""

import functools
from collections.abc import Sequence
from typing import Any, NoReturn

import numpy as np

from opplugin.dtypes import BOOL, INEXACT, INT32, INT64
from opplugin.meta import checks, intake
from opplugin.meta.call import Call, InPlace
from opplugin.meta.pointwise import broadcast_result, broadcast_shape
from opplugin.meta.tensor import Shape, Tensor, counted, empty, replaced

NORM_EPSILON = 1e-7
"""What PyTorch adds to a row's norm before `embedding` divides by it."""


def index_dtype(index: Tensor) -> Tensor:
    # An empty list arrives as float64, and holds no bad index.
    if index.dtype not in (INT32, INT64) and index.size:
        raise RuntimeError(f"Expected dtype int32 or int64 for index, but got {index.dtype}")
    return index if index.size else index.to(INT64)


def raise_out_of_range(index: Any, size: int, lowest: int = 0) -> NoReturn:
    """Name the first index that is not in `range(lowest, size)`. Each tier finds out that there is one."""
    index = np.asarray(index)
    first = index[(index < lowest) | (index >= size)].flat[0]
    raise IndexError(f"index out of range in self: {first} is out of bounds for a dimension with size {size}")


def _index_vector(index: Tensor) -> Tensor:
    if index.ndim > 1:
        raise IndexError(f"Index is supposed to be a vector, but it has shape {list(index.shape)}")
    return index_dtype(index)


def _check_mask(mask: Tensor) -> None:
    if mask.dtype is not BOOL:
        raise RuntimeError(f"only supports boolean masks, but got mask with dtype {mask.dtype}")


def _check_fits(index: Tensor, name: str, other: Tensor, free_dim: int | None) -> None:
    """An index has the rank of `other`, and is no larger, except along one dim. 0-d counts as one element."""
    sizes, limits = index.shape or (1,), other.shape or (1,)
    if not index.size:
        return
    if len(sizes) != len(limits):
        raise RuntimeError(f"Index tensor must have the same number of dimensions as {name} tensor")
    for dim, (size, limit) in enumerate(zip(sizes, limits, strict=True)):
        if size > limit and dim != free_dim:
            raise RuntimeError(
                f"Size does not match at dimension {dim}: "
                f"expected index {list(index.shape)} to be no larger than {name} {list(other.shape)}"
            )


def _updates(name: str, given: Tensor, input: Tensor) -> Tensor:
    """A number converts to the input's dtype; an array must have it already."""
    if given.is_number:
        return checks.fill_value(given, input.dtype)
    if given.dtype is not input.dtype:
        raise RuntimeError(
            f"Expected self.dtype to be equal to {name}.dtype, got {input.dtype} and {given.dtype}"
        )
    return given


def _updated_copy(input: Tensor, *arguments: Any) -> Call:
    result = empty(input.shape, input.dtype, input.strides)
    return Call(input.dtype, (result,), (input, *arguments), in_place=InPlace.FIRST)


def index_select(input: Tensor, dim: int, index: Tensor) -> Call:
    dim, index = checks.wrap_dim(dim, input.ndim), _index_vector(index)
    if not input.shape and index.size != 1:
        raise RuntimeError(f"Index to scalar can have only 1 value, got {index.size} value(s)")
    if input.shape and input.shape[dim] == 0 and index.size:
        raise RuntimeError("self indexing axis dim should be positive")
    shape = replaced(input.shape, dim, index.size) if input.shape else ()
    return Call(input.dtype, (empty(shape, input.dtype, input.strides),), (input, dim, index))


def masked_fill(input: Tensor, mask: Tensor, value: Tensor) -> Call:
    _check_mask(mask)
    if value.shape:
        raise RuntimeError(f"only supports a 0-dimensional value tensor, but got {value.ndim} dimension(s)")
    arguments = input, mask, checks.fill_value(value, input.dtype)
    return Call(input.dtype, (broadcast_result((input, mask), input.dtype),), arguments, in_place=InPlace.ANY)


def gather(input: Tensor, dim: int, index: Tensor, sparse_grad: bool) -> Call:
    checks.flag("sparse_grad", sparse_grad)
    dim, index = checks.wrap_dim(dim, input.ndim), index_dtype(index)
    _check_fits(index, "input", input, dim)
    return Call(input.dtype, (empty(index.shape, input.dtype, index.strides),), (input, dim, index))


def embedding(
    input: Tensor,
    weight: Tensor,
    padding_idx: int | None,
    max_norm: float | None,
    norm_type: float,
    scale_grad_by_freq: bool,
    sparse: bool,
) -> Call:
    checks.flag("scale_grad_by_freq", scale_grad_by_freq)
    checks.flag("sparse", sparse)
    if weight.ndim != 2:
        raise RuntimeError(f"'weight' must be 2-D, but it has shape {list(weight.shape)}")
    rows, width = weight.shape
    if (
        padding_idx is not None
        and checks.integer("padding_idx", padding_idx)
        and not -rows <= padding_idx < rows
    ):
        raise AssertionError(
            f"Padding_idx must be within num_embeddings, but {padding_idx} is not within {rows}"
        )
    if max_norm is not None:
        checks.supported(weight.dtype, INEXACT)
        max_norm, norm_type = checks.real("max_norm", max_norm), checks.real("norm_type", norm_type)
    arguments = weight, index_dtype(input), max_norm, norm_type
    return Call(weight.dtype, (empty((*input.shape, width), weight.dtype),), arguments)


def scatter(
    input: Tensor, dim: int, index: Tensor, src: Tensor | None, value: Tensor | None, reduce: str | None
) -> Call:
    given = src or value
    if given is None or (src and value) or (value and value.shape):
        raise TypeError("takes either src, an array or a number, or value, a number")
    dim, index = checks.wrap_dim(dim, input.ndim), index_dtype(index)
    if reduce is not None:
        reduce = checks.choice("reduce", reduce, ("add", "multiply"), RuntimeError)
    _check_fits(index, "self", input, dim)
    if value or given.is_number:
        return _updated_copy(input, dim, index, checks.fill_value(given, input.dtype), reduce)
    _check_fits(index, "src", given, None)
    return _updated_copy(input, dim, index, _updates("src", given, input), reduce)


def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Call:
    return scatter(input, dim, index, src, None, "add")


def index_add(input: Tensor, dim: int, index: Tensor, source: Tensor, alpha: Tensor) -> Call:
    dim, index = checks.wrap_dim(dim, input.ndim), _index_vector(index)
    if alpha.shape:
        raise TypeError(f"argument 'alpha' must be a number, not an array of shape {list(alpha.shape)}")
    if not input.shape and index.size != 1:
        raise IndexError(f"Index to scalar can have only 1 value, got {index.size} value(s)")
    expected = replaced(input.shape, dim, index.size) if input.shape else ()
    if source.shape != expected:
        raise RuntimeError(
            f"source must have self's shape, with one slice along dim {dim} for each index: "
            f"expected {list(expected)}, but got {list(source.shape)}"
        )
    alpha = checks.fill_value(alpha, input.dtype.compute)
    return _updated_copy(input, dim, index, _updates("source", source, input), alpha)


def _picks(index_shapes: Sequence[Shape]) -> Shape:
    try:
        return functools.reduce(checks.broadcast_shapes, index_shapes)
    except RuntimeError:
        shapes = ", ".join(str(list(shape)) for shape in index_shapes)
        raise IndexError(f"shape mismatch: indices of shapes {shapes} cannot be broadcast together") from None


def _check_mask_shape(mask: Shape, shape: Shape, dim: int) -> None:
    if mask != shape[dim : dim + len(mask)]:
        raise IndexError(
            f"The shape of the mask {list(mask)} does not match the shape of "
            f"the indexed tensor {list(shape)} from dimension {dim}"
        )


def _check_index_count(count: int, rank: int) -> None:
    if count > rank:
        raise IndexError(f"too many indices for tensor of dimension {rank} (got {count})")


def _advanced_index(index: Tensor) -> Tensor:
    if index.dtype not in (INT32, INT64) and index.size:
        raise IndexError(
            f"arrays used as indices must be int64, int32 or bool masks with dims, not {index.dtype}"
        )
    return index_dtype(index)


def check_put(index_shapes: Sequence[Shape], slice_shape: Shape, values: Shape) -> Shape:
    """The shape that `index_put`'s integer indices broadcast to; `values` must fit what they pick."""
    picks = _picks(index_shapes)
    shape = picks + slice_shape
    if len(values) > len(shape) or any(
        size not in (1, wanted) for size, wanted in zip(reversed(values), reversed(shape), strict=False)
    ):
        raise RuntimeError(
            f"shape mismatch: value tensor of shape {list(values)} "
            f"cannot be broadcast to indexing result of shape {list(shape)}"
        )
    return picks


def index_put(input: Tensor, indices: tuple[Tensor, ...], values: Tensor, accumulate: bool) -> Call:
    if not indices:
        raise RuntimeError("indices must hold at least one array")
    dims = sum([index.ndim if index.dtype is BOOL else 1 for index in indices])
    _check_index_count(max(dims, len(indices)), input.ndim)
    dim, read = 0, []
    for index in indices:
        if index.dtype is BOOL:
            _check_mask_shape(index.shape, input.shape, dim)
        read.append(index if index.dtype is BOOL else _advanced_index(index))
        dim += index.ndim if index.dtype is BOOL else 1
    values = _updates("values", values, input)
    if all(index.dtype is not BOOL for index in read):  # else it depends on how many a mask picks
        check_put([index.shape for index in read], input.shape[dims:], values.shape)
    return _updated_copy(input, tuple(read), values, checks.flag("accumulate", accumulate))


def masked_select(input: Tensor, mask: Tensor) -> Call:
    _check_mask(mask)
    broadcast_shape((input, mask))
    return Call(input.dtype, (counted((), input.dtype),), (input, mask), counts=True)


def nonzero(input: Tensor, as_tuple: bool) -> Call:
    rank = max(input.ndim, int(checks.flag("as_tuple", as_tuple)))
    return Call(input.dtype, (counted((rank,), INT64),), (input, rank), counts=True)


def is_mask(index: Any) -> bool:
    """Whether an index, as the caller gave it, is of bools."""
    if isinstance(index, list | tuple):
        index = np.asarray(index)
    if isinstance(dtype := getattr(index, "dtype", None), np.dtype):
        return dtype.kind == "b"
    return str(dtype) == "torch.bool"


def without_masks(shape: Shape, indices: Sequence[Any]) -> list[Any]:
    """Each mask as the coordinates that it picks, as the result's shape depends on how many there are."""
    expanded: list[Any] = []
    for index in indices:
        if is_mask(index) and np.ndim(index):
            _check_mask_shape(tuple(np.shape(index)), shape, len(expanded))
            is_tensor = hasattr(index, "__dlpack__") and not isinstance(index, np.ndarray)
            expanded += (np.from_dlpack(index) if is_tensor else intake.plain_array(index)).nonzero()
        else:
            expanded.append(index)
    return expanded


def index(input: Tensor, indices: tuple[Tensor | None, ...]) -> Call:
    """Tiers also get the dim of the result at which the indices' own dims start."""
    _check_index_count(len(indices), input.ndim)
    read = tuple([index and _advanced_index(index) for index in indices])
    given = {dim: index.shape for dim, index in enumerate(read) if index}
    if not given:
        raise RuntimeError("indices must hold at least one array")
    first = min(given) if max(given) - min(given) < len(given) else 0
    whole = [size for dim, size in enumerate(input.shape) if dim not in given]
    shape = (*whole[:first], *_picks(list(given.values())), *whole[first:])
    keeps_dims = [len(picks) for picks in given.values()] == [1]
    result = empty(shape, input.dtype, input.strides if keeps_dims else None)
    return Call(input.dtype, (result,), (input, read, first))
