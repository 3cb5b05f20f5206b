"""Authors' operators: what they get, what they may write, and that an edit always takes effect."""

import inspect
import math
import operator
import re
import sys

import numba
import numpy as np
import pytest
import torch
import xarray as xr

import opplugin as op
from opplugin.errors import CompileError
from opplugin.runtime import kernels, target
from opplugin.runtime.compiler import build

X = np.linspace(-3, 3, 600, dtype=np.float32).reshape(3, 200)
GAIN = 2.0


def plus(a, b):
    return a + b


@numba.njit
def amplified(x):
    return GAIN * x


def test_what_an_author_gets(tier):
    @op.define_op(dtypes="floats int32")
    def softer(x, y, weight=3):
        """Its docstring."""
        return x * weight - y

    assert (softer.__doc__, op.softer, "softer" in op.operators()) == ("Its docstring.", softer, True)
    assert list(inspect.signature(softer).parameters) == ["x", "y", "weight", "out"]
    assert (op.explain("softer", X, 1.0).api, op.explain(softer, X, 1.0).tier) == ("aclnnSofter", tier)
    out = np.empty(X.shape, np.float64)
    assert softer(X, X[0], weight=2, out=out) is out
    np.testing.assert_array_equal(out, X * 2 - X[0])
    assert softer(X.astype(np.float16), 0.1).dtype == np.float16
    assert torch.equal(softer(torch.ones(2, dtype=torch.int32), 1), torch.tensor([2, 2], dtype=torch.int32))
    assert softer(xr.DataArray(X, dims=("a", "b")), 1.0).dims == ("a", "b")
    with pytest.raises(NotImplementedError, match=r"softer\(\): not implemented for int64"):
        softer(np.arange(3), 1)


def test_dtype_lists_decide_the_row_in_the_matrix():
    op.define_op(lambda x: x * x, name="squared", dtypes="floats complex", aicore="float32")
    matrix = op.compatibility_matrix("squared", socs="host")
    outcomes = [matrix["squared", dtype, "host"].outcome for dtype in ("float32", "complex64", "int8")]
    assert outcomes == ["aicore", "aicpu", "undefined"]


def test_the_numpy_version_serves_legacy():
    marked = op.define_op(lambda x: x, name="marked", numpy=np.negative)
    assert marked(X)[0, 0] == -3
    with op.options(force_legacy=True):
        assert marked(X)[0, 0] == 3


def test_reductions(tier):
    distance = op.define_op(
        lambda x, y: (x - y) ** 2, name="distance", combine=plus, finish=lambda total, _: math.sqrt(total)
    )
    np.testing.assert_allclose(distance(X, X[0], 1), np.linalg.norm(X - X[0], axis=1), 1e-6)
    assert distance(X, 0.0, axis=(0, 1), keepdims=True).shape == (1, 1)
    assert distance(X[:0], 1.0) == 0
    peak = op.define_op(
        lambda x: -abs(x), name="peak", dtypes="reals", combine=np.maximum, identity=-math.inf
    )
    assert peak(np.array([[-4, 9], [7, -8]]), 0).tolist() == [-4, -8]
    total = op.define_op(lambda x: x, name="total", combine=operator.add)
    np.testing.assert_allclose(total(np.full((300_000, 2), 0.1, np.float32), 0), 30_000, 1e-6)


def test_merges_with_built_in_operators():
    cube = op.define_op(lambda x: x**3, name="cube")
    largest = op.define_op(lambda x: abs(x), name="largest", combine=max)
    fused = op.fuse(lambda x: largest(cube(x + 1), 1))
    assert [launch.op for launch in op.explain(fused, X).launches] == ["Add+Cube+Largest"]
    np.testing.assert_allclose(fused(X), np.abs((X + 1) ** 3).max(1), 1e-6)


def branching(x):
    if x > 1:
        y = amplified(x)
        y += 1
        return y
    elif x > -1:
        return 0
    return math.exp(x) - 1


FORMULAS = {
    "branches": (branching, lambda x: np.where(x > 1, 2 * x + 1, np.where(x > -1, 0, np.expm1(x)))),
    "math": (
        lambda x: math.log(math.cosh(x), 2) + math.atan2(x, 2) * math.log(3),
        lambda x: np.log2(np.cosh(x)) + np.arctan2(x, 2) * np.log(3),
    ),
    "numpy": (lambda x: np.where(x > 0, np.exp(-x), np.clip(x, -2, -1)) * np.float32(2), None),
    "powers": (lambda x: abs(x) ** 1.7 + 2**x + (1 + x**2) ** -0.5, None),
    "outside_the_domain": (
        lambda x: math.sqrt(x) + math.exp(400 * x),
        lambda x: np.sqrt(x) + np.exp(400 * x),
    ),
}


@pytest.mark.parametrize("name", FORMULAS)
def test_ordinary_python(name, tier):
    formula, reference = FORMULAS[name]
    with np.errstate(all="ignore"):
        expected = (reference or formula)(X)
    np.testing.assert_allclose(op.define_op(formula, name=name)(X), expected, 1e-5, 1e-6)


@pytest.mark.parametrize("name", ["branches", "math", "numpy", "powers"])
def test_ordinary_python_vectorises(name, monkeypatch):
    built, address_of = [], kernels.address_of
    monkeypatch.setattr(kernels, "address_of", lambda *given: built.append(given[0]) or address_of(*given))
    op.define_op(FORMULAS[name][0], name=name)(X)
    (body,) = (function for function in built if function.__name__ == "body")
    assert re.search(r"store <\d+ x float>", str(build.optimised_module(body, "body", target.host())))


