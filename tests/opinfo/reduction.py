import math

import numpy as np
import torch

from tests.opinfo import Row, one_operand, two_operands
from tests.opinfo.binary import by_true_value


def one_dim(draw, rank):
    return draw.dim(rank)


def one_or_all(draw, rank):
    return None if draw.random.random() < 0.25 else draw.dim(rank)


def one_or_several(draw, rank):
    if rank < 2 or draw.random.random() < 0.6:
        return draw.dim(rank)
    return tuple(
        draw.choice(dim, dim - rank) for dim in draw.random.sample(range(rank), draw.random.randint(1, rank))
    )


def any_dims(draw, rank):
    return draw.choice(None, ()) if draw.random.random() < 0.25 else one_or_several(draw, rank)


def terms(draw, shape):
    """Of one sign, so that a sum's relative error is small however many there are."""
    return draw.array(shape, low=0)


def factors(draw, shape):
    """A few dozen that matter among ones, so that no order of multiplying them overflows."""
    values = draw.array(shape, low=-2, high=2)
    if not draw.dtype.is_inexact:
        return values
    matters = draw.numpy.random(shape) * math.prod(shape) < 24
    return draw.place(np.where(matters, values, np.ones_like(values)))


def mostly_alike(draw, shape):
    """Nearly all zero or nearly all not, so that `any` and `all` have both answers."""
    values = draw.array(shape, low=1)
    is_rare = draw.numpy.random(shape) * math.prod(shape) < draw.choice(0, 1, 5)
    return draw.place(np.where(is_rare == draw.choice(False, True), values, np.zeros_like(values)))


def anything(draw, shape):
    return draw.array(shape)


def wider_dtype(draw):
    if not draw.wild or draw.random.random() < 0.8 or draw.dtype.kind == "u":
        return None
    return torch.complex128 if draw.dtype.is_complex else torch.float64


def keepdim(draw):
    return draw.choice(False, True)


def correction(draw):
    # With no degrees of freedom left, PyTorch divides each part of a complex variance by zero on its own.
    return draw.choice(1, 1, 0, 0.5 if draw.dtype.is_complex else 2.5)


def over(dims, values=anything, **keywords):
    """A sample that draws its array, its `dim` and each keyword with these functions."""

    def sample(draw):
        shape = draw.shape()
        drawn = {"dim": dims(draw, len(shape)), **{name: each(draw) for name, each in keywords.items()}}
        return values(draw, shape), {name: value for name, value in drawn.items() if value is not None}

    return sample


def with_keepdim_and_no_dim(function):
    """PyTorch's overloads without `dim` lack `keepdim`."""

    def reference(input, *args, keepdim=False, **kwargs):
        if args or "dim" in kwargs:
            return function(input, *args, **kwargs, **({"keepdim": True} if keepdim else {}))
        result = function(input, **kwargs)
        return result.reshape([1] * input.ndim) if keepdim else result

    return reference


def refusing_complex(name):
    """Complex numbers have no order at any size; PyTorch lets them through when it has nothing to compare."""

    def reference(input, *args, **kwargs):
        result = getattr(torch, name)(input, *args, **kwargs)
        if input.is_complex():
            raise NotImplementedError
        return result

    return reference


def uses_unbiased(args, kwargs):
    return "unbiased" in kwargs or any(isinstance(argument, bool) for argument in args)


for name, of_pair, smallest in (("min", torch.minimum, True), ("max", torch.maximum, False)):
    Row(name, one_operand(), variant="all", op_db=(f"{name}.reduction_no_dim",), slack=0)
    Row(name, over(one_dim, keepdim=keepdim), variant="dim", op_db=(f"{name}.reduction_with_dim",), slack=0)
    Row(
        name,
        two_operands(numbers=False),
        by_true_value(of_pair, smallest),
        "other",
        (f"{name}.binary",),
        slack=0,
    )
    Row(f"a{name}", over(any_dims, keepdim=keepdim), refusing_complex(f"a{name}"), slack=0)
    Row(f"arg{name}", over(one_or_all, keepdim=keepdim))
Row("aminmax", over(one_or_all, keepdim=keepdim), refusing_complex("aminmax"), slack=0)

for name in ("sum", "nansum", "mean", "nanmean"):
    sample = over(any_dims, terms, keepdim=keepdim, dtype=wider_dtype)
    Row(name, sample, with_keepdim_and_no_dim(getattr(torch, name)), scale=9, unsigned_result="uint64")
# Each of two dozen factors rounds once.
Row(
    "prod",
    over(one_or_all, factors, keepdim=keepdim, dtype=wider_dtype),
    with_keepdim_and_no_dim(torch.prod),
    slack=2,
    unsigned_result="uint64",
)
for name in ("var", "std"):
    Row(
        name,
        over(any_dims, keepdim=keepdim, correction=correction),
        op_db=(name,),
        leaves_out=uses_unbiased,
        scale=1,
    )
Row("logsumexp", over(one_or_several, keepdim=keepdim), scale=9)
for name in ("any", "all"):
    sample = over(any_dims, mostly_alike, keepdim=keepdim)
    Row(name, sample, with_keepdim_and_no_dim(getattr(torch, name)), unsigned_result="bool")
Row("count_nonzero", over(any_dims, mostly_alike))
