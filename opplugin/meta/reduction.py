"""Reductions. Tiers receive the reduced dims in ascending order, and results with or without them."""

from opplugin.dtypes import INT64, REALS, DType
from opplugin.meta import checks
from opplugin.meta.call import Call
from opplugin.meta.tensor import Tensor, empty

Dims = tuple[int, ...]


def reduced(input: Tensor, dims: Dims, keepdim: bool, dtype: DType) -> Tensor:
    """The result of reducing some dims, with the others in the input's memory order."""
    if keepdim:
        shape = [1 if dim in dims else size for dim, size in enumerate(input.shape)]
        return empty(tuple(shape), dtype, input.strides)
    kept = [dim for dim in range(len(input.shape)) if dim not in dims]
    return empty(tuple([input.shape[dim] for dim in kept]), dtype, [input.strides[dim] for dim in kept])


def extreme_of_all(input: Tensor) -> Call:
    dtype = checks.supported(input.dtype, REALS)
    if 0 in input.shape:
        raise RuntimeError(
            "Expected reduction dim to be specified for input.numel() == 0. "
            "Specify the reduction dim with the 'dim' argument."
        )
    return Call(dtype, (empty((), dtype),), (input, tuple(range(input.ndim))), casts_out=True)


def extreme_with_index(input: Tensor, dim: int, keepdim: bool) -> Call:
    dim = checks.wrap_dim(dim, input.ndim)
    if input.shape and input.shape[dim] == 0:
        raise IndexError(f"Expected reduction dim {dim} to have non-zero size.")
    dims, dtype = (dim,) if input.shape else (), checks.supported(input.dtype, REALS)
    values = reduced(input, dims, checks.flag("keepdim", keepdim), dtype)
    return Call(dtype, (values, empty(values.shape, INT64, values.strides)), (input, dims))
