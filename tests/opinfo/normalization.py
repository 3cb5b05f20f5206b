import torch
from torch.nn import functional

from tests.opinfo import Row


def along_dim(draw):
    shape = draw.shape()
    keywords = {"dtype": draw.choice(torch.float32, torch.float64)} if draw.random.random() < 0.15 else {}
    return draw.array(shape), draw.dim(len(shape)), keywords


def floats_only(function):
    """The ruling that an empty input is refused for its dtype like any other."""

    def reference(input, dim, dtype=None):
        function(input.new_ones(1), 0, dtype=dtype)
        return function(input, dim, dtype=dtype)

    return reference


def _parameters(draw, shape, *names):
    dtype = draw.choice(draw.dtype, draw.dtype, draw.dtype.compute)
    return {name: draw.array(shape, dtype, -2, 2, specials=False) for name in names if draw.choice(0, 1, 1)}


def over_last_axes(*names):
    def sample(draw):
        shape = draw.shape(min_rank=1)
        last = shape[draw.random.randrange(len(shape)) :]
        low = 1 if draw.dtype.is_complex else -9  # complex squares from all quadrants would cancel
        return (
            draw.array(shape, low=low),
            last,
            {**_parameters(draw, last, *names), **draw.choice({}, {"eps": 0.5})},
        )

    return sample


def in_groups(draw):
    shape = draw.shape(min_rank=2)
    groups = draw.choice(*[count for count in range(1, 40) if shape[1] % count == 0])
    return draw.array(shape), groups, {**_parameters(draw, shape[1:2], "weight", "bias"), "eps": 0.01}


# `x - max` is rounded, and `exp` magnifies that by the size of the difference.
Row("softmax", along_dim, floats_only(functional.softmax), slack=2)
Row("log_softmax", along_dim, floats_only(functional.log_softmax), scale=1)
Row("layer_norm", over_last_axes("weight", "bias"), scale=4)
Row("rms_norm", over_last_axes("weight"))
Row("group_norm", in_groups, scale=4)
