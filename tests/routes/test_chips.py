"""Routing by a chip's facts, and the text of a route."""

import logging
import pickle

import numpy as np
import pytest

import opplugin as op
from opplugin import chips, dtypes
from opplugin.chips.placement import is_lossless
from opplugin.ops.declare import OVERLOADS
from tests.harness import child

MASK = np.array([True, False, True])


def ones(dtype, shape=3):
    return np.ones(shape, dtypes.as_dtype(dtype).numpy)


def explain(soc, name, dtype, *more, **settings):
    x = ones(dtype)
    others = {"masked_fill": (MASK, 1), "minimum": (x,), "logaddexp2": (x,), "mse_loss": (x,)}
    with op.options(soc=soc, **settings):
        return op.explain(name, x, *(more or others.get(name, ())))


@pytest.mark.parametrize(
    ("soc", "name", "dtype", "more", "launch"),
    [
        ("host", "masked_fill", "int64", (), ("MaskedFill", "aicore")),
        ("host", "masked_fill", "complex64", (), ("MaskedFill", "aicpu")),
        ("ascend910b", "masked_fill", "int64", (), ("MaskedFill", "aicpu")),
        ("ascend910b", "masked_fill", "bfloat16", (), ("MaskedFill", "aicore")),
        ("ascend950", "masked_fill", "int64", (), ("MaskedFill", "aicore")),
        ("ascend910b", "masked_fill", "uint8", (), None),
        ("ascend910b", "masked_fill", "float64", (), None),
        ("ascend910", "masked_fill", "bfloat16", (), None),
        ("ascend310p", "minimum", "float64", (), ("Minimum", "aicpu")),
        ("ascend310p", "minimum", "bool", (), ("LogicalAnd", "aicore")),
        ("ascend910b", "min", "int32", (0,), None),
        ("ascend950", "min", "int32", (0,), ("ArgMinWithValue", "aicore")),
        ("ascend910b", "min", "bool", (), ("ReduceMin", "aicore")),
        ("ascend910b", "mse_loss", "float64", (), None),
        ("ascend910b", "logaddexp2", "float64", (), None),
        ("ascend910b", "index_select", "float32", (0, [0]), ("GatherV3", "aicore")),
        ("ascend950", "index_select", "float32", (0, [0]), ("GatherV2", "aicore")),
        ("ascend950", "cumprod", "float32", (0,), ("Cumprod", "aicpu")),
        ("ascend910b", "minimum", "longdouble", (), None),
        ("ascend310p", "asin", "bfloat16", (), None),
    ],
)
def test_routes_as_upstream_does(soc, name, dtype, more, launch):
    route = explain(soc, name, dtype, *more)
    assert route.tier == ("aclnn" if launch else "refused")
    assert [(each.op, each.core) for each in route.launches] == ([launch] if launch else [])


def test_refusal_lists_what_is_accepted_and_writes_nothing():
    x, out = ones("float64"), np.zeros(3)
    op.logaddexp2(x, x, out=np.zeros(3))
    with op.options(soc="ascend910b"), pytest.raises(op.AclnnError) as caught:
        op.logaddexp2(x, x, out=out)
    assert "it accepts bfloat16, float16, float32 (error 161002" in str(caught.value)
    assert pickle.loads(pickle.dumps(caught.value)).status == 161002
    assert not out.any()


def test_chip_without_bfloat16_refuses_it_in_any_operand():
    with op.options(soc="ascend910"):
        assert "lacks" in op.explain("minimum", ones("float32"), ones("bfloat16")).reason
        assert op.explain("minimum", ones("float32"), ones("float32"), out=ones("bfloat16")).tier == "refused"


@pytest.mark.parametrize("soc", chips.NAMES)
def test_chips_take_eight_dimensions(soc):
    with op.options(soc=soc):
        assert op.explain("min", ones("float32", (1,) * 8)).tier == "aclnn"
        route = op.explain("min", ones("float32", (1,) * 9))
    assert route.tier == ("aclnn" if soc == "host" else "refused")
    assert soc == "host" or "at most 8 dimensions" in route.reason


def test_cast_is_reported_but_not_executed():
    x = np.array([2**24 + 1, 2**24 + 3])
    with op.options(soc="ascend310p"):
        route, (smallest, _) = op.explain("min", x, 0), op.min(x, 0)
    assert route.casts == ((dtypes.INT64, dtypes.FLOAT32, "aicpu"),)
    assert (route.launches[0].core, route.outcome) == ("aicore", "aicpu")
    assert "int64 to float32 on AICPU, which can lose information" in str(route)
    assert (smallest, smallest.dtype) == (2**24 + 1, np.int64)


@pytest.mark.parametrize(("name", "dtype"), [("asin", "float32"), ("floor", "int32"), ("sum", "bool")])
def test_says_when_there_is_no_fact(name, dtype):
    route = explain("ascend910b", name, dtype)
    assert (route.tier, route.known, route.outcome) == ("aclnn", False, "unknown")
    assert "no facts" in route.reason
    assert "AICore" not in str(route)


def test_says_when_facts_are_borrowed_or_partial():
    assert "facts of aclnnAdd;" in str(explain("ascend910b", "add_", "float32", ones("float32")))
    assert "Casts before the kernel were not analysed" in str(explain("ascend910b", "add", "float32", 2))


