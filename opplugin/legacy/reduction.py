"""Commands that reduce over dims."""

from typing import Any

import numpy as np

from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command
from opplugin.meta.reduction import Dims


@command("ReduceMin")
def reduce_min(x: Array, axes: Array, *, keep_dims: bool = False) -> Any:
    return x.min(tuple(axes.tolist()), keepdims=keep_dims)


@command("ArgMinWithValue", outputs=2)
def arg_min_with_value(x: Array, *, dimension: int, keep_dims: bool = False) -> Any:
    """As upstream's does, it gives the indices first."""
    indices = x.argmin(dimension, keepdims=True)
    results = indices, np.take_along_axis(x, indices, dimension)
    return results if keep_dims else [result.squeeze(dimension) for result in results]


@legacy("min_all")
def min_all(out: Array, input: Array, dims: Dims) -> None:
    run_command("ReduceMin", out, input, dims, keep_dims=False)


@legacy("min_dim")
def min_dim(values: Array, indices: Array, input: Array, dims: Dims) -> None:
    input = np.atleast_1d(input)
    keep_dims = values.ndim == input.ndim
    run_command(
        "ArgMinWithValue", (indices, values), input, dimension=dims[0] if dims else 0, keep_dims=keep_dims
    )
