"""Operators that pick elements by index or by mask."""

from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import COLUMN, ONE_ARRAY, ROW, Inputs


def _selection(make: Inputs, dim: int) -> tuple[Any, ...]:
    return make.array(), dim, make.indices(make.shape[dim], (make.shape[dim],))


def _take(x: Any, axis: int, index: Any) -> Any:
    return x.take(index, axis)


def _fill(x: Any, mask: Any, value: float) -> Any:
    return np.where(mask, x.dtype.type(value), x)


_MASKED = *ONE_ARRAY, ROW, COLUMN

FAMILIES["indexing"] = [
    Case("index_select", lambda make: _selection(make, 0), _take, variant="first axis"),
    Case("index_select", lambda make: _selection(make, 1), _take, variant="last axis"),
    Case("masked_fill", lambda make: (make.array(), make.mask(), 0.5), _fill, _MASKED),
    Case(
        "masked_fill_",
        lambda make: (make.array(), make.mask(), 0.5),
        lambda x, mask, value: np.copyto(x, value, "unsafe", mask),
        _MASKED,
    ),
]
