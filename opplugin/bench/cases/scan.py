"""Scans along the first, middle and last axis, and of a vector."""

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.cases.reduction import along_each_axis
from opplugin.bench.inputs import CONTIGUOUS, UNARY

FAMILIES["scan"] = [
    *along_each_axis("cumsum", np.ndarray.cumsum, layouts=UNARY),
    Case("cumsum", lambda make: (make.array().ravel(), 0), np.ndarray.cumsum, (CONTIGUOUS,), "vector"),
    *along_each_axis("cumprod", np.ndarray.cumprod, 0.99, 1.01, layouts=UNARY),
]
