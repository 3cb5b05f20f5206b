import torch
from torch.nn import functional

from tests.opinfo import Row


def _image(draw):
    return draw.array(draw.shape(3, 4, nonempty=True))


def _windows(draw, image):
    size = [min(draw.choice(1, 2, 3, 3, 5), side + 1) for side in image.shape[-2:]]
    stride = draw.choice(None, 1, 2, (3, 2))
    return size, stride, [draw.choice(0, side // 2, side // 2) for side in size]


def largest(draw):
    image = _image(draw)
    dilation = [min(draw.choice(1, 1, 2), side) for side in image.shape[-2:]]
    return image, *_windows(draw, image), dilation, draw.choice(False, True)


def average(draw):
    shape = draw.shape(3, 4, nonempty=True)
    image = draw.array(shape, specials=draw.dtype.is_float)
    flags = draw.choice(False, True), draw.choice(False, True)
    return image, *_windows(draw, image), *flags, draw.choice(None, None, 3, -2)


def adaptive(draw):
    return _image(draw), draw.choice(1, 2, (3, 5), (None, 4), (7, 1))


def in_float32(function):
    """The rulings that half types are summed in float32, and that no size of result admits another dtype."""

    def reference(input, *args, **kwargs):
        if not input.is_floating_point():
            raise NotImplementedError
        wide = input.float() if input.dtype in (torch.half, torch.bfloat16) else input
        return function(wide, *args, **kwargs).to(input.dtype)

    return reference


def repeats_the_windows_of_float32(args, kwargs):
    """PyTorch tries the same thousand or so geometries in every dtype. The matrix covers the dtypes."""
    return args[0].dtype is not torch.float32


Row("max_pool2d", largest, leaves_out=repeats_the_windows_of_float32, slack=0)
Row("max_pool2d_with_indices", largest, op_db=(), slack=0)
Row("avg_pool2d", average, scale=30)
Row("adaptive_avg_pool2d", adaptive, in_float32(functional.adaptive_avg_pool2d), scale=10)
