import numpy as np
import torch
from torch.nn import functional

from opplugin.testing.draw import WIDE_UNSIGNED
from tests.opinfo import Row


def input_and_target(draw):
    shape = draw.shape()
    return (
        draw.array(shape),
        draw.operand(shape, numbers=False),
        {"reduction": draw.choice("none", "mean", "sum")},
    )


def weighted(draw):
    input, target, keywords = input_and_target(draw)
    return (
        input,
        target,
        {**keywords, "weight": draw.array(input.shape, draw.dtype.real, 0.5, 2, specials=False)},
    )


def same_dtypes_with_weight(loss):
    """The ruling that a loss takes and refuses the same dtypes with `weight` as without it."""

    def reference(*args, weight, **kwargs):
        dtype = loss(*args, **kwargs).dtype
        args = [each.to(dtype) if each.dtype == torch.bool else each for each in args]
        return loss(*args, weight=weight, **kwargs)

    return reference


def deprecated(args, kwargs):
    return "size_average" in kwargs or "reduce" in kwargs


Row("mse_loss", input_and_target, leaves_out=deprecated)
Row("mse_loss", weighted, same_dtypes_with_weight(functional.mse_loss), variant="weighted", op_db=())


def with_keywords(sample, name, *choices):
    def extended(draw):
        *args, keywords = sample(draw)
        return *args, {**keywords, name: draw.choice(*choices)}

    return extended


def without_wrapping(sample):
    """uint16 and up are judged by int64's values, whose differences do not wrap."""

    def ordered(draw):
        input, target, keywords = sample(draw)
        if draw.dtype in WIDE_UNSIGNED:
            input, target = draw.place(input % 9 + 9), draw.place(target % 9)
        return input, target, keywords

    return ordered


def _factor(draw, shape):
    return draw.array(shape, low=0.5, high=2, specials=False)


def logits_and_probabilities(draw):
    shape = draw.shape()
    factors = {
        name: _factor(draw, draw.smaller(shape)) for name in ("weight", "pos_weight") if draw.choice(0, 1)
    }
    target = draw.array(shape, low=0, high=1, specials=False)
    return draw.array(shape), target, {**factors, "reduction": draw.choice("none", "mean", "sum")}


def _scores(draw, high):
    """Scores, how many classes they have, and the keywords that every loss over classes takes."""
    shape = draw.shape(min_rank=1)
    classes = shape[len(shape) > 1]
    weight = {"weight": _factor(draw, (classes,))} if draw.choice(0, 1) else {}
    return draw.array(shape, high=high), classes, {**weight, "reduction": draw.choice("none", "mean", "sum")}


def with_classes(draw):
    input, classes, keywords = _scores(draw, high=0)
    shape, ignored = input.shape[:1] + input.shape[2:] if input.ndim > 1 else (), draw.choice(-100, 0, 2)
    target = draw.numpy.integers(0, max(classes, 1) + draw.choice(0, 0, 0, 0, 0, 1), shape)
    target = np.where(draw.numpy.random(shape) < draw.choice(0, 0.3), ignored, target)
    return input, draw.place(target), {**keywords, "ignore_index": ignored}


def checking_empty_rows(loss):
    """The ruling that with no classes, a target is still either ignored or out of range."""

    def reference(input, target, weight=None, **kwargs):
        dim = int(input.ndim > 1)
        if input.shape[dim] == 0 and target.shape != input.shape:
            counted = target != kwargs.get("ignore_index", -100)
            input = input.new_zeros(*input.shape[:dim], 1, *input.shape[dim + 1 :])
            target, weight = target.masked_fill(counted, 1), None
        return loss(input, target, weight, **kwargs)

    return reference


def with_probabilities(draw):
    input, _, keywords = _scores(draw, high=9)
    return input, draw.array(input.shape, low=0, high=1, specials=False), keywords


Row("l1_loss", without_wrapping(input_and_target), leaves_out=deprecated)
Row(
    "l1_loss",
    without_wrapping(weighted),
    same_dtypes_with_weight(functional.l1_loss),
    variant="weighted",
    op_db=(),
)
Row("smooth_l1_loss", with_keywords(input_and_target, "beta", 1.0, 0.25, 4), leaves_out=deprecated)
Row("huber_loss", with_keywords(input_and_target, "delta", 1.0, 0.25, 4))
Row("huber_loss", weighted, variant="weighted", op_db=())
# `(1 - target) * x` and the logarithm cancel where x is very negative.
Row("binary_cross_entropy_with_logits", logits_and_probabilities, leaves_out=deprecated, scale=9)
# PyTorch's samples for nll_loss have both signs.
Row("nll_loss", with_classes, checking_empty_rows(functional.nll_loss), leaves_out=deprecated, scale=1)
Row(
    "cross_entropy",
    with_keywords(with_classes, "label_smoothing", 0.0, 0.0, 0.25),
    checking_empty_rows(functional.cross_entropy),
    leaves_out=deprecated,
    scale=1,
)
Row(
    "cross_entropy",
    with_keywords(with_probabilities, "label_smoothing", 0.0, 0.25),
    variant="probabilities",
    op_db=(),
    scale=1,
)
