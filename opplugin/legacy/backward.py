"""Commands of the gradients, and of the forward operators that save values for them."""

import math
from typing import Any, Literal

import numpy as np
from numpy.lib.array_utils import normalize_axis_tuple

from opplugin.legacy.attention import safe_softmax
from opplugin.legacy.commands import Array, command
from opplugin.legacy.indexing import inplace_index_add
from opplugin.legacy.loss import Reduction, nll_loss, total
from opplugin.legacy.normalization import affine, row_means, standardised
from opplugin.legacy.operators import legacy, run_command, uses_command
from opplugin.legacy.reduction import pairwise_sum
from opplugin.legacy.unary import special_function
from opplugin.meta.activation import GELU_CUBIC, GELU_LINEAR
from opplugin.meta.loss import raise_bad_target
from opplugin.meta.reduction import Dims

uses_command("gelu_backward", "GeluGrad", "approximate")
uses_command("silu_backward", "SiluGrad")
uses_command("tanh_backward", "TanhGrad")
uses_command("sigmoid_backward", "SigmoidGrad")
uses_command("threshold_backward", "ThresholdGradV2D")
uses_command("mse_loss_backward", "MseLossGrad", "factor")
uses_command("safe_softmax", "SafeSoftmax", "axes")
uses_command("softmax_backward_data", "SoftmaxGrad", "axes")
uses_command("log_softmax_backward_data", "LogSoftmaxGrad", "axis")
uses_command("nll_loss_backward", "NLLLossGrad", "reduction", "ignore_index")


def _gated_slope(gate: Array, stretch: Array) -> Any:
    """The slope of `x * sigmoid(gate)`, where `stretch` is `x` times the gate's own slope."""
    return (1 + stretch / (1 + np.exp(gate))) / (1 + np.exp(-gate))


@command("GeluGrad")
def gelu_grad(grad: Array, x: Array, *, approximate: Literal["none", "tanh"] = "none") -> Any:
    square = x * x
    if approximate == "none":
        return grad * (special_function("ndtr", x) + x * np.exp(-0.5 * square) / math.sqrt(2 * math.pi))
    return grad * _gated_slope(
        x * (GELU_LINEAR + GELU_CUBIC * square), x * (GELU_LINEAR + 3 * GELU_CUBIC * square)
    )


@command("SiluGrad")
def silu_grad(grad: Array, x: Array) -> Any:
    return grad * _gated_slope(x, x)


@command("TanhGrad")
def tanh_grad(grad: Array, y: Array) -> Any:
    return grad * ((1 - y) * (1 + y)).conj()


@command("SigmoidGrad")
def sigmoid_grad(grad: Array, y: Array) -> Any:
    return grad * ((1 - y) * y).conj()


@command("ThresholdGradV2D")
def threshold_grad(grad: Array, x: Array, threshold: Array) -> Any:
    return np.where(x <= threshold, 0, grad)


@command("MseLossGrad")
def mse_loss_grad(grad: Array, x: Array, target: Array, *, factor: float = 2.0) -> Any:
    return factor * (x - target) * grad


@command("SafeSoftmax")
def safe_softmax_command(x: Array, *, axes: Dims = (-1,), out: Array) -> Any:
    return safe_softmax(x, normalize_axis_tuple(axes, x.ndim), out)[0]


@command("SoftmaxGrad")
def softmax_grad(grad: Array, y: Array, *, axes: Dims = (-1,)) -> Any:
    return (grad - pairwise_sum(grad * y, normalize_axis_tuple(axes, y.ndim))) * y


@command("LogSoftmaxGrad")
def log_softmax_grad(grad: Array, log_p: Array, *, axis: Dims = (-1,)) -> Any:
    return grad - np.exp(log_p) * pairwise_sum(grad, normalize_axis_tuple(axis, grad.ndim))


@command("LayerNormV3", outputs=3)
def layer_norm_v3(
    x: Array,
    weight: Array | None = None,
    bias: Array | None = None,
    *,
    begin_norm_axis: int,
    epsilon: float = 1e-5,
) -> Any:
    standard, mean, rstd = standardised(x, begin_norm_axis, epsilon, None)
    return affine(standard, weight, bias), mean if x.size else np.zeros_like(mean), rstd


