"""Both tiers keep the elementary functions within 4 ulp: a thinner sweep than the accuracy benchmark's."""

import numpy as np
import pytest

import opplugin
from benchmarks import accuracy
from tests import ulp

SAMPLES = 4100  # more than two screened tiles, so that each region fills one by itself


@pytest.fixture(params=accuracy.DTYPES)
def dtype(request):
    if request.param == "float64" and not ulp.HAS_LONG_DOUBLE:
        pytest.skip("no type is wider than float64 here")
    return request.param


@pytest.mark.parametrize(
    "name", [name for name in accuracy.ELEMENTARY + accuracy.COMPOSITE if name != "silu"]
)
def test_within_the_bound(name, dtype):
    rounded_once = 0.51
    bound = ulp.BOUND if dtype in ("float32", "float64") else rounded_once
    assert max(accuracy.worst_errors(name, dtype, SAMPLES)) <= bound


def test_silu_is_within_the_bound_until_sigmoid_is_subnormal(tier, dtype):
    (x,) = accuracy.arguments_for("silu", dtype, SAMPLES)
    with np.errstate(invalid="ignore"):
        x = x[~(x < np.log(np.finfo("float64" if dtype == "float64" else "float32").smallest_normal))]
        assert ulp.ulp_errors(opplugin.silu(x), ulp.reference("silu", x)).max() <= ulp.BOUND
