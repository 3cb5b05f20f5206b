"""Operators that normalise each row, with `torch.nn.functional`'s signatures."""

from __future__ import annotations

from collections.abc import Hashable, Sequence
from typing import Any

from opplugin.meta import normalization as meta
from opplugin.ops.declare import Array, operator

__all__ = ["group_norm", "layer_norm", "log_softmax", "rms_norm", "softmax"]


@operator(meta.softmax, "aclnnSoftmax")
def softmax(input: Array, dim: Hashable = None, dtype: Any = None, *, out: Array | None = None) -> Array:
    """`exp(x) / sum(exp(x))` along `dim`, without overflow. The input is first converted to `dtype`."""


@operator(meta.softmax, "aclnnLogSoftmax")
def log_softmax(input: Array, dim: Hashable = None, dtype: Any = None, *, out: Array | None = None) -> Array:
    """`log(softmax(x))` along `dim`, finite even where `softmax` underflows to 0."""


@operator(meta.layer_norm, "aclnnLayerNorm")
def layer_norm(
    input: Array,
    normalized_shape: Sequence[int] | int,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    out: Array | None = None,
) -> Array:
    """`(x - mean) / sqrt(var + eps) * weight + bias`, over the last axes, whose shape is given."""


@operator(meta.rms_norm, "aclnnRmsNorm")
def rms_norm(
    input: Array,
    normalized_shape: Sequence[int] | int,
    weight: Array | None = None,
    eps: float | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """`x / sqrt(mean(x**2) + eps) * weight`, over the last axes, whose shape is given.

    `eps` defaults to the machine epsilon of the type that the arithmetic runs in.
    """


@operator(meta.group_norm, "aclnnGroupNorm")
def group_norm(
    input: Array,
    num_groups: int,
    weight: Array | None = None,
    bias: Array | None = None,
    eps: float = 1e-5,
    *,
    out: Array | None = None,
) -> Array:
    """`layer_norm` over each sample's groups of channels (axis 1), with a weight and bias per channel."""
