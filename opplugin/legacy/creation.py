"""Commands that make arrays: copies, casts, constants and ranges."""

from typing import Any, Literal

import numpy as np

from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command
from opplugin.meta.creation import Widths


@legacy("to_copy", "clone", "copy")
def copy(out: Array, source: Array) -> None:
    run_command("Cast", out, source)


@command("Fill", moves_data=True)
def fill_command(value: Array, *, out: Array) -> Any:
    out[...] = value
    return out


@legacy("fill", "full_like", "zeros_like", "ones_like")
def fill(out: Array, value: Array | int) -> None:
    run_command("Fill", out, value)


@command("PadV3", moves_data=True)
def pad_v3(x: Array, paddings: Array, value: Array, *, mode: Literal["constant"] = "constant") -> Any:
    widths = paddings.reshape(x.ndim, 2).tolist()
    shape = [size + sum(pair) for size, pair in zip(x.shape, widths, strict=True)]
    padded = np.full_like(x, value, shape=shape)
    padded[_without(shape, widths, 1)] = x[_without(x.shape, widths, -1)]
    return padded


def _without(shape: Any, widths: Any, sign: int) -> tuple[slice, ...]:
    """The subscript that leaves out the borders whose widths have this sign."""
    return tuple(
        slice(max(sign * before, 0), size - max(sign * after, 0))
        for size, (before, after) in zip(shape, widths, strict=True)
    )


@legacy("constant_pad_nd")
def constant_pad_nd(out: Array, input: Array, widths: Widths, value: Array) -> None:
    run_command("PadV3", out, input, [width for pair in widths for width in pair], value, mode="constant")


@command("Range")
def range_command(start: Array, delta: Array, *, out: Array) -> Any:
    """The output's length stands in for upstream's `limit`."""
    terms = np.arange(
        out.size, dtype=np.promote_types(delta.dtype, out.dtype) if out.dtype.kind == "f" else None
    )
    terms *= delta
    return np.add(terms, start, out=out, casting="unsafe")


@legacy("arange")
def arange(out: Array, start: float, step: float) -> None:
    run_command("Range", out, start, step)
