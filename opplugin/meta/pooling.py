"""Operators that reduce each window of an image, and where those windows lie."""

import functools
import itertools
import math
from collections.abc import Iterable
from typing import Any, NamedTuple

from opplugin.dtypes import FLOATS, INT64, INTEGERS, DType
from opplugin.meta import checks
from opplugin.meta.call import Call
from opplugin.meta.tensor import Shape, Tensor, empty


class Run(NamedTuple):
    """Evenly spaced windows along one dim that the image's edges clip alike."""

    first: int
    count: int  # type: ignore[assignment]
    every: int
    """These three pick elements of the result."""
    start: int
    step: int
    taps: int
    spacing: int
    """The first window reads `taps` elements `spacing` apart from `start`; each next one, `step` later."""
    padded_taps: int


class Windows(NamedTuple):
    """Each field has a number for the rows, then one for the columns."""

    size: Shape
    stride: Shape
    padding: Shape
    dilation: Shape
    ceil_mode: bool

    def runs(self, shape: Shape) -> list[tuple[Run, ...]]:
        return [_sliding_runs(*dim, self.ceil_mode) for dim in zip(shape[-2:], *self[:4], strict=True)]


@functools.lru_cache(maxsize=256)
def _sliding_runs(
    length: int, size: int, stride: int, pad: int, spacing: int, ceils: bool
) -> tuple[Run, ...]:
    reach = (size - 1) * spacing + 1
    count = (length + 2 * pad - reach + (stride - 1) * ceils) // stride + 1
    if ceils and (count - 1) * stride >= length + pad:
        count -= 1  # no window starts in the padding after the image
    whole = range(min(-(-pad // stride), count), min((length + pad - reach) // stride + 1, count))
    runs = []
    for first in itertools.chain(
        range(whole.start + bool(whole)), range(max(whole.stop, whole.start), count)
    ):
        taps = range(first * stride - pad, min(first * stride - pad + reach, length + pad), spacing)
        inside = range(max(taps.start, taps.start % spacing), min(taps.stop, length), spacing)
        repeats = len(whole) if first in whole else 1
        runs.append(Run(first, repeats, 1, inside.start, stride, len(inside), spacing, len(taps)))
    return tuple(runs) if count > 0 else ()


def adaptive_runs(length: int, count: int) -> tuple[Run, ...]:
    """The pattern of windows repeats once for each common factor of the two sizes."""
    repeats, runs = math.gcd(length, count), []
    for first in range(count // repeats if count else 0):
        start = first * length // count
        taps = -(-(first + 1) * length // count) - start
        runs.append(Run(first, repeats, count // repeats, start, length // repeats, taps, 1, taps))
    return tuple(runs)


def count_of(runs: Iterable[Run]) -> int:
    return sum([run.count for run in runs])


def _windows(input: Tensor, size: Any, stride: Any, padding: Any, dilation: Any, ceil_mode: bool) -> Windows:
    size = checks.per_dim("kernel_size", size, 2)
    windows = Windows(
        size,
        size if stride is None or stride == () else checks.per_dim("stride", stride, 2),
        checks.per_dim("padding", padding, 2),
        checks.per_dim("dilation", dilation, 2),
        checks.flag("ceil_mode", ceil_mode),
    )
    for name in "size", "stride", "dilation":
        if min(getattr(windows, name)) <= 0:
            raise RuntimeError(f"kernel {name} should be greater than zero, but got {getattr(windows, name)}")
    if any(not 0 <= pad <= side // 2 for pad, side in zip(windows.padding, size, strict=True)):
        raise RuntimeError(
            f"pad must be non-negative and at most half of the kernel size {size}, but got {windows.padding}"
        )
    if input.ndim not in (3, 4) or 0 in input.shape[-3:]:
        raise RuntimeError(
            "Expected 3D or 4D (batch mode) tensor with optional 0 dim batch size for input, "
            f"but got {list(input.shape)}"
        )
    return windows


def _pooled(input: Tensor, windows: Windows, *dtypes: DType) -> tuple[Tensor, ...]:
    runs = windows.runs(input.shape)
    if not all(runs):
        raise RuntimeError(f"Output size is too small: no window fits an input of size {list(input.shape)}")
    if not all(run.taps for run in itertools.chain(*runs)):
        raise RuntimeError(f"with dilation {windows.dilation}, a window holds nothing but padding")
    return tuple([empty((*input.shape[:-2], *map(count_of, runs)), each, input.strides) for each in dtypes])


def max_pool2d(input: Tensor, *attributes: Any, index_dtypes: tuple[DType, ...] = ()) -> Call:
    windows = _windows(input, *attributes)
    results = _pooled(input, windows, input.dtype, *index_dtypes)
    return Call(checks.supported(input.dtype, INTEGERS | FLOATS), results, (input, windows))


max_pool2d_with_indices = functools.partial(max_pool2d, index_dtypes=(INT64,))


def avg_pool2d(
    input: Tensor,
    size: Any,
    stride: Any,
    padding: Any,
    ceil_mode: bool,
    count_include_pad: bool,
    divisor: int | None,
) -> Call:
    windows = _windows(input, size, stride, padding, 1, ceil_mode)
    if divisor is not None and not checks.integer("divisor_override", divisor):
        raise RuntimeError("divisor must be not zero")
    arguments = input, windows, checks.flag("count_include_pad", count_include_pad), divisor
    results = _pooled(input, windows, input.dtype)
    return Call(checks.supported(input.dtype, FLOATS | {INT64}), results, arguments)


def adaptive_avg_pool2d(input: Tensor, output_size: Any) -> Call:
    if type(output_size) is tuple:
        if len(output_size) != 2:
            raise RuntimeError(f"output_size must be 2 numbers or one, but got {list(output_size)}")
        if input.ndim < 3:
            raise ValueError(f"Input dimension should be at least 3, but got shape {list(input.shape)}")
        pairs = zip(output_size, input.shape[-2:], strict=True)
        output_size = tuple([own if size is None else size for size, own in pairs])
    sizes = checks.per_dim("output_size", output_size, 2)
    if min(sizes) < 0:
        raise RuntimeError(
            f"elements of output_size must be greater than or equal to 0, but got {list(sizes)}"
        )
    if input.ndim not in (3, 4) or 0 in input.shape[-2:]:
        raise RuntimeError(f"Expected a 3D or 4D tensor of non-empty images, but got {list(input.shape)}")
    result = empty((*input.shape[:-2], *sizes), checks.supported(input.dtype, FLOATS), input.strides)
    return Call(input.dtype, (result,), (input,))
