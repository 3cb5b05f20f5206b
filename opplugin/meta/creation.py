"""Operators that make arrays: copies, casts, constants and ranges."""

import math
from collections.abc import Callable
from typing import Any

from opplugin import dtypes
from opplugin.dtypes import BOOL, FLOAT32, FLOATS, INT64, INTEGERS, DType
from opplugin.meta import checks
from opplugin.meta.call import Call, InPlace
from opplugin.meta.tensor import Tensor, channels_last_order, empty

Widths = tuple[tuple[int, int], ...]
"""How many elements are added before and after each dim."""

_CHANNELS_LAST_RANKS = {"channels_last": 4, "channels_last_3d": 5}
_FORMATS = "preserve_format", "contiguous_format", *_CHANNELS_LAST_RANKS
_DISCARDS_IMAGINARY = "Casting complex values to real discards the imaginary part"


def _like(input: Tensor, dtype: Any = None, memory_format: Any = None) -> Tensor:
    dtype = input.dtype if dtype is None else dtypes.as_dtype(dtype)
    name = "preserve_format" if memory_format is None else str(memory_format).removeprefix("torch.")
    name = checks.choice("memory_format", name, _FORMATS, TypeError)
    if name not in _CHANNELS_LAST_RANKS:
        return empty(input.shape, dtype, input.strides if name == "preserve_format" else None)
    rank = _CHANNELS_LAST_RANKS[name]
    if input.ndim != rank:
        raise RuntimeError(f"required rank {rank} tensor to use {name} format, but got rank {input.ndim}")
    return empty(input.shape, dtype, channels_last_order(rank))


def _copied(result: Tensor, source: Tensor, in_place: InPlace = InPlace.NEVER) -> Call:
    discards = source.dtype.is_complex and not result.dtype.is_complex and result.dtype is not BOOL
    warning = _DISCARDS_IMAGINARY if discards else None
    return Call(source.dtype, (result,), (source.to(result.dtype),), in_place=in_place, warning=warning)


def to_copy(input: Tensor, dtype: Any, memory_format: Any) -> Call:
    return _copied(_like(input, dtype, memory_format), input)


def clone(input: Tensor, memory_format: Any) -> Call:
    return to_copy(input, None, memory_format)


def copy(input: Tensor, src: Tensor, non_blocking: bool) -> Call:
    checks.flag("non_blocking", non_blocking)
    if (shape := checks.broadcast_shapes(input.shape, src.shape)) != input.shape:
        raise RuntimeError(
            f"output with shape {list(input.shape)} doesn't match the broadcast shape {list(shape)}"
        )
    return _copied(_like(input), src, InPlace.FIRST)


def _single(value: Tensor, dtype: DType) -> Tensor:
    if value.shape:
        raise RuntimeError(f"only supports a 0-dimensional value, but got {value.ndim} dimension(s)")
    return checks.fill_value(value, dtype)


def _filled(result: Tensor, value: Tensor | int) -> Call:
    return Call(result.dtype, (result,), (value,), in_place=InPlace.FIRST)


def full_like(input: Tensor, fill_value: Tensor, dtype: Any, memory_format: Any) -> Call:
    result = _like(input, dtype, memory_format)
    return _filled(result, _single(fill_value, result.dtype))


def fill(input: Tensor, value: Tensor) -> Call:
    return full_like(input, value, None, None)


def filled_with(value: int) -> Callable[..., Call]:
    return lambda input, dtype, memory_format: _filled(_like(input, dtype, memory_format), value)


def constant_pad_nd(input: Tensor, pad: Any, value: Tensor) -> Call:
    """Tiers get `Widths` for every dim."""
    pad = checks.integers("pad", pad)
    if len(pad) % 2 or len(pad) > 2 * input.ndim:
        raise RuntimeError(
            "Length of pad must be even, and no more than twice the number of dimensions, "
            f"but it is {len(pad)} and the input has {input.ndim} dimensions"
        )
    widths = ((0, 0),) * (input.ndim - len(pad) // 2) + tuple(zip(pad[-2::-2], pad[::-2], strict=True))
    for dim, (size, (before, after)) in enumerate(zip(input.shape, widths, strict=True)):
        if size + min(before, 0) + min(after, 0) < 0:
            raise RuntimeError(
                f"padding {before} and {after} cuts more than the {size} elements of dim {dim}"
            )
    shape = tuple([size + sum(pair) for size, pair in zip(input.shape, widths, strict=True)])
    result = empty(shape, input.dtype, input.strides)
    return Call(input.dtype, (result,), (input, widths, _single(value, input.dtype)))


def arange(start: Any, end: Any, step: Any, dtype: Any) -> Call:
    """Tiers get the first value and the step: ints for an integer result, else floats."""
    if end is None:
        start, end = None, start
    given = {"start": 0 if start is None else start, "end": end, "step": step}
    reals = [checks.real(name, number) for name, number in given.items()]
    start, are_ints = given["start"], all(isinstance(number, int) for number in given.values())
    result = (INT64 if are_ints else FLOAT32) if dtype is None else dtypes.as_dtype(dtype)
    checks.supported(result, INTEGERS | FLOATS)
    if step == 0 or math.isnan(step):
        raise RuntimeError("step must be nonzero")
    if not (math.isfinite(start) and math.isfinite(end)):
        raise RuntimeError(f"unsupported range: {start} -> {end}")
    if end != start and (end > start) != (step > 0):
        raise RuntimeError("upper bound and lower bound inconsistent with step sign")
    length = (reals[1] - reals[0]) / reals[2]
    if result.is_integer:
        for number in given.values():
            if not INT64.min <= number <= INT64.max:
                raise RuntimeError(f"{number} cannot be converted to type int64 without overflow")
        start, end, step = int(start), int(end), int(step)
        if result is INT64 or are_ints:  # else PyTorch counts before it drops the fractions
            if not step:
                raise ValueError("step must be nonzero, but its whole part is 0")
            length = -((start - end) // step)
    if length > INT64.max:
        raise RuntimeError(f"invalid size: the range has {length:g} elements")
    arguments = (start, step) if result.is_integer else (reals[0], reals[2])
    return Call(result, (empty((math.ceil(length),), result),), arguments, dtype_from_out=dtype is None)
