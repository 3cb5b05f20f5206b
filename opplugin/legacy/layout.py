"""Commands that move elements without changing them."""

from typing import Any

import numpy as np

from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command, uses_command


def _counted(parts: tuple[Array, ...], count: int) -> tuple[Array, ...]:
    if len(parts) != count:
        raise ValueError(f"attribute 'N' is {count}, but there are {len(parts)} inputs")
    return parts


@command("ConcatD", moves_data=True)
def concat_d(*parts: Array, N: int, concat_dim: int, out: Array) -> Any:
    return np.concatenate(_counted(parts, N), concat_dim, out=out)


@command("Pack", moves_data=True)
def pack(*parts: Array, N: int, axis: int = 0, out: Array) -> Any:
    return np.stack(_counted(parts, N), axis, out=out)


@legacy("cat")
def cat(out: Array, parts: tuple[Array, ...], dim: int) -> None:
    run_command("ConcatD", out, *parts, N=len(parts), concat_dim=dim)


@legacy("stack")
def stack(out: Array, parts: tuple[Array, ...], dim: int) -> None:
    run_command("Pack", out, *parts, N=len(parts), axis=dim)


@command("ReverseV2", moves_data=True)
def reverse_v2(x: Array, axes: Array) -> Any:
    return np.flip(x, axes.tolist())


@command("Roll", moves_data=True)
def roll(x: Array, *, shifts: tuple[int, ...], dims: tuple[int, ...] = (), out: Array) -> Any:
    """`np.roll` takes no `out`, so it costs a second copy. One shift is two slices changing places."""
    if (
        len(shifts) != 1
        or len(dims) > 1
        or not x.size
        or x.shape != out.shape
        or not (dims or out.flags.c_contiguous)
    ):
        return np.roll(x, shifts, dims or None)
    source, target, axis = (x, out, dims[0]) if dims else (x.ravel(), out.ravel(), 0)
    head, tail = np.split(source, [-shifts[0] % source.shape[axis]], axis)
    np.concatenate((tail, head), axis, out=target)
    return out


@command("Tril", moves_data=True)
def tril(x: Array, *, diagonal: int = 0) -> Any:
    return np.tril(x, diagonal)


@command("Triu", moves_data=True)
def triu(x: Array, *, diagonal: int = 0) -> Any:
    return np.triu(x, diagonal)


uses_command("flip", "ReverseV2")
uses_command("roll", "Roll", "shifts", "dims")
uses_command("tril", "Tril", "diagonal")
uses_command("triu", "Triu", "diagonal")
