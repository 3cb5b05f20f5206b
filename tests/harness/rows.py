"""Inputs and checks for row-wise operators, at sizes that reach each way in which their driver cuts."""

import tracemalloc

import numpy as np
import pytest

import opplugin
from opplugin.dtypes import BFLOAT16
from opplugin.testing.calls import TIERS, on_tier
from opplugin.testing.judge import listed
from tests.harness.judge import Expectation
from tests.opinfo import ROWS


def noise(*shape, dtype=np.float32):
    return np.random.default_rng(shape).uniform(-3, 3, shape).astype(dtype)


def agrees(name, *args, **kwargs):
    """With PyTorch on both tiers, and bit for bit on any number of threads."""
    function = getattr(opplugin, name)
    expectation = Expectation(next(row for row in ROWS if row.name == name), args, kwargs)
    assert expectation.error is None
    for tier in TIERS:
        with on_tier(tier):
            expectation.check(lambda: function(*args, **kwargs))
    results = set()
    for threads in 1, 3:
        with opplugin.options(num_threads=threads):
            results.add(tuple(result.tobytes() for result in listed(function(*args, **kwargs))))
    assert len(results) == 1


def allocated_beside_result(function, *args, **kwargs):
    with on_tier("aclnn"):
        function(*args, **kwargs)
        opplugin.empty_cache()
        tracemalloc.start()
        try:
            result = function(*args, **kwargs)
            return tracemalloc.get_traced_memory()[1] - result.nbytes
        finally:
            tracemalloc.stop()


MATRICES = {
    "rows of 3": lambda: noise(20011, 3),
    "rows of 20": lambda: noise(3001, 20),
    "rows of 300": lambda: noise(211, 300),
    "rows of 50,000": lambda: noise(3, 50_000),
    "a row beyond the cache": lambda: noise(1, 140_001),
    "transposed rows of 120": lambda: noise(120, 2101).T,
    "transposed": lambda: noise(150, 701).T,
    "transposed beyond the cache": lambda: noise(1100, 131).T,
    "strided": lambda: noise(211, 600)[::-1, ::2],
    "bfloat16": lambda: noise(211, 300, dtype=BFLOAT16.numpy),
    "bfloat16 rows of 50,000": lambda: noise(3, 50_000, dtype=BFLOAT16.numpy),
}
every_matrix = pytest.mark.parametrize("make", MATRICES.values(), ids=MATRICES)