@pytest.mark.parametrize("function", [np.sin, np.cos, np.tan])
def test_angles_of_any_size(function):
    any_bits = np.random.default_rng(0).integers(0, 2**32, 200_000, np.uint32).view(np.float32)
    near_zeros = np.float32([*(np.arange(1, 9999) * np.pi / 2), 16367173 * 2.0**72, -0.0])
    angles = np.concatenate([any_bits[np.isfinite(any_bits)], near_zeros])
    periodic = op.define_op(lambda x: function(x), name="periodic")
    np.testing.assert_array_max_ulp(periodic(angles), function(angles.astype(float)).astype(np.float32), 4)
    assert np.isnan(periodic(np.float32([np.inf, np.nan]))).all()


def test_a_formula_that_cannot_vectorise_is_quiet(capfd, tmp_path):
    with op.options(cache_dir=tmp_path):
        total = op.define_op(lambda x: math.lgamma(x + 4), name="log_factorials", combine=plus)(X)
    assert total == pytest.approx(sum(math.lgamma(x + 4) for x in X.flat), 1e-5)
    assert capfd.readouterr().err == ""


def test_edits_in_a_process_take_effect(monkeypatch, tier):
    table, offset = np.array([1.0]), 0.0
    edited = op.define_op(lambda x: amplified(x) * table[0] + offset, name="edited")
    fused = op.fuse(lambda x: edited(x) * 1)

    def gives(expected):
        for function in (fused, edited) * 2:
            assert function(np.ones(3, np.float32))[0] == expected

    gives(2)
    monkeypatch.setattr(sys.modules[__name__], "GAIN", 3.0)
    gives(3)
    offset = 1.0
    gives(4)
    table[0] = 2
    gives(7)
    monkeypatch.setattr(sys.modules[__name__], "amplified", lambda x: -x)
    gives(-1)


def test_operators_of_one_name_stay_apart(tier):
    def adder(amount):
        return op.define_op(lambda x: x + amount, name="shifted")

    one, two, own_exp = adder(1.0), adder(2.0), op.define_op(lambda x: x, name="exp")
    assert [float(function(np.float32(0))) for function in (one, two, own_exp, op.exp)] == [1, 2, 0, 1]
    assert op.shifted is two
    assert f"{__name__}.exp" in op.operators()


def bad_helper(x):
    return x.missing  # the fault


def calls_bad_helper(x):
    return bad_helper(x) + 1


def raises(x):
    if x < 0:
        raise ValueError  # the fault
    return x


def uses_a_dict(x):
    return x * FORMULAS["k"]  # the fault


def uses_an_operator(x):
    return op.exp(x)  # the fault


def allocates(x):
    y = x + 1
    return np.zeros(3)[0] + y  # the fault


@pytest.mark.parametrize("formula", [calls_bad_helper, raises, uses_a_dict, uses_an_operator, allocates])
def test_errors_point_at_the_authors_line(formula):
    lines, first = inspect.getsourcelines(bad_helper if formula is calls_bad_helper else formula)
    line = first + next(index for index, text in enumerate(lines) if "the fault" in text)
    with pytest.raises(CompileError, match=re.escape(f'File "{__file__}", line {line}')):
        op.define_op(formula)(X)


@pytest.mark.parametrize("formula", [lambda x: (x, x), lambda x: x if x > 0 else None])
def test_a_formula_must_give_a_number(formula):
    with pytest.raises(CompileError, match=re.escape(__file__)):
        op.define_op(formula, name="no_number")(X)


@pytest.mark.parametrize(
    ("formula", "keywords", "message"),
    [
        (lambda x: x, {}, "pass name="),
        (lambda *x: x, {"name": "f"}, "positional parameters"),
        (lambda out: out, {"name": "f"}, "cannot be named 'out'"),
        (math.exp, {}, "Python function"),
        (plus, {"dtypes": "flaot32"}, "did you mean float32"),
        (plus, {"promote": "up"}, "choose one of"),
        (plus, {"finish": plus}, "needs combine"),
        (plus, {"combine": lambda a: a}, "combine must take 2"),
        (plus, {"replaces": "aclnnTanhh"}, "did you mean aclnnTanh"),
        (plus, {"replaces": "aclnnTanh"}, "has 1 argument"),
        (plus, {"replaces": "aclnnMean"}, "pointwise"),
    ],
)
def test_bad_definitions(formula, keywords, message):
    before = op.operators()
    with pytest.raises((TypeError, ValueError), match=message):
        op.define_op(formula, **keywords)
    assert op.operators() == before


def test_replacing_a_built_in_api():
    fused = op.fuse(lambda x: op.tanh(x) * 2)
    exact, _ = op.tanh(X), fused(X)
    op.define_op(lambda x: x / (1 + abs(x)), name="cheap_tanh", dtypes="float32", replaces="aclnnTanh")
    np.testing.assert_allclose([op.tanh(X), op.tanh_(X.copy()), fused(X) / 2], [X / (1 + abs(X))] * 3, 1e-6)
    assert op.explain(op.tanh, X).launches[0].op == "CheapTanh"
    np.testing.assert_allclose(op.tanh(X.astype(float)), exact, 1e-6)


def test_a_replacement_that_does_not_compile_leaves_the_built_in(caplog):
    op.define_op(bad_helper, replaces="aclnnTanh")
    np.testing.assert_allclose(op.tanh(X), np.tanh(X), 1e-6)
    assert "missing" in caplog.text
