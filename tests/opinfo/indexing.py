import torch

from opplugin.dtypes import BOOL
from tests.opinfo import Row


def selection(draw):
    shape = draw.shape()
    dim = draw.dim(len(shape))
    index_shape = draw.choice((), (0,), (1,), (6,), (41,)) if shape else draw.choice((), (1,))
    return draw.array(shape), dim, draw.indices(shape[dim] if shape else 1, index_shape)


def masking(draw):
    shape = draw.shape()
    return (
        draw.array(shape),
        draw.array(draw.smaller(shape), BOOL),
        draw.choice(draw.number(), draw.array(())),
    )


def index_select(input, dim, index):
    """The ruling that an index out of range is an IndexError, along every dim."""
    size = input.shape[dim] if input.ndim else 1
    if not size and index.numel():
        raise RuntimeError("nothing to select from")
    if not index.is_floating_point() and ((index < 0) | (index >= size)).any():
        raise IndexError("index out of range")
    return torch.index_select(input, dim, index)


Row("index_select", selection, index_select, slack=0)
Row("masked_fill", masking, slack=0)
