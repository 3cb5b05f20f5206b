"""APIs of the gradients, and of the forward operators that save values for them."""

import functools

from opplugin.aclnn import attention, loss
from opplugin.aclnn.apis import api, plan_pointwise
from opplugin.aclnn.executor import Executor
from opplugin.aclnn.indexing import Places, followed_by, index_bounds, launch_scatter
from opplugin.aclnn.normalization import affine, launch_rows, standardised
from opplugin.dtypes import INT64
from opplugin.l0 import backward as l0
from opplugin.l0.binary import add, mul, sub
from opplugin.l0.expression import Expression, converted
from opplugin.l0.indexing import gather, second
from opplugin.l0.op_types import OpType
from opplugin.l0.reduction import reduce_sum
from opplugin.l0.unary import neg
from opplugin.meta.reduction import Dims
from opplugin.meta.tensor import Tensor, empty

_SOFTMAX_GRAD, _LAYER_NORM = OpType("SoftmaxGrad"), OpType("LayerNormV4")
_NLL_LOSS_GRAD, _EMBEDDING_GRAD = OpType("NLLLossGrad"), OpType("EmbeddingDenseGradV2")
_PARAMETER_GRADS = "LayerNormBetaGammaBackpropV2"

plan_pointwise(l0.tanh_grad, "aclnnTanhBackward")
plan_pointwise(l0.sigmoid_grad, "aclnnSigmoidBackward")
plan_pointwise(l0.silu_grad, "aclnnSiluBackward")
plan_pointwise(l0.threshold_grad, "aclnnThresholdBackward")
plan_pointwise(l0.mse_loss_grad, "aclnnMseLossBackward")


@api("aclnnGeluBackward", "aclnnGeluBackwardV2")
def gelu_backward(executor: Executor, out: Tensor, grad: Tensor, input: Tensor, approximate: str) -> None:
    executor.store(out, (l0.gelu_tanh_grad if approximate == "tanh" else l0.gelu_grad)(grad, input))


@api("safe_softmax")
def safe_softmax(executor: Executor, out: Tensor, input: Tensor, dims: Dims) -> None:
    rows = launch_rows(executor, attention.SOFTMAX, input, dims)
    attention.safe_softmax(rows, out, rows.read(input, out))


@api("aclnnSoftmaxBackward")
def softmax_backward(executor: Executor, out: Tensor, grad: Tensor, output: Tensor, dims: Dims) -> None:
    rows = launch_rows(executor, _SOFTMAX_GRAD, output, dims)
    grad, output = rows.read(grad), rows.read(output)
    rows.store(out, mul(sub(grad, *rows.statistics(reduce_sum, mul(grad, output))), output))


@api("aclnnLogSoftmaxBackward")
def log_softmax_backward(executor: Executor, out: Tensor, grad: Tensor, output: Tensor, dims: Dims) -> None:
    rows = launch_rows(executor, l0.log_softmax_grad, output, dims)
    grad = rows.read(grad)
    rows.store(out, l0.log_softmax_grad(grad, rows.read(output), *rows.statistics(reduce_sum, grad)))


@api("native_layer_norm")
def native_layer_norm(
    executor: Executor,
    out: Tensor,
    mean: Tensor,
    rstd: Tensor,
    input: Tensor,
    dims: Dims,
    weight: Tensor | None,
    bias: Tensor | None,
    eps: float,
) -> None:
    rows = launch_rows(executor, _LAYER_NORM, input, dims)
    standard, row_mean, row_rstd = standardised(rows, rows.read(input, out), eps)
    rows.store(out, affine(standard, weight, bias))
    rows.store(mean, row_mean if rows.length else executor.constant(0.0, mean.dtype))
    rows.store(rstd, row_rstd)


