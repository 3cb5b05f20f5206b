"""Commands of the losses."""

from typing import Any, Literal

import numpy as np

from opplugin.legacy.commands import Array, command
from opplugin.legacy.normalization import log_softmax_v2
from opplugin.legacy.operators import legacy, run_command
from opplugin.legacy.reduction import pairwise_sum
from opplugin.meta.loss import class_dim, raise_bad_target

Reduction = Literal["none", "mean", "sum"]


def total(terms: Any) -> Any:
    """NumPy sums pairwise only along one contiguous run."""
    return np.ravel(terms, "K").sum()


def _weighted(losses: Any, weight: Array | None) -> Any:
    return losses if weight is None else losses * weight


def reduce_loss(losses: Any, reduction: Reduction, weight: Array | None = None) -> Any:
    terms = _weighted(losses, weight)
    if reduction == "none":
        return terms
    if reduction == "sum":
        return total(terms)
    return total(terms) / (np.size(terms) if weight is None else total(weight))


@command("MseLoss")
def mse_loss_command(
    x: Array, target: Array, weight: Array | None = None, *, reduction: Reduction = "mean"
) -> Any:
    difference = x - target
    difference *= difference
    return reduce_loss(difference, reduction, weight)


@legacy("mse_loss")
def mse_loss(out: Array, input: Array, target: Array, reduction: str, weight: Array | None) -> None:
    run_command("MseLoss", out, input, target, weight, reduction=reduction)


@command("LpLoss")
def lp_loss(
    x: Array, target: Array, weight: Array | None = None, *, reduction: Reduction = "mean", p: Literal[1] = 1
) -> Any:
    return reduce_loss(np.abs(x - target), reduction, weight)


@legacy("l1_loss")
def l1_loss(out: Array, input: Array, target: Array, reduction: str, weight: Array | None) -> None:
    run_command("LpLoss", out, input, target, weight, reduction=reduction, p=1)


@command("SmoothL1LossV2")
def smooth_l1_loss_v2(x: Array, target: Array, *, sigma: float = 1.0, reduction: Reduction = "mean") -> Any:
    gap = np.abs(x - target)
    return reduce_loss(np.where(gap < sigma, 0.5 * gap * gap / sigma, gap - 0.5 * sigma), reduction)


@legacy("smooth_l1_loss")
def smooth_l1_loss(out: Array, input: Array, target: Array, reduction: str, beta: float) -> None:
    run_command("SmoothL1LossV2", out, input, target, sigma=beta, reduction=reduction)


@command("HuberLoss")
def huber_loss_command(
    x: Array, target: Array, weight: Array | None = None, *, delta: float = 1.0, reduction: Reduction = "mean"
) -> Any:
    gap = np.abs(x - target)
    capped = np.minimum(gap, delta)
    return reduce_loss(_weighted(capped * (gap - 0.5 * capped), weight), reduction)


@legacy("huber_loss")
def huber_loss(
    out: Array, input: Array, target: Array, reduction: str, delta: float, weight: Array | None
) -> None:
    run_command("HuberLoss", out, input, target, weight, delta=delta, reduction=reduction)


@command("SigmoidCrossEntropyWithLogitsV2")
def sigmoid_cross_entropy(
    x: Array,
    target: Array,
    weight: Array | None = None,
    pos_weight: Array | None = None,
    *,
    reduction: Reduction = "mean",
) -> Any:
    surprise = np.log1p(np.exp(-np.abs(x))) - np.minimum(x, 0)
    if pos_weight is not None:
        surprise *= 1 + (pos_weight - 1) * target
    return reduce_loss(_weighted((1 - target) * x + surprise, weight), reduction)


@legacy("binary_cross_entropy_with_logits")
def binary_cross_entropy_with_logits(
    out: Array, input: Array, target: Array, reduction: str, weight: Array | None, pos_weight: Array | None
) -> None:
    run_command(
        "SigmoidCrossEntropyWithLogitsV2", out, input, target, weight, pos_weight, reduction=reduction
    )


def _over_classes(terms: Array, weight: Array | None) -> Any:
    dim = class_dim(terms.ndim)
    along = None if weight is None else weight.reshape(weight.shape + (1,) * (terms.ndim - dim - 1))
    return pairwise_sum(_weighted(terms, along), (dim,)).squeeze(dim)


def _class_loss(
    log_p: Array, target: Array, weight: Array | None, reduction: Reduction, ignored: int, smoothing: float
) -> Any:
    dim = class_dim(log_p.ndim)
    classes, target = log_p.shape[dim], target.reshape(log_p.shape[:dim] + log_p.shape[dim + 1 :])
    counts = target != ignored
    if (counts & ((target < 0) | (target >= classes))).any():
        raise_bad_target(target, classes, ignored)
    losses = shares = np.asarray(counts, log_p.dtype)
    if classes:
        chosen = target * counts
        shares = shares if weight is None else np.where(counts, weight[chosen], 0)
        losses = -np.take_along_axis(log_p, np.expand_dims(chosen, dim), dim).squeeze(dim) * shares
        if smoothing:
            losses = (1 - smoothing) * losses - smoothing / classes * _over_classes(log_p, weight)
    losses = np.where(counts, losses, 0)
    return total(losses) / total(shares) if reduction == "mean" else reduce_loss(losses, reduction)


@command("NLLLoss")
def nll_loss_command(
    x: Array,
    target: Array,
    weight: Array | None = None,
    *,
    reduction: Reduction = "mean",
    ignore_index: int = -100,
) -> Any:
    return _class_loss(x, target, weight, reduction, ignore_index, 0)


@legacy("nll_loss")
def nll_loss(
    out: Array, input: Array, target: Array, weight: Array | None, reduction: str, ignore_index: int
) -> None:
    run_command("NLLLoss", out, input, target, weight, reduction=reduction, ignore_index=ignore_index)


@command("CrossEntropyLoss")
def cross_entropy_loss(
    x: Array,
    target: Array,
    weight: Array | None = None,
    *,
    reduction: Reduction = "mean",
    ignore_index: int = -100,
    label_smoothing: float = 0.0,
) -> Any:
    dim = class_dim(x.ndim)
    log_p = log_softmax_v2(x, axes=(dim,))
    if target.dtype.kind != "f":
        return _class_loss(log_p, target, weight, reduction, ignore_index, label_smoothing)
    if not x.shape[dim] and reduction == "mean":
        return x.dtype.type(np.nan)
    if label_smoothing:
        target = (1 - label_smoothing) * target + label_smoothing / (x.shape[dim] or 1)
    log_p *= target
    return reduce_loss(-_over_classes(log_p, weight), reduction)


@legacy("cross_entropy")
def cross_entropy(
    out: Array,
    input: Array,
    target: Array,
    weight: Array | None,
    reduction: str,
    ignore_index: int,
    smoothing: float,
) -> None:
    attributes = {"reduction": reduction, "ignore_index": ignore_index, "label_smoothing": smoothing}
    run_command("CrossEntropyLoss", out, input, target, weight, **attributes)
