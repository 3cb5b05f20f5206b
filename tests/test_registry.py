"""No operator lacks a tier, a test row or a benchmark cell."""

import inspect
import pickle

import pytest

import opplugin
from opplugin.aclnn.apis import APIS
from opplugin.bench.cases import FAMILIES
from opplugin.legacy.operators import VERSIONS
from opplugin.ops.declare import OVERLOADS
from tests.opinfo import ROWS

FIRST_PARAMETERS = "input", "tensors", "condition", "start", "query", "grad_output", "grad_out"


@pytest.mark.parametrize(
    "schema", [overload.schema for overload in OVERLOADS], ids=lambda schema: schema.name
)
def test_has_both_tiers(schema):
    assert VERSIONS.find(schema.overload)
    assert all(APIS.find(api) for api in schema.apis)


@pytest.mark.parametrize("name", opplugin.operators())
def test_is_public_tested_and_timed(name):
    function = getattr(opplugin, name)
    assert function.__doc__
    assert next(iter(inspect.signature(function).parameters)) in FIRST_PARAMETERS
    assert pickle.loads(pickle.dumps(function)) is function
    assert name.removesuffix("_") in {row.name for row in ROWS}
    assert name.removesuffix("_") in {case.op for cases in FAMILIES.load_all().values() for case in cases}