@api("aclnnLayerNormBackward")
def layer_norm_backward(
    executor: Executor,
    grad_input: Tensor,
    grad_weight: Tensor,
    grad_bias: Tensor,
    grad: Tensor,
    input: Tensor,
    dims: Dims,
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
) -> None:
    mean, rstd = (followed_by(each, input.ndim - each.ndim) for each in (mean, rstd))
    if grad_input.size:
        rows = launch_rows(executor, l0.layer_norm_grad, input, dims)
        scaled, standard = affine(rows.read(grad), weight, None), mul(sub(rows.read(input), mean), rstd)
        means = rows.statistics(
            l0.two_scaled_sums, scaled, mul(scaled, standard), parameters=[1 / rows.length]
        )
        rows.store(grad_input, l0.layer_norm_grad(scaled, standard, *means, rstd))
    terms = mul(grad, mul(sub(input, mean), rstd)), grad
    over_rows = functools.partial(executor.reduce, dims=range(dims[0]), name=_PARAMETER_GRADS)
    if grad_weight.size and grad_bias.size:
        over_rows((grad_weight, grad_bias), l0.two_scaled_sums, terms, parameters=[1.0])
    elif grad_weight.size:
        over_rows((grad_weight,), reduce_sum, terms[:1])
    elif grad_bias.size:
        over_rows((grad_bias,), reduce_sum, terms[1:])


@api("nll_loss_forward")
def nll_loss_forward(
    executor: Executor,
    out: Tensor,
    total_weight: Tensor,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: str,
    ignore_index: int,
) -> None:
    loss.nll_loss(executor, out, input, target, weight, reduction, ignore_index)
    if out.shape:
        executor.store(total_weight, executor.constant(0.0, out.dtype), name="Fill")
    else:
        shares = loss.Targets(executor, input, target, weight, ignore_index).shares
        executor.reduce((total_weight,), reduce_sum, (shares,))


@api("aclnnNLLLossBackward")
def nll_loss_backward(
    executor: Executor,
    out: Tensor,
    grad: Tensor,
    total_weight: Tensor,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: str,
    ignore_index: int,
) -> None:
    targets = loss.Targets(executor, input, target, weight, ignore_index)
    grad = followed_by(grad, input.ndim - grad.ndim)
    pull = neg(l0.share(grad, total_weight) if reduction == "mean" else grad)
    values = targets.counted(mul(pull, targets.shares))
    samples = range(out.ndim - 1)  # an ignored one writes its 0 to class 0
    places = Places(
        (*out.shape[:-1], min(out.shape[-1], 1)), [*samples, None], {len(samples): targets.chosen}
    )
    launch_scatter(
        executor, _NLL_LOSS_GRAD, out, executor.constant(0), places, values, second, [targets.check]
    )


@api("aclnnEmbeddingDenseBackward")
def embedding_dense_backward(
    executor: Executor, out: Tensor, grad: Tensor, indices: Tensor, padding: int, by_frequency: bool
) -> None:
    zero, index = executor.constant(0.0, out.dtype), followed_by(indices, 1)
    cleared = second(zero, zero).unless(*index_bounds(executor, indices, out.shape[0]))
    executor.store(out, cleared, name="ZerosLike")

    def accumulate(totals: Tensor, values: Expression) -> Places:
        places = Places((*indices.shape, totals.shape[1]), [*[None] * indices.ndim, 1], {0: index})
        launch_scatter(executor, _EMBEDDING_GRAD, totals, totals, places, values, add, ())
        return places

    terms: Expression = grad
    if by_frequency:
        counts = executor.temporary(empty((out.shape[0], 1), INT64))
        executor.store(counts, executor.constant(0), name="ZerosLike")
        counted = gather(
            *accumulate(counts, executor.constant(1)).within(executor, counts), executor.constant(1)
        )
        terms = l0.share(grad, converted(counted, out.dtype.compute))
    accumulate(out, terms)
    if padding >= 0:
        executor.store(out.narrow(0, padding, 1), zero, name="ZerosLike")