@legacy("native_layer_norm")
def native_layer_norm(
    out: Array, mean: Array, rstd: Array, input: Array, dims: Dims, *arguments: Any
) -> None:
    weight, bias, eps = arguments
    run_command("LayerNormV3", (out, mean, rstd), input, weight, bias, begin_norm_axis=dims[0], epsilon=eps)


@command("LayerNormXBackprop")
def layer_norm_x_backprop(
    grad: Array, standard: Array, rstd: Array, weight: Array | None, *, axes: Dims
) -> Any:
    scaled = grad if weight is None else grad * weight
    return (scaled - row_means(scaled, axes) - standard * row_means(scaled * standard, axes)) * rstd


@command("LayerNormBetaGammaBackprop")
def layer_norm_parameter_backprop(grad: Array, factor: Array | None = None, *, begin_norm_axis: int) -> Any:
    leading = tuple(range(grad.ndim)[:begin_norm_axis])
    return pairwise_sum(grad if factor is None else grad * factor, leading).squeeze(leading)


@legacy("native_layer_norm_backward")
def layer_norm_backward(
    grad_input: Array,
    grad_weight: Array,
    grad_bias: Array,
    grad: Array,
    input: Array,
    dims: Dims,
    mean: Array,
    rstd: Array,
    weight: Array | None,
) -> None:
    mean, rstd = (each.reshape(input.shape[: dims[0]] + (1,) * len(dims)) for each in (mean, rstd))
    standard = (input - mean) * rstd
    if grad_input.size:
        run_command("LayerNormXBackprop", grad_input, grad, standard, rstd, weight, axes=dims)
    for out, factor in (grad_weight, standard), (grad_bias, None):
        if out.size:
            run_command("LayerNormBetaGammaBackprop", out, grad, factor, begin_norm_axis=dims[0])


def _counted(target: Array, ignore_index: int) -> tuple[Array, Array]:
    """The samples that are not ignored, and their classes."""
    samples = np.flatnonzero(target != ignore_index)
    return samples, target.reshape(-1)[samples]


@legacy("nll_loss_forward")
def nll_loss_forward(
    out: Array,
    total_weight: Array,
    input: Array,
    target: Array,
    weight: Array | None,
    reduction: str,
    ignore_index: int,
) -> None:
    nll_loss(out, input, target, weight, reduction, ignore_index)
    _, classes = _counted(target, ignore_index)
    shares = len(classes) if weight is None else total(weight[classes].astype(np.longdouble))
    total_weight[...] = 0 if out.ndim else shares


@command("NLLLossGrad")
def nll_loss_grad(
    grad: Array,
    total_weight: Array,
    x: Array,
    target: Array,
    weight: Array | None = None,
    *,
    reduction: Reduction = "mean",
    ignore_index: int = -100,
    out: Array,
) -> Any:
    samples, classes = _counted(target, ignore_index)
    if ((classes < 0) | (classes >= x.shape[-1])).any():
        raise_bad_target(target, x.shape[-1], ignore_index)
    pulls = -np.broadcast_to(grad / total_weight if reduction == "mean" else grad, target.size)[samples]
    out[...] = 0
    np.atleast_2d(out)[samples, classes] = pulls if weight is None else pulls * weight[classes]
    return out


@command("EmbeddingDenseGrad")
def embedding_dense_grad(
    grad: Array, indices: Array, *, num_weights: int, padding_idx: int = -1, scale_grad_by_freq: bool = False
) -> Any:
    index, rows = indices.reshape(-1), grad.reshape(indices.size, grad.shape[-1])
    if scale_grad_by_freq:
        _, kinds, counts = np.unique(index, return_inverse=True, return_counts=True)
        rows = rows / counts[kinds, None].astype(rows.dtype)
    table = np.zeros((num_weights, grad.shape[-1]), grad.dtype)
    table = inplace_index_add(table, index, rows, axis=0, out=table)
    if padding_idx >= 0:
        table[padding_idx] = 0
    return table


@legacy("embedding_dense_backward")
def embedding_dense_backward(
    out: Array, grad: Array, indices: Array, padding: int, by_frequency: bool
) -> None:
    attributes = {"num_weights": len(out), "padding_idx": padding, "scale_grad_by_freq": by_frequency}
    run_command("EmbeddingDenseGrad", out, grad, indices, **attributes)
