"""What a fused function may do, what it is told when it may not, and that no answer is stale."""

import collections
import functools
import math
import operator
import pickle
import sys
import types
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytest
import torch

import opplugin as op
from opplugin.fusion.purity import Proof

X = np.arange(1, 7, dtype=np.float32)
SCALE = 2.0
CONFIG = types.ModuleType("config")
CONFIG.scale = 2.0


def scaled(x, extra=1.0):
    return x * SCALE * extra


@op.fuse
def through_a_helper(x):
    return scaled(x) * CONFIG.scale


OPERATORS = {
    **{name: name for name in ("add", "sub", "mul", "pow", "lt", "le", "gt", "ge", "eq", "ne")},
    **{"truediv": "div", "floordiv": "floor_divide", "mod": "remainder"},
    **{"and_": "bitwise_and", "or_": "bitwise_or", "xor": "bitwise_xor"},
}


@pytest.mark.parametrize("name", OPERATORS)
def test_python_operators_are_ours(name, tier):
    python, ours = getattr(operator, name), getattr(op, OPERATORS[name])
    a, b = np.array([7, 2, 5], np.int32), np.array([2, 3, 5], np.int32)
    results = op.fuse(lambda x, y: (python(x, y), python(x, 4), python(4, y), python(a, y)))(a, b)
    for result, expected in zip(results, (ours(a, b), ours(a, 4), ours(4, b), ours(a, b)), strict=True):
        np.testing.assert_array_equal(result, expected, strict=True)


def test_globals_helpers_and_module_attributes_are_never_stale(monkeypatch, tier):
    module, outer = sys.modules[__name__], op.fuse(lambda x: through_a_helper(x))

    def gives(factor):
        for function in (through_a_helper, outer) * 2:
            np.testing.assert_array_equal(function(X), X * factor)

    gives(4)
    monkeypatch.setattr(module, "SCALE", 5.0)
    gives(10)
    monkeypatch.setattr(CONFIG, "scale", 7.0)
    gives(35)
    monkeypatch.setattr(scaled, "__defaults__", (2.0,))
    gives(70)
    monkeypatch.setattr(scaled, "__code__", (lambda x, extra: x).__code__)
    gives(7)
    monkeypatch.setattr(module, "scaled", op.neg)
    gives(-7)


def test_mutable_state_is_never_stale():
    factor, table, box, weights = 1.0, {"k": 1.0}, types.SimpleNamespace(k=1.0), np.ones(6, np.float32)

    def helper():
        pass

    helper.k = 1.0
    functions = [
        lambda x: x * factor,
        lambda x: x * table["k"],
        lambda x: x * box.k,
        lambda x: x * helper.k,
        lambda x: x * weights,
        lambda x: x * float(weights[0]),
        lambda x, table=table: x * table["k"],
        functools.partial(lambda box, x: x * box.k, box),
    ]
    fused, by_argument = list(map(op.fuse, functions)), op.fuse(lambda x, box: x * box.k)
    for factor in 1.0, 1.0, 4.0:
        table["k"] = box.k = helper.k = weights[:] = factor
        for result in (*(function(X) for function in fused), by_argument(X, box)):
            np.testing.assert_array_equal(result, X * factor)


def test_side_effects_happen_on_every_call():
    calls = 0

    @op.fuse
    def counting(x):
        nonlocal calls
        calls += 1
        return x * calls

    assert [counting(X)[0] for _ in range(3)] == [1, 2, 3]


def test_ordinary_functions_are_traced_once():
    assert Proof(through_a_helper).is_pure
    assert Proof(lambda x, n: op.sum(x, -1) / math.sqrt(x.shape[-1] * n) + np.float32(np.pi)).is_pure
    assert not Proof(lambda x: x * np.random.random()).is_pure


def test_equal_numbers_of_other_types_and_signs():
    fused, integers = op.fuse(lambda x, n: x * n), np.array([1, 2])
    assert [fused(integers, n).dtype for n in (1, 1.0)] == [np.int64, np.float32]
    assert [np.signbit(fused(X, zero)[0]) for zero in (0.0, -0.0)] == [False, True]


