import torch
from torch.nn import functional

from tests.harness.judge import mapped
from tests.opinfo import Row

_DEPTHS = 0, 1, 2, 3, 8, 17, 40


def _factors(draw, first, second):
    return draw.array(first, low=-2, high=2), draw.array(second, low=-2, high=2)


def of_rank(rank):
    def sample(draw):
        (*batch, rows, columns), depth = draw.shape(rank, rank), draw.choice(*_DEPTHS)
        return _factors(draw, (*batch, rows, depth), (*batch, depth, columns))

    return sample


def of_any_rank(draw):
    (*batch, rows, columns), depth = draw.shape(2), draw.choice(*_DEPTHS)
    first, second = (*draw.smaller(batch), rows, depth), (*draw.smaller(batch), depth, columns)
    return _factors(draw, draw.choice(first, first, first, (depth,)), draw.choice(second, second, (depth,)))


def with_input(rank):
    def sample(draw):
        first, second = of_rank(rank)(draw)
        input = draw.array(draw.smaller((*first.shape[:-1], second.shape[-1])))
        factors = {"beta": draw.choice(0, draw.number(-2, 2)), "alpha": draw.number(1, 2)}
        return input, first, second, {name: value for name, value in factors.items() if draw.choice(0, 1)}

    return sample


def layer(draw):
    (*batch, features), depth = draw.shape(1), draw.choice(*_DEPTHS)
    return *_factors(draw, (*batch, depth), (features, depth)), draw.choice(None, draw.array((features,)))


def rounded_once(function):
    """The rulings that half types are summed in float32, and that bools multiply as in NumPy."""

    def reference(*args, **kwargs):
        dtype = args[0].dtype
        wide = {torch.bool: torch.int64, torch.half: torch.float32, torch.bfloat16: torch.float32}.get(
            dtype, dtype
        )
        args, kwargs = mapped(lambda x: x.to(wide) if x.dtype is dtype else x, torch.Tensor, (args, kwargs))
        return mapped(lambda x: x.to(dtype), torch.Tensor, function(*args, **kwargs))

    return reference


# Sums of products cancel; the terms of PyTorch's own samples reach 81.
Row("matmul", of_any_rank, rounded_once(torch.matmul), scale=100)
Row("mm", of_rank(2), rounded_once(torch.mm), scale=100)
Row("bmm", of_rank(3), rounded_once(torch.bmm), scale=100)
Row("addmm", with_input(2), rounded_once(torch.addmm), scale=100)
Row("baddbmm", with_input(3), rounded_once(torch.baddbmm), scale=100)
Row("linear", layer, rounded_once(functional.linear), scale=100)
