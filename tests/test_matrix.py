"""The compatibility matrix: each operator's row by tier, dtype, layout and `out=`, against PyTorch."""

import pytest

import opplugin
from opplugin.testing.calls import check_dtype
from opplugin.testing.draw import ALL_DTYPES
from tests.opinfo import ROWS


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
@pytest.mark.parametrize("row", ROWS, ids=str)
def test_agrees_with_pytorch(row, dtype):
    for args, kwargs, expectation in check_dtype(row, dtype):
        if expectation.error is None:
            route = opplugin.explain(row.name, *args, **kwargs)
            assert route.tier == "aclnn"
            if not dtype.is_complex:
                assert {launch.core for launch in route.launches} <= {"aicore"}
