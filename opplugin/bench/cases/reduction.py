"""Reductions, over everything and over the first, middle and last axis."""

from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import CONTIGUOUS, ONE_ARRAY


def _min_with_indices(x: Any, axis: int) -> Any:
    indices = x.argmin(axis, keepdims=True)
    return np.take_along_axis(x, indices, axis), indices


FAMILIES["reduction"] = [
    Case("min", lambda make: (make.array(),), np.ndarray.min, ONE_ARRAY),
    Case("min", lambda make: (make.array(), 0), _min_with_indices, ONE_ARRAY, "first axis"),
    Case("min", lambda make: (make.cube(), 1), _min_with_indices, (CONTIGUOUS,), "middle axis"),
    Case("min", lambda make: (make.array(), 1), _min_with_indices, ONE_ARRAY, "last axis"),
]
