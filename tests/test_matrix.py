"""The compatibility matrix: each operator's row by tier, dtype, layout and `out=`, against PyTorch."""

import os

import pytest

import opplugin
from benchmarks.operators import CORE_OPS
from opplugin.testing.calls import check_dtype
from opplugin.testing.draw import ALL_DTYPES
from tests.opinfo import ROWS

IN_FULL = "bool", "int64", "bfloat16", "float32"
"""Compiling sets the pace, so the other dtypes get few shapes, except with `FULL_MATRIX=1`."""
FEW_SHAPES = (19, 70), (3, 1, 20)


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
@pytest.mark.parametrize("row", ROWS, ids=str)
def test_agrees_with_pytorch(row, dtype):
    in_full = os.getenv("FULL_MATRIX") or row.name in CORE_OPS or dtype.name in IN_FULL
    for args, kwargs, expectation in (
        check_dtype(row, dtype) if in_full else check_dtype(row, dtype, FEW_SHAPES)
    ):
        if expectation.error is None:
            route = opplugin.explain(row.name, *args, **kwargs)
            assert route.tier == "aclnn"
            if not dtype.is_complex:
                assert {launch.core for launch in route.launches} <= {"aicore"}
