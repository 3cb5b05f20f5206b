"""The compatibility matrix: each operator's row by tier, dtype, layout and `out=`, against PyTorch."""

import itertools
import random

import pytest

import opplugin
from tests.harness.calls import check_forms
from tests.harness.draw import ALL_DTYPES, LAYOUTS, SHAPES, Draw
from tests.opinfo import ROWS


@pytest.mark.parametrize("dtype", ALL_DTYPES, ids=str)
@pytest.mark.parametrize("row", ROWS, ids=str)
def test_agrees_with_pytorch(row, dtype):
    generator = random.Random(f"{row} {dtype}")
    layouts = itertools.cycle(generator.sample(LAYOUTS, len(LAYOUTS)))
    for shape in (*SHAPES, *SHAPES[4:]):
        args, kwargs, expectation = check_forms(row, Draw(generator, dtype, next(layouts), shape))
        if expectation.error is None:
            route = opplugin.explain(row.name, *args, **kwargs)
            assert route.tier == "aclnn"
            if not dtype.is_complex:
                assert {launch.core for launch in route.launches} <= {"aicore"}