@pytest.mark.parametrize(
    ("soc", "dtype", "advice"),
    [
        ("ascend910b", "int64", "int32 would reach AICore; casting to it can lose information"),
        ("ascend910b", "uint8", "int32 would reach AICore; casting to it loses nothing"),
        ("ascend910b", "float64", "float32 would reach AICore; casting to it can lose information"),
        ("ascend310p", "bfloat16", "float32 would reach AICore; casting to it loses nothing"),
        ("ascend910b", "complex64", None),
        ("ascend910b", "float32", None),
    ],
)
def test_advises_a_dtype(soc, dtype, advice):
    route = explain(soc, "masked_fill", dtype)
    assert (route.advice and str(route.advice)) == advice
    assert advice is None or advice in str(route)


def test_lossless_casts_agree_with_numpy():
    kinds = dtypes.ALL - dtypes.EXTENDED - {dtypes.BFLOAT16}
    for source in kinds:
        for target in kinds:
            rounds = source.is_integer and source.itemsize == 8 and target.is_inexact  # NumPy calls it safe
            assert is_lossless(source, target) == (np.can_cast(source.numpy, target.numpy) and not rounds)
    assert not is_lossless(dtypes.BFLOAT16, dtypes.FLOAT16)
    assert not is_lossless(dtypes.FLOAT16, dtypes.BFLOAT16)


@pytest.mark.parametrize("soc", ["host", "ascend910", "ascend910b", "ascend310p"])
def test_jit_compile_goes_legacy_and_is_off_by_default(soc):
    assert explain(soc, "minimum", "float32").tier == "aclnn"
    route = explain(soc, "masked_fill", "float64", jit_compile=True)
    assert (route.tier, route.reason) == ("legacy", "jit_compile is set")


@pytest.mark.parametrize("settings", [{"jit_compile": True}, {"disable": "aclnnMinimum"}])
def test_ascend950_has_no_legacy_path(settings):
    route = explain("ascend950", "minimum", "float32", **settings)
    assert route.tier == "refused"
    assert "ascend950 has no legacy path (error 561003" in route.reason
    assert explain("ascend950", "minimum", "float32", force_legacy=True, **settings).tier == "legacy"


def test_log_names_the_chips_launch(caplog):
    with op.options(soc="ascend910b"), caplog.at_level(logging.DEBUG, "opplugin.launch"):
        op.masked_fill(ones("int64"), MASK, 2)
    assert "launching MaskedFill on aicpu (int64)" in caplog.text


def test_explain_names_the_operator_in_errors_and_writes_nothing():
    x = ones("float32")
    assert op.explain(op.masked_fill_, x, MASK, 5).tier == "aclnn"
    assert (x == 1).all()
    with pytest.raises(RuntimeError, match=r"^masked_fill\(\): only supports boolean"):
        op.explain("masked_fill", x, x, 5)


@pytest.mark.parametrize("soc", chips.ASCEND)
def test_built_in_profiles_cover_the_same_apis(soc):
    apis = chips.profile_of(soc).facts.apis
    assert apis.keys() == chips.profile_of("ascend910b").facts.apis.keys()
    by_lower_case = {api.lower(): api for api in apis}
    for overload in OVERLOADS:  # a name that differs only in case would silently lose its facts
        assert all(by_lower_case.get(api.lower(), api) == api for api in overload.schema.apis)


def test_own_profile_changes_its_base_and_is_read_again(tmp_path):
    path = tmp_path / "Mine.toml"
    path.write_text('base = "ascend910b"\n[ops.MaskedFill]\naicore = ["int64"]')
    route = explain(path, "masked_fill", "int64")
    assert (route.soc, route.outcome) == ("Mine", "aicore")
    assert explain(str(path), "masked_fill", "int32").outcome == "aicpu"
    assert explain(path, "masked_fill", "uint8").outcome == "refused"
    with op.options(soc=path):
        path.write_text('[apis]\naclnnInplaceMaskedFillScalar = { accepts = "floats" }')
        with op.options(num_threads=1):
            assert op.explain("masked_fill", ones("int64"), MASK, 1).outcome == "aicore"
    assert explain(path, "masked_fill", "int64").outcome == "refused"
    assert explain(path, "masked_fill", "float32").outcome == "unknown"


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (None, "cannot read"),
        ("name = ", "invalid TOML"),
        ('base = "ascend91b"', "did you mean ascend910b"),
        ("max_dim = 4", "did you mean max_dims"),
        ('[apis.aclnnAbs]\naccepts = "flaot32"', r"apis\.aclnnAbs\.accepts: .*did you mean float32"),
        ('[apis.aclnnAbs]\naccept = "bool"', "did you mean accepts"),
        ('[apis.aclnnAbs]\nop = "Abs"', r"apis\.aclnnAbs: unknown entry of \[ops\] 'Abs'"),
        ("[apis.abs]", "aclnn"),
        ("apis = 3", "apis: "),
    ],
)
def test_bad_profile_is_refused_with_its_cause(tmp_path, text, cause):
    path = tmp_path / "bad.toml"
    if text is not None:
        path.write_text(text)
    with pytest.raises(ValueError, match=rf"bad\.toml.*{cause}"):
        op.options(soc=path)


def test_chip_names_as_typed():
    assert explain(" Ascend910_93", "minimum", "float32").soc == "ascend910b"
    with pytest.raises(ValueError, match="did you mean ascend910b"):
        op.options(soc="910b")


def test_nothing_of_this_loads_with_opplugin():
    script = """
        import sys
        lazy = 'chips.', 'matrix', 'cli', 'bench', 'router.route', 'router.profiler', 'router.explain'
        print(*[name for name in sys.modules if name.removeprefix('opplugin.').startswith(lazy)])
    """
    assert child.run(script)[0].split() == []
