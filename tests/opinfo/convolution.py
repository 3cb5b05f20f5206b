import torch
from torch.nn import functional

from opplugin.testing.judge import mapped
from tests.opinfo import Row


def _operands(draw, rank, transposed=False):
    """Without NaN and infinities, which meet the padding's zeros in some of PyTorch's kernels only."""
    groups, channels, filters = draw.choice(1, 1, 2), draw.choice(1, 3), draw.choice(1, 2, 5)
    sizes = [min(size, 40) for size in draw.shape(rank, rank, nonempty=True)]
    taps = [min(draw.choice(1, 2, 3), size) for size in sizes]
    shapes = (
        (draw.choice(1, 1, 3, 0), groups * channels, *sizes),
        (groups * channels, filters, *taps) if transposed else (groups * filters, channels, *taps),
        (groups * filters,),
    )
    input, weight, bias = (draw.array(shape, low=-2, high=2, specials=False) for shape in shapes)
    return input, weight, draw.choice(None, bias), groups


def _each_dim(draw, rank, *choices):
    return tuple(draw.choice(*choices) for _ in range(rank))


def general(draw):
    rank, transposed = draw.choice(1, 2, 3), draw.choice(False, True)
    *arrays, groups = _operands(draw, rank, transposed)
    stride, dilation = _each_dim(draw, rank, 1, 2), _each_dim(draw, rank, 1, 1, 2)
    padding = [draw.choice(0, 1) if size > 2 else int(not transposed) for size in arrays[0].shape[2:]]
    extra = [draw.random.randrange(step) * transposed for step in stride]
    return *arrays, stride, padding, dilation, transposed, extra, groups


def of_rank(rank):
    def sample(draw):
        input, weight, bias, groups = _operands(draw, rank)
        padding = draw.choice("same", "valid", 0, 1, _each_dim(draw, rank, 0, 2))
        stride = 1 if padding == "same" else draw.choice(1, 2, _each_dim(draw, rank, 1, 3))
        input = input[0] if len(input) == 1 and draw.choice(False, True) else input
        return input, weight, bias, stride, padding, draw.choice(1, 1, 2), groups

    return sample


def widened(function):
    """The rulings that half types are summed in float32, and that every geometry takes every number."""

    def reference(input, weight, bias=None, *args, **kwargs):
        dtype = input.dtype
        if dtype is torch.bool:
            raise NotImplementedError
        wide = dtype if dtype.itemsize > 2 and input.is_floating_point() else torch.float64
        arrays = mapped(
            lambda x: x.to(wide) if not x.is_complex() else x, torch.Tensor, (input, weight, bias)
        )
        if input.is_complex():
            return _of_complex(lambda *parts: function(*parts, *args, **kwargs), *arrays)
        result = function(*arrays, *args, **kwargs)
        return (result if input.is_floating_point() else result.long()).to(dtype)

    return reference


def _of_complex(convolve, input, weight, bias):
    real, imaginary = (None, None) if bias is None else (bias.real, bias.imag)
    return torch.complex(
        convolve(input.real, weight.real, real) - convolve(input.imag, weight.imag, None),
        convolve(input.real, weight.imag, imaginary) + convolve(input.imag, weight.real, None),
    )


# Sums of products cancel; the terms of PyTorch's own samples reach 81.
Row("convolution", general, widened(torch.convolution), op_db=(), scale=100)
Row("conv1d", of_rank(1), widened(functional.conv1d), scale=200)
Row("conv2d", of_rank(2), widened(functional.conv2d), scale=200)