def test_shapes_and_flags_steer_the_trace():
    fused = op.fuse(lambda x, *, centre=False: (x - op.mean(x) if centre else x) / len(x))
    for _ in range(3):
        np.testing.assert_allclose(fused(X), X / 6)
    np.testing.assert_allclose(fused(X[:4]), X[:4] / 4)
    np.testing.assert_allclose(fused(x=X, centre=True), (X - 3.5) / 6)


def test_results_keep_their_structure():
    pair = collections.namedtuple("pair", "low high")
    fused = op.fuse(lambda x: {"range": pair(*op.aminmax(x)), "same": x, "rest": [op.max(x, 0).indices, 3]})
    nested = op.fuse(lambda x: [(x + 1,), op.min(x, 0)])
    for _ in range(2):
        result = fused(X)
        assert (result["range"].high, result["rest"]) == (6, [5, 3])
        assert result["same"] is X
        (plus,), smallest = nested(X)
        assert (plus[0], smallest.values, smallest.indices) == (2, 1, 0)


def test_tensors_methods_pickling_and_threads():
    class Layer:
        weight = X.copy()

        @op.fuse
        def forward(self, x):
            return x * self.weight

    for _ in range(2):
        assert torch.equal(through_a_helper(torch.ones(3)), torch.full([3], 4.0))
    assert pickle.loads(pickle.dumps(through_a_helper)) is through_a_helper
    with ThreadPoolExecutor(4) as pool:
        for n, result in enumerate(pool.map(lambda n: Layer().forward(X + n), range(40))):
            np.testing.assert_array_equal(result, (X + n) * X)
    assert Layer.weight.flags.writeable


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda x: x if op.sum(x) > 0 else -x, "opplugin.where"),
        (lambda x: max(x, 0), "opplugin.maximum"),
        (lambda x: math.exp(x), "opplugin.exp"),
        (lambda x: np.exp(x), "opplugin.exp"),
        (lambda x: np.sum(x), "opplugin.sum"),
        (lambda x: op.sum(x, dim=op.argmax(x)), "'dim' must be a number"),
        (lambda x: op.add_(x, 1), "cannot write"),
        (lambda x: op.add(x, 1, out=np.empty(6)), "cannot write"),
        (lambda x: op.relu(x, inplace=True), "cannot write"),
        (lambda x: operator.iadd(x, 1), "cannot write"),
        (lambda x: operator.iadd(np.ones(6), x), "cannot write"),
        (lambda x: operator.setitem(x, 0, 1), "cannot write"),
    ],
)
def test_refusals_say_what_to_write(function, message, tier):
    x = X.copy()
    with pytest.raises(TypeError, match=message):
        op.fuse(function)(x)
    np.testing.assert_array_equal(x, X)


def test_an_array_read_from_outside_cannot_change_under_the_trace():
    def reusing(scratch, x):
        first = x * scratch
        scratch[:] = 5
        return first + x * scratch

    np.testing.assert_array_equal(op.fuse(functools.partial(reusing, np.ones(9)[:6]))(X), X * 6)
    owner = np.ones(6)
    with pytest.raises(ValueError, match="read-only"):
        op.fuse(functools.partial(reusing, owner))(X)
    assert owner.flags.writeable


def test_errors_name_the_operator(tier):
    fused = op.fuse(lambda x, y: op.exp(x) + y)
    fused(X, X)
    with pytest.raises(RuntimeError, match=r"(?s)must match.*raised by add\(float32\[6\], float32\[4\]"):
        fused(X, X[:4])
    with pytest.raises(TypeError, match="masked"):
        fused(X, np.ma.array(X))
    with pytest.raises(AttributeError, match=r"opplugin\.sum\(x\)"):
        op.fuse(lambda x: x.sum())(X)
    with pytest.warns(UserWarning, match="target size"):
        op.fuse(lambda x, y: op.mse_loss(x, y) * 2)(X, X[:1])


def test_a_traced_array_cannot_outlive_its_call():
    kept = []
    op.fuse(lambda x: kept.append(x + 1))(X)
    with pytest.raises(RuntimeError, match="return it instead"):
        kept[0] * 2
