import math

import numpy as np
import torch

from tests.opinfo import Row
from tests.opinfo.normalization import along_dim, floats_only, over_last_axes

aten = torch.ops.aten


def in_float32(function):
    """The rulings that half types are rounded once, and that an empty input's dtype is checked too."""

    def reference(*args, **kwargs):
        dtype = args[0].dtype
        torch.softmax(args[0].new_ones(1), 0)
        if dtype not in (torch.half, torch.bfloat16):
            return function(*args, **kwargs)
        wide = [each.float() if getattr(each, "dtype", None) is dtype else each for each in args]
        results = function(*wide, **kwargs)
        return tuple(each.to(dtype) for each in results) if isinstance(results, tuple) else results.to(dtype)

    return reference


def gradient_and(low=-9, high=9, specials=True):
    def sample(draw):
        shape = draw.shape()
        reach = 2 if draw.dtype.is_complex else math.inf  # short of sigmoid's poles, at odd multiples of pi i
        input = draw.array(shape, None, max(low, -reach), min(high, reach), specials)
        return draw.array(shape, low=-1, high=1, specials=False), input

    return sample


def of_softmax(low, high):
    def sample(draw):
        grad, output = gradient_and(low, high, specials=False)(draw)
        return grad, output, draw.dim(grad.ndim)

    return sample


def softmax_gradient(function):
    return in_float32(lambda grad, output, dim, input_dtype=None: function(grad, output, dim, grad.dtype))


def with_hidden_rows(draw):
    input, dim, keywords = along_dim(draw)
    if draw.dtype.is_float:
        hidden = draw.numpy.random(draw.smaller(input.shape)) < 0.5
        input = draw.place(np.where(hidden, np.array(-math.inf, input.dtype), input))
    return input, dim, keywords


def safe_softmax(input, dim, dtype):
    """In float64, as PyTorch's running sum along a leading axis drifts."""
    input = input.to(dtype or input.dtype)
    return torch._safe_softmax(input.double() if input.is_floating_point() else input, dim).to(input.dtype)


def layer(draw):
    input, shape, keywords = over_last_axes("weight", "bias")(draw)
    return draw.array(input.shape, specials=False), shape, keywords.get("weight"), keywords.get("bias"), 0.5


def saved_layer(draw):
    shape = tuple(min(size, 300) for size in draw.shape(min_rank=1, nonempty=True))
    first = draw.random.randrange(len(shape))
    row, column = shape[first:], shape[:first] + (1,) * (len(shape) - first)
    grad, input, mean, rstd, weight, bias = (
        draw.array(each, low=-1, high=1, specials=False) for each in (shape, shape, column, column, row, row)
    )
    return grad, input, row, mean, rstd, weight, bias, [True, True, True]


def scores(draw):
    *batch, classes = draw.shape(1, 2, nonempty=True)
    target = draw.numpy.integers(0, classes + draw.choice(0, 0, 0, 0, 0, 1), batch)
    weight = draw.choice(None, draw.array((classes,), low=0.5, high=2, specials=False))
    return (
        draw.array((*batch, classes), high=0),
        draw.place(target),
        weight,
        draw.choice(0, 1, 2),
        draw.choice(-100, 0),
    )


def saved_scores(draw):
    input, target, weight, reduction, ignored = scores(draw)
    grad, total = draw.array(() if reduction else target.shape), draw.array((), low=1, specials=False)
    return grad, input, target, weight, reduction, ignored, total


def checked_nll_loss_backward(grad, *arguments):
    """ATen's kernel trusts the forward pass to have checked the targets."""
    aten.nll_loss_forward(*arguments[:-1])
    return aten.nll_loss_backward(grad, *arguments)


def differences(draw):
    shape, reduction = draw.shape(), draw.choice(0, 1, 2)
    return draw.array(() if reduction else shape), draw.array(shape), draw.array(shape), reduction


def looked_up(draw):
    shape, rows = draw.shape(min_rank=1), draw.choice(1, 7, 400)
    grad = draw.array(shape, low=-1, high=1)
    return grad, draw.indices(rows, shape[:-1]), rows, draw.choice(-1, 0), draw.choice(False, True)


def gelu_arguments(draw):
    return *gradient_and()(draw), {"approximate": draw.choice("none", "tanh")}


# The slopes of gelu and silu cross 0, and PyTorch's `1 - y * y` cancels.
Row("gelu_backward", gelu_arguments, aten.gelu_backward, op_db=(), scale=1)
Row("silu_backward", gradient_and(), aten.silu_backward, op_db=(), slack=2, scale=1)
Row("tanh_backward", gradient_and(-1, 1), aten.tanh_backward, op_db=(), scale=1)
Row("sigmoid_backward", gradient_and(0, 1), aten.sigmoid_backward, op_db=())
Row(
    "threshold_backward",
    lambda draw: (*gradient_and()(draw), draw.choice(0, draw.number())),
    aten.threshold_backward,
    op_db=(),
    slack=0,
)
Row(
    "safe_softmax",
    with_hidden_rows,
    floats_only(safe_softmax),
    op_db=("torch.ops.aten._safe_softmax.default",),
    slack=2,
)
# Sums of terms with both signs.
Row(
    "softmax_backward_data",
    of_softmax(0, 1),
    softmax_gradient(aten._softmax_backward_data),
    op_db=("_softmax_backward_data",),
    scale=100,
)
Row(
    "log_softmax_backward_data",
    of_softmax(-9, 0),
    softmax_gradient(aten._log_softmax_backward_data),
    op_db=(),
    scale=100,
)
Row("native_layer_norm", layer, scale=9)
Row(
    "native_layer_norm_backward",
    saved_layer,
    in_float32(aten.native_layer_norm_backward),
    op_db=(),
    scale=100,
)
Row("nll_loss_forward", scores, in_float32(aten.nll_loss_forward), op_db=())
Row("nll_loss_backward", saved_scores, in_float32(checked_nll_loss_backward), op_db=())
Row("mse_loss_backward", differences, in_float32(aten.mse_loss_backward), op_db=())
Row("embedding_dense_backward", looked_up, in_float32(aten.embedding_dense_backward), op_db=(), scale=100)
