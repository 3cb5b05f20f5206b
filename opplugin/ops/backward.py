"""Gradients, and the forward operators that save values for them, with ATen's names and arguments.

A `reduction` is ATen's number (0 for "none", 1 for "mean", 2 for "sum"), or the word.
"""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any, NamedTuple

from opplugin.meta import backward as meta
from opplugin.meta.normalization import softmax
from opplugin.meta.schema import Borrowed
from opplugin.ops.declare import Array, Operand, operator, public

__all__ = [
    "embedding_dense_backward",
    "gelu_backward",
    "log_softmax_backward_data",
    "mse_loss_backward",
    "native_layer_norm",
    "native_layer_norm_backward",
    "nll_loss_backward",
    "nll_loss_forward",
    "safe_softmax",
    "sigmoid_backward",
    "silu_backward",
    "softmax_backward_data",
    "tanh_backward",
    "threshold_backward",
]


class Normalized(NamedTuple):
    output: Array
    mean: Array
    rstd: Array


class LossAndWeight(NamedTuple):
    output: Array
    total_weight: Array


@operator(meta.gelu_backward, meta.GELU_BACKWARD_APIS)
def gelu_backward(
    grad_output: Array, input: Array, *, approximate: str = "none", out: Array | None = None
) -> Array:
    """The gradient of `gelu`."""


@operator(meta.of_activation, "aclnnTanhBackward")
def tanh_backward(grad_output: Array, output: Array, *, out: Array | None = None) -> Array:
    """The gradient of `tanh`, from its output."""


@operator(meta.of_activation, "aclnnSigmoidBackward")
def sigmoid_backward(grad_output: Array, output: Array, *, out: Array | None = None) -> Array:
    """The gradient of `sigmoid`, from its output."""


@operator(meta.of_activation, "aclnnSiluBackward")
def silu_backward(grad_output: Array, input: Array, *, out: Array | None = None) -> Array:
    """The gradient of `silu`."""


@operator(meta.threshold_backward, "aclnnThresholdBackward")
def threshold_backward(
    grad_output: Array, input: Array, threshold: Operand, *, out: Array | None = None
) -> Array:
    """0 where `input <= threshold`, else `grad_output`. With a threshold of 0, the gradient of `relu`."""


@operator(softmax, Borrowed("aclnnSoftmax"))
def safe_softmax(input: Array, dim: Hashable, dtype: Any = None, *, out: Array | None = None) -> Array:
    """`softmax`, but a row that is all `-inf` gives zeros instead of NaN."""


@operator(meta.softmax_backward, "aclnnSoftmaxBackward")
def softmax_backward_data(
    grad_output: Array, output: Array, dim: Hashable, input_dtype: Any = None, *, out: Array | None = None
) -> Array:
    """The gradient of `softmax`, from its output. A float32 one is rounded if `input_dtype` is float16."""


@operator(meta.softmax_backward, "aclnnLogSoftmaxBackward")
def log_softmax_backward_data(
    grad_output: Array, output: Array, dim: Hashable, input_dtype: Any = None, *, out: Array | None = None
) -> Array:
    """As `softmax_backward_data`, for `log_softmax`."""


@operator(meta.native_layer_norm, Borrowed("aclnnLayerNorm"), returns=Normalized)
def native_layer_norm(
    input: Array, normalized_shape: Sequence[int], weight: Array | None, bias: Array | None, eps: float
) -> Normalized:
    """`layer_norm`, with each row's mean and `1 / sqrt(var + eps)`, which keep the input's rank."""


@operator(meta.layer_norm_backward, "aclnnLayerNormBackward", name="native_layer_norm_backward")
def _native_layer_norm_backward(
    grad_out: Array,
    input: Array,
    normalized_shape: Sequence[int],
    mean: Array,
    rstd: Array,
    weight: Array | None,
    bias: Array | None,
    output_mask: Sequence[bool],
) -> tuple[Array, Array, Array]:
    """A gradient that is not wanted is an empty array."""


@public
def native_layer_norm_backward(
    grad_out: Array,
    input: Array,
    normalized_shape: Sequence[int],
    mean: Array,
    rstd: Array,
    weight: Array | None,
    bias: Array | None,
    output_mask: Sequence[bool],
) -> tuple[Array | None, ...]:
    """The gradients of `layer_norm`'s input, weight and bias; None for each whose `output_mask` is false."""
    grads = _native_layer_norm_backward(
        grad_out, input, normalized_shape, mean, rstd, weight, bias, output_mask
    )
    return tuple([grad if is_wanted else None for grad, is_wanted in zip(grads, output_mask, strict=True)])


@operator(meta.nll_loss_forward, Borrowed("aclnnNLLLoss"), returns=LossAndWeight)
def nll_loss_forward(
    input: Array, target: Array, weight: Array | None, reduction: int | str, ignore_index: int
) -> LossAndWeight:
    """`nll_loss` of one sample or a batch, and what its mean divides by (0 for an unreduced batch)."""


@operator(meta.nll_loss_backward, "aclnnNLLLossBackward")
def nll_loss_backward(
    grad_output: Array,
    input: Array,
    target: Array,
    weight: Array | None,
    reduction: int | str,
    ignore_index: int,
    total_weight: Array,
    *,
    out: Array | None = None,
) -> Array:
    """The gradient of `nll_loss_forward`."""


@operator(meta.mse_loss_backward, "aclnnMseLossBackward")
def mse_loss_backward(
    grad_output: Array, input: Array, target: Array, reduction: int | str, *, out: Array | None = None
) -> Array:
    """The gradient of `mse_loss` by its input."""


@operator(meta.embedding_dense_backward, "aclnnEmbeddingDenseBackward")
def embedding_dense_backward(
    grad_output: Array,
    indices: Array,
    num_weights: int,
    padding_idx: int,
    scale_grad_by_freq: bool,
    *,
    out: Array | None = None,
) -> Array:
    """The gradient of `embedding`'s table. Row `padding_idx` stays 0; pass -1 for no such row."""
