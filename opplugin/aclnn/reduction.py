"""APIs that reduce over dims."""

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.l0 import reduction as l0
from opplugin.l0.expression import position
from opplugin.meta.reduction import Dims
from opplugin.meta.tensor import Tensor


@api("aclnnMin")
def min_all(executor: Executor, out: Tensor, input: Tensor, dims: Dims) -> None:
    executor.reduce([out], l0.reduce_min, (input,), dims)


@api("aclnnMinDim")
def min_dim(executor: Executor, values: Tensor, indices: Tensor, input: Tensor, dims: Dims) -> None:
    along = position(input.shape, tuple([int(dim in dims) for dim in range(input.ndim)]))
    executor.reduce([values, indices], l0.arg_min_with_value, (input, along), dims)
