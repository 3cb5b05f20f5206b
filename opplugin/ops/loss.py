"""Losses, with `torch.nn.functional`'s signatures."""

from __future__ import annotations

from opplugin.meta import loss as meta
from opplugin.ops.declare import Array, operator

__all__ = [
    "binary_cross_entropy_with_logits",
    "cross_entropy",
    "huber_loss",
    "l1_loss",
    "mse_loss",
    "nll_loss",
    "smooth_l1_loss",
]


@operator(meta.mse_loss, "aclnnMseLoss")
def mse_loss(
    input: Array,
    target: Array,
    reduction: str = "mean",
    weight: Array | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """The squared error: of each element (`reduction="none"`), its `"sum"` or its `"mean"`."""


@operator(meta.l1_loss, "aclnnL1Loss")
def l1_loss(
    input: Array,
    target: Array,
    reduction: str = "mean",
    weight: Array | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """The absolute error. A weighted mean divides by the sum of the weights."""


@operator(meta.smooth_l1_loss, "aclnnSmoothL1Loss")
def smooth_l1_loss(
    input: Array, target: Array, reduction: str = "mean", beta: float = 1.0, *, out: Array | None = None
) -> Array:
    """`0.5 * error**2 / beta` for errors below `beta`, and `abs(error) - 0.5 * beta` for the rest."""


@operator(meta.huber_loss, "aclnnHuberLoss")
def huber_loss(
    input: Array,
    target: Array,
    reduction: str = "mean",
    delta: float = 1.0,
    weight: Array | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """`delta * smooth_l1_loss(beta=delta)`. A weighted mean divides by the number of elements."""


@operator(meta.nll_loss, "aclnnNLLLoss")
def nll_loss(
    input: Array,
    target: Array,
    weight: Array | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    *,
    out: Array | None = None,
) -> Array:
    """Minus the log-probability that `input` gives each target's class. Classes lie along axis 1.

    The mean divides by the summed `weight` of the targets other than `ignore_index`. Any other target
    that is no class raises `IndexError`.
    """


@operator(meta.cross_entropy, "aclnnCrossEntropyLoss")
def cross_entropy(
    input: Array,
    target: Array,
    weight: Array | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    label_smoothing: float = 0.0,
    *,
    out: Array | None = None,
) -> Array:
    """`nll_loss(log_softmax(input))`. A target of the input's shape holds each class's probability.

    `label_smoothing` is the share of each target that is spread evenly over the classes.
    """


@operator(meta.binary_cross_entropy_with_logits, "aclnnBinaryCrossEntropyWithLogits")
def binary_cross_entropy_with_logits(
    input: Array,
    target: Array,
    weight: Array | None = None,
    reduction: str = "mean",
    pos_weight: Array | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """The cross entropy of `sigmoid(input)` and `target`. `pos_weight` scales the positive class's term."""
