import torch

from opplugin.meta.tensor import replaced
from opplugin.testing.draw import TORCH_DTYPES
from tests.opinfo import Row


def _part(draw, shape):
    mixes = draw.wild and draw.dtype in TORCH_DTYPES and draw.random.random() < 0.2
    return draw.array(shape, draw.choice(*TORCH_DTYPES) if mixes else None)


def concatenation(draw):
    shape = draw.shape(min_rank=1)
    dim = draw.dim(len(shape))
    lengths = [draw.choice(0, 1, 2, 3, shape[dim]) for _ in range(draw.choice(1, 2, 3, 5))]
    return [_part(draw, replaced(shape, dim % len(shape), length)) for length in lengths], dim


def stacking(draw):
    shape = draw.shape()
    return [_part(draw, shape) for _ in range(draw.choice(1, 2, 3))], draw.dim(len(shape) + 1)


def flipping(draw):
    shape = draw.shape()
    dims = [draw.choice(dim, dim - len(shape)) for dim in range(len(shape)) if draw.choice(True, True, False)]
    return draw.array(shape), dims


def rolling(draw):
    shape = draw.shape()
    dims = [draw.dim(len(shape)) for _ in range(draw.choice(0, 1, 1, 2, 3))]
    return draw.array(shape), [draw.random.randint(-300, 300) for _ in dims or [None]], dims


def triangle(draw):
    shape = draw.shape(min_rank=2)
    return draw.array(shape), draw.choice(0, 1, -1, draw.random.randint(-shape[-2] - 2, shape[-1] + 2))


def writes_over_an_input(args, kwargs):
    """PyTorch refuses that; the ruling is that inputs are read first."""
    out = kwargs.get("out")
    return out is not None and any(
        isinstance(part, torch.Tensor) and part.untyped_storage() is out.untyped_storage() for part in args[0]
    )


Row("cat", concatenation, leaves_out=writes_over_an_input, slack=0)
Row("stack", stacking, slack=0)
Row("flip", flipping, slack=0)
Row("roll", rolling, slack=0)
Row("tril", triangle, slack=0)
Row("triu", triangle, slack=0)
