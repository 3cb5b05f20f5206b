"""The row-wise driver takes several inputs, and writes each row's statistics beside the map."""

import numpy as np
import pytest

from opplugin import settings
from opplugin.aclnn.apis import APIS
from opplugin.aclnn.normalization import standardised
from opplugin.l0.binary import mul, sub
from opplugin.l0.drivers.rowwise import Rows
from opplugin.l0.reduction import reduce_sum
from opplugin.meta import schema
from opplugin.meta.call import Call
from opplugin.meta.reduction import reduced
from opplugin.meta.tensor import empty
from opplugin.router.operator import Operator
from opplugin.testing.calls import on_tier
from tests.harness.rows import every_matrix, noise


def infer(x, other):
    full, per_row = (
        (lambda: empty(x.shape, x.dtype.compute)),
        (lambda: reduced(x, (1,), True, x.dtype.compute)),
    )
    return Call(x.dtype, (full(), per_row(), per_row(), full()), (x, other))


def plan(executor, normalised, mean, rstd, gradient, x, other):
    rows = Rows(x, (1,), executor.temporary)
    executor.launch(reduce_sum, x.dtype, rows.steps)
    for out, values in zip((normalised, mean, rstd), standardised(rows, rows.read(x), 0.5), strict=True):
        rows.store(out, values)
    other = rows.read(other)
    rows.store(gradient, mul(x, sub(other, *rows.statistics(reduce_sum, mul(x, other)))))


@pytest.fixture
def operator(monkeypatch):
    monkeypatch.setattr(schema, "BY_API", {})
    monkeypatch.setattr(settings, "API_NAMES", dict(settings.API_NAMES))
    monkeypatch.setitem(APIS, "aclnnRows", plan)
    parameters = tuple(schema.Parameter(name, schema.Kind.ARRAY, False, None) for name in ("x", "other"))
    return Operator(schema.Schema("rows", "rows", "normalization", parameters, infer, "aclnnRows"))


@every_matrix
def test_layer_norm_with_statistics_and_the_gradient_of_softmax(operator, make):
    x = make()
    other = noise(*x.shape[::-1]).T / np.float32(x.shape[1])
    with on_tier("aclnn"):
        results = operator.call(None, x, other)
    x = x.astype(float)
    mean, rstd = x.mean(1, keepdims=True), (x.var(1, keepdims=True) + 0.5) ** -0.5
    expected = (x - mean) * rstd, mean, rstd, x * (other - (x * other).sum(1, keepdims=True))
    for ours, exact in zip(results, expected, strict=True):
        np.testing.assert_allclose(ours, exact, 2e-6, 2e-6)
