"""Operators that make arrays: copies, casts, constants and ranges."""

from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import CONTIGUOUS, ONE_ARRAY, ROW, Inputs


def _one(make: Inputs) -> tuple[Any, ...]:
    return (make.array(),)


def _with_value(make: Inputs) -> tuple[Any, ...]:
    return make.array(), 1.5


def _cast(dtype: str) -> Case:
    keywords = {"dtype": np.dtype(dtype)}
    return Case("to_copy", _one, lambda x: x.astype(dtype), ONE_ARRAY, f"to {dtype}", keywords)


def _pad(x: Any, pad: tuple[int, ...]) -> Any:
    return np.pad(x, (pad[2:], pad[:2]))


FAMILIES["creation"] = [
    _cast("float16"),
    _cast("int32"),
    Case("clone", _one, np.copy, ONE_ARRAY),
    Case("copy", lambda make: (make.array(), make.array()), None, (CONTIGUOUS,)),
    Case("copy_", lambda make: (make.array(), make.array()), np.copyto, (*ONE_ARRAY, ROW)),
    Case("fill", _with_value, np.full_like, (CONTIGUOUS,)),
    Case("fill_", _with_value, np.ndarray.fill, ONE_ARRAY),
    Case("full_like", _with_value, np.full_like, (CONTIGUOUS,)),
    Case("zeros_like", _one, np.zeros_like, (CONTIGUOUS,)),
    Case("ones_like", _one, np.ones_like, (CONTIGUOUS,)),
    Case("constant_pad_nd", lambda make: (make.array(), (1, 2, 2, 1)), _pad, ONE_ARRAY),
    Case("arange", lambda make: (make.shape[0] * make.shape[1],), np.arange, (CONTIGUOUS,)),
]
