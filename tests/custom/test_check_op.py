"""`check_op` passes right operators, and catches each kind of wrong one."""

import math

import numpy as np
import pytest

import opplugin as op
from opplugin.testing import check_op


def test_right_operators_pass():
    softsign = op.define_op(lambda x: x / (1 + abs(x)), name="softsign", promote="int_to_float")
    assert check_op(softsign, lambda x: x / (1 + np.abs(x)), dtypes="int8 float16 float32 complex64") > 40
    near = op.define_op(lambda x, y, gap=1: abs(x - y) < gap, name="near", dtypes="reals", promote="to_bool")
    assert check_op(near, lambda x, y, gap=1: abs(x - y) < gap, dtypes="int32 float64") > 20
    dot = op.define_op(lambda x, y: x * y, name="dot", dtypes="reals", combine=lambda a, b: a + b)
    assert check_op(dot, lambda x, y, axis: np.sum(x * y, axis), dtypes="int32 float64", scale=100) > 20


@pytest.mark.parametrize(
    ("formula", "numpy", "tier"),
    [
        (lambda x: math.exp(x) * 1.0001, np.exp, "aclnn"),
        (lambda x: math.exp(x) if x == x else 0.0, np.exp, "aclnn"),
        (lambda x: math.exp(x), np.exp2, "legacy"),
    ],
)
def test_wrong_operators_fail(formula, numpy, tier):
    with pytest.raises(AssertionError, match=f"(?s)differ.*on the {tier} tier, with float32"):
        check_op(op.define_op(formula, name="wrong", numpy=numpy), np.exp, dtypes="float32")


def test_a_check_that_compares_nothing_fails():
    with pytest.raises(AssertionError, match="none of the dtypes"):
        check_op(op.define_op(lambda x: x, name="same"), np.copy, dtypes="int8")
    with pytest.raises(TypeError, match="define_op"):
        check_op(np.exp, np.exp)
