"""APIs that normalise each row by its own statistics."""

import math

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.l0 import normalization as l0
from opplugin.l0.binary import add, mul, sub
from opplugin.l0.drivers.rowwise import Rows
from opplugin.l0.expression import Expression, Node
from opplugin.l0.op_types import OpType
from opplugin.l0.unary import square
from opplugin.meta.reduction import Dims
from opplugin.meta.tensor import Tensor

_SOFTMAX, _LOG_SOFTMAX = OpType("SoftmaxV2"), OpType("LogSoftmaxV2")
_LAYER_NORM, _RMS_NORM, _GROUP_NORM = OpType("LayerNormV4"), OpType("RmsNorm"), OpType("GroupNorm")


def launch_rows(executor: Executor, op: OpType, input: Tensor, dims: Dims) -> Rows:
    """Add a row-wise launch, for the caller to give passes to."""
    rows = Rows(input, dims, executor.temporary)
    executor.launch(op, input.dtype, rows.steps)
    return rows


def log_normaliser(rows: Rows, x: Tensor) -> tuple[Tensor, Tensor]:
    """Each row's `logsumexp`, in two parts for `l0.centred`."""
    (peak,) = rows.statistics(l0.peak, x)
    return peak, rows.statistics(l0.log_sum, l0.exp_below(x, peak))[0]


@api("aclnnSoftmax")
def softmax(executor: Executor, out: Tensor, input: Tensor, dims: Dims) -> None:
    rows = launch_rows(executor, _SOFTMAX, input, dims)
    x = rows.read(input, out)
    powers = rows.keep(l0.exp_below(x, *rows.statistics(l0.peak, x)), out)
    rows.store(out, mul(powers, *rows.statistics(l0.inverse_sum, powers)))


@api("aclnnLogSoftmax")
def log_softmax(executor: Executor, out: Tensor, input: Tensor, dims: Dims) -> None:
    rows = launch_rows(executor, _LOG_SOFTMAX, input, dims)
    x = rows.read(input, out)
    rows.store(out, l0.centred(x, *log_normaliser(rows, x)))


def _inverse_length(rows: Rows) -> float:
    return 1 / rows.length if rows.length else math.nan


def standardised(rows: Rows, x: Tensor, eps: float) -> tuple[Node, Node, Tensor]:
    """The elements with mean 0 and variance 1; each row's mean; and its `rstd`."""
    share = _inverse_length(rows)
    (rough,) = rows.statistics(l0.rough_mean, x, parameters=[share])
    deviation = sub(x, rough)
    drift, rstd = rows.statistics(l0.drift_and_rstd, deviation, square(deviation), parameters=[share, eps])
    return mul(l0.centred(x, rough, drift), rstd), add(rough, drift), rstd


def affine(x: Expression, weight: Tensor | None, bias: Tensor | None) -> Expression:
    x = x if weight is None else mul(x, weight)
    return x if bias is None else add(x, bias)


@api("aclnnLayerNorm")
def layer_norm(
    executor: Executor,
    out: Tensor,
    input: Tensor,
    dims: Dims,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> None:
    rows = launch_rows(executor, _LAYER_NORM, input, dims)
    rows.store(out, affine(standardised(rows, rows.read(input, out), eps)[0], weight, bias))


@api("aclnnRmsNorm")
def rms_norm(
    executor: Executor, out: Tensor, input: Tensor, dims: Dims, weight: Tensor | None, eps: float
) -> None:
    rows = launch_rows(executor, _RMS_NORM, input, dims)
    x = rows.read(input, out)
    (factor,) = rows.statistics(l0.inverse_rms, square(x), parameters=[_inverse_length(rows), eps])
    rows.store(out, affine(mul(x, factor), weight, None))


@api("aclnnGroupNorm")
def group_norm(
    executor: Executor,
    out: Tensor,
    input: Tensor,
    groups: int,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> None:
    input, out = input.split(1, groups), out.split(1, groups)
    weight, bias = (
        each and each.split(0, groups).unsqueeze(*range(2, input.ndim - 1)) for each in (weight, bias)
    )
    rows = launch_rows(executor, _GROUP_NORM, input, tuple(range(2, input.ndim)))
    rows.store(out, affine(standardised(rows, rows.read(input, out), eps)[0], weight, bias))
