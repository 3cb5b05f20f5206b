import torch

from opplugin import dtypes
from opplugin.testing.draw import TORCH_DTYPES
from tests.opinfo import Row

aten = torch.ops.aten


def _partner(draw):
    """Any dtype for the fuzzer. Otherwise one for each dtype, as every pair is another kernel."""
    if draw.wild:
        return draw.choice(*TORCH_DTYPES)
    return TORCH_DTYPES[(5 * len(draw.dtype.name) + draw.dtype.itemsize) % len(TORCH_DTYPES)]


def _convertible(draw, shape, source, target):
    """PyTorch leaves it undefined what a float that an integer dtype cannot hold becomes."""
    is_narrowing = source.is_inexact and target.is_integer
    is_wide_unsigned = source.kind == "u" and source.itemsize > 1
    low = 0 if target.kind == "u" else -9
    return draw.array(shape, source, low, 100, specials=not (is_narrowing or is_wide_unsigned))


def _in_torch(dtype):
    return getattr(torch, dtype.name)


def cast(draw):
    target = _partner(draw)
    if draw.dtype not in TORCH_DTYPES:
        target = dtypes.FLOAT64
    return _convertible(draw, draw.shape(), draw.dtype, target), {"dtype": _in_torch(target)}


def in_any_format(draw):
    shape = draw.shape()
    formats = torch.preserve_format, torch.contiguous_format, *[torch.channels_last] * 2 * (len(shape) == 4)
    return draw.array(shape), {"memory_format": draw.choice(*formats)}


def copying(draw):
    shape = draw.shape()
    source = _partner(draw) if draw.wild and draw.dtype in TORCH_DTYPES else draw.dtype
    return draw.array(shape), _convertible(draw, draw.smaller(shape), source, draw.dtype)


def with_number(draw):
    return draw.array(draw.shape()), draw.number()


def padding(draw):
    shape = draw.shape()
    pad = [draw.choice(0, 1, 2, 5, -1) for _ in range(2 * draw.random.randint(0, len(shape)))]
    return draw.array(shape), pad, draw.number()


def counting(draw):
    start, step, length = draw.number(0, 9), draw.number(1, 3), draw.choice(0, 1, 7, 35)
    bounds = (
        (start, start + step * length, step) if draw.choice(0, 1) else (start + step * length, start, -step)
    )
    return *bounds, {"dtype": _in_torch(draw.dtype if draw.dtype in TORCH_DTYPES else dtypes.INT64)}


def names_a_device(args, kwargs):
    return "device" in kwargs


Row("to_copy", cast, aten._to_copy, op_db=())
Row("clone", in_any_format, slack=0)
Row("copy", copying, lambda input, src: input.clone().copy_(src), op_db=())
Row("fill", with_number, slack=0)
Row("full_like", with_number, leaves_out=names_a_device, slack=0)
Row("zeros_like", in_any_format, leaves_out=names_a_device, slack=0)
Row("ones_like", in_any_format, leaves_out=names_a_device, slack=0)
Row("constant_pad_nd", padding, slack=0)
Row("arange", counting, leaves_out=names_a_device)
