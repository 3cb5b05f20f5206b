"""APIs that reduce over dims."""

import math

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.dtypes import BOOL, COMPLEX128, FLOAT64, INT32, INT64
from opplugin.l0 import reduction as l0
from opplugin.l0.expression import Expression, converted, position
from opplugin.l0.op_types import Reduction
from opplugin.meta.reduction import Dims, count_along, reduced
from opplugin.meta.tensor import Tensor


def _plan_reduction(op: Reduction, *names: str) -> None:
    @api(*names)
    def plan(executor: Executor, out: Tensor, input: Tensor, dims: Dims) -> None:
        executor.reduce([out], op, (input,), dims)


_plan_reduction(l0.smallest.value, "aclnnMin", "aclnnAmin")
_plan_reduction(l0.largest.value, "aclnnMax", "aclnnAmax")
_plan_reduction(l0.reduce_any, "aclnnAny")
_plan_reduction(l0.reduce_all, "aclnnAll")
_plan_reduction(l0.reduce_log_sum_exp, "aclnnLogSumExp")


def _add_up(executor: Executor, out: Tensor, terms: Expression, dims: Dims, name: str | None = None) -> None:
    executor.reduce([out], l0.reduce_any if out.dtype is BOOL else l0.reduce_sum, (terms,), dims, name=name)


@api("aclnnCountNonzero")
def count_nonzero(executor: Executor, out: Tensor, flags: Tensor, dims: Dims) -> None:
    counter = INT32 if count_along(flags.shape, dims) <= INT32.max else INT64  # a vector holds twice as many
    _add_up(executor, out, converted(flags, counter), dims)


@api("aclnnReduceSum")
def sum_(executor: Executor, out: Tensor, input: Tensor, dims: Dims) -> None:
    if input.stored is BOOL and out.dtype is INT64:
        count_nonzero(executor, out, input.to(BOOL), dims)
    else:
        _add_up(executor, out, input, dims)


@api("aclnnReduceNansum")
def nansum(executor: Executor, out: Tensor, input: Tensor, dims: Dims) -> None:
    if input.dtype.is_float:
        _add_up(executor, out, converted(l0.nan_to_zero(input), out.dtype), dims, "ReduceNansum")
    else:
        sum_(executor, out, input.to(out.dtype), dims)


@api("aclnnProd", "aclnnProdDim")
def prod(executor: Executor, out: Tensor, input: Tensor, dims: Dims) -> None:
    executor.reduce([out], l0.reduce_all if out.dtype is BOOL else l0.reduce_prod, (input,), dims)


@api("aclnnMean")
def mean(executor: Executor, out: Tensor, input: Tensor, dims: Dims) -> None:
    executor.reduce([out], l0.reduce_mean, (input,), dims, [count_along(input.shape, dims)])


@api("aclnnNanMean")
def nanmean(executor: Executor, out: Tensor, input: Tensor, dims: Dims) -> None:
    weights = converted(l0.is_number(input), input.dtype.compute)
    executor.reduce([out], l0.weighted_mean, (l0.nan_to_zero(input), weights), dims, [1])


def _plan_spread(op: Reduction, name: str) -> None:
    @api(name)
    def plan(executor: Executor, out: Tensor, input: Tensor, dims: Dims, correction: float) -> None:
        wide, count = COMPLEX128 if input.dtype.is_complex else FLOAT64, count_along(input.shape, dims)
        centre = reduced(input, dims, True, wide)
        if input.dtype is wide or count == 0:
            centre = executor.temporary(centre)
            mean(executor, centre, input.to(wide), dims)
        else:
            # Any element is within sqrt(count) deviations of the mean, which the wider type makes up for.
            centre = input.view(centre.shape, input.strides).to(wide)
        executor.reduce([out], op, (input.to(wide), centre), dims, [count, max(count - correction, 0)])


_plan_spread(l0.reduce_var, "aclnnVarCorrection")
_plan_spread(l0.reduce_std, "aclnnStd")


@api("aclnnAminmax")
def aminmax(executor: Executor, low: Tensor, high: Tensor, input: Tensor, dims: Dims) -> None:
    executor.reduce([low, high], l0.reduce_min_max, (input, input), dims)


def _with_positions(input: Tensor, dims: Dims) -> tuple[Tensor, Tensor]:
    """The elements, and their indices in C order within these dims."""
    shape = input.shape
    strides = [
        math.prod([shape[later] for later in dims if later > dim]) if dim in dims else 0
        for dim in range(len(shape))
    ]
    return input, position(shape, tuple(strides))


def _plan_indices(extreme: l0.Extreme, with_values: str, alone: str) -> None:
    @api(with_values)
    def plan_pair(executor: Executor, values: Tensor, indices: Tensor, input: Tensor, dims: Dims) -> None:
        executor.reduce([values, indices], extreme.with_index, _with_positions(input, dims), dims)

    @api(alone)
    def plan_alone(executor: Executor, indices: Tensor, input: Tensor, dims: Dims) -> None:
        executor.reduce([indices], extreme.only_index, _with_positions(input, dims), dims)


_plan_indices(l0.smallest, "aclnnMinDim", "aclnnArgMin")
_plan_indices(l0.largest, "aclnnMaxDim", "aclnnArgMax")
