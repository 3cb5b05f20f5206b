"""Commands that pick elements by index or by mask."""

import functools
from typing import Any, Literal

import numpy as np

from opplugin import chips, errors, settings
from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command, uses_command
from opplugin.meta.indexing import raise_out_of_range


def check_indices(index: Array, size: int) -> None:
    if index.size and not 0 <= index.min() <= index.max() < size:
        raise_out_of_range(index, size)


@command("GatherV2", moves_data=True)
def gather_v2(x: Array, index: Array, axis: Array, *, batch_dims: Literal[0] = 0) -> Any:
    check_indices(index, x.shape[axis.item()])
    return np.take(x, index, axis.item())


@command("Cast", moves_data=True)
def cast(x: Array, *, out: Array) -> Any:
    np.copyto(out, x, casting="unsafe")
    return out


@command("MaskedFill", moves_data=True)
def masked_fill(x: Array, mask: Array, value: Array) -> Any:
    return np.where(mask, value.astype(x.dtype), x)


uses_command("masked_fill", "MaskedFill")


@functools.cache
def _advise_32_bits() -> None:
    errors.warn(
        "index_select on 64-bit data is slow on an Ascend chip's legacy path; 32-bit data is faster there"
    )


@legacy("index_select")
def index_select(out: Array, input: Array, dim: int, index: Array) -> None:
    if input.dtype == np.int64 and settings.current().soc != chips.HOST:
        _advise_32_bits()
    input, index, out = np.atleast_1d(input, index, out)
    if input.dtype == np.bool_:  # upstream's GatherV2 takes no bool
        picked = np.empty_like(out, np.int32)
        run_command("GatherV2", picked, input.astype(np.int32), index, [dim], batch_dims=0)
        run_command("Cast", out, picked)
    else:
        run_command("GatherV2", out, input, index, [dim], batch_dims=0)
