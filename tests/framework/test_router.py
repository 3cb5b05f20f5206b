import logging

import numpy as np
import pytest

import opplugin as op
from opplugin import settings
from opplugin.aclnn.apis import APIS
from tests.harness import child

X = np.array([[3, 1, 2], [0, 5, -4]], np.float32)


def test_default_route_is_aclnn_on_aicore():
    route = op.explain(op.min, X, 1)
    assert (route.tier, route.api) == ("aclnn", "aclnnMinDim")
    assert [(launch.op, launch.core) for launch in route.launches] == [("ArgMinWithValue", "aicore")]


def test_host_sends_complex_to_aicpu():
    assert op.explain("masked_fill", X.astype(complex), X > 0, 0).launches[0].core == "aicpu"


def test_explain_runs_nothing():
    x = X.copy()
    assert op.explain("masked_fill_", x, x > 0, 9).api == "aclnnInplaceMaskedFillScalar"
    assert op.explain("Masked_Fill_", x, x > 0, np.array(9.0)).api == "aclnnInplaceMaskedFillTensor"
    assert (x == X).all()


@pytest.mark.parametrize(
    ("changes", "x", "reason"),
    [
        ({"force_legacy": True}, X, "force_legacy"),
        ({"force_legacy": True, "soc": "ascend950"}, X, "force_legacy"),
        ({"disable": "aclnnMin, aclnnminimum"}, X, "aclnnMinimum is disabled"),
        ({}, X.astype(np.longdouble), "longdouble"),
    ],
)
def test_goes_legacy(changes, x, reason):
    op.minimum(x, 1)
    with op.options(**changes):
        route = op.explain(op.minimum, x, 1)
        assert route.tier == "legacy"
        assert reason in route.reason
        np.testing.assert_array_equal(op.minimum(x, 1), np.minimum(x, 1), strict=True)


def test_missing_api_goes_legacy_and_is_logged_once(monkeypatch, caplog):
    monkeypatch.delitem(APIS.load_all(), "aclnnLogAddExp2")
    x = np.ones((1, 1, 1, 1, 1, 1, 7))
    assert [op.logaddexp2(x, x).sum() for _ in range(3)] == [14] * 3
    assert [record.getMessage() for record in caplog.records] == [
        "opplugin: using the legacy tier: aclnnLogAddExp2 is missing"
    ]


@pytest.mark.parametrize("changes", [{"aclnn_only": True}, {"soc": "ascend950"}])
def test_raises_where_there_is_no_fallback(changes):
    with op.options(disable=["aclnnMinimum"], **changes), pytest.raises(op.AclnnError, match="disabled"):
        op.minimum(X, X)


def test_kernel_error_is_not_retried_on_legacy(caplog):
    with pytest.raises(IndexError, match=r"index_select\(\).* 3 is out of bounds"):
        op.index_select(X, 1, [0, 3])
    assert not caplog.records


def test_plans_ignore_addresses_and_scalar_values():
    with settings.entered(settings.Scope(settings.current())):
        for value in (4.5, 5.25, 99.0):
            np.testing.assert_array_equal(op.minimum(X + value, value), np.minimum(X + value, value))
        assert len(settings.scope()) == 1


def test_plan_cache_is_bounded(monkeypatch):
    monkeypatch.setattr(settings, "MAX_PLANS", 8)
    with settings.entered(settings.Scope(settings.current())):
        for size in range(1, 40):
            assert op.min(np.arange(size, dtype=np.float32)) == 0
            assert 0 < len(settings.scope()) <= 8


def test_every_launch_is_logged_at_debug_level(caplog):
    for _ in range(2):
        op.min(X, 1)
    with caplog.at_level(logging.DEBUG, "opplugin.launch"):
        op.min(X, 1)
        op.min(X, 1)
    op.min(X, 1)
    assert ["ArgMinWithValue on aicore" in record.getMessage() for record in caplog.records] == [True, True]


_WITHOUT_NUMBA = """
    x = np.array([[3, 1], [0, 5]], 'f4')
    for _ in range(3):
        assert op.min(x, 1).indices.tolist() == [1, 0] and op.minimum(x, 2).max() == 2
    assert op.explain(op.min, x, 1).tier == 'legacy'
"""


@pytest.mark.parametrize(
    ("before", "variables", "reason"),
    [
        ("sys.modules['numba'] = None", {}, "numba failed to import"),
        ("sys.modules['llvmlite'] = None", {}, "llvmlite failed to import"),
        ("", {"NUMBA_DISABLE_JIT": 1}, "NUMBA_DISABLE_JIT"),
    ],
)
def test_works_without_numba_and_says_why_once(tmp_path, before, variables, reason):
    prelude = f"import sys\n{before}\n{child.PRELUDE}"
    _, said = child.run(_WITHOUT_NUMBA, prelude=prelude, OPPLUGIN_CACHE_DIR=tmp_path, **variables)
    assert len(said.splitlines()) == 1
    assert reason in said


def test_imports_stay_light():
    script = """
        op.min(np.ones((3, 2), 'f4'), 1)
        heavy = {'torch', 'xarray', 'ml_dtypes', 'scipy', 'numba', 'llvmlite', 'typer', 'rich'}
        print(*sorted(heavy & set(sys.modules)))
    """
    op.min(np.ones((3, 2), "f4"), 1)
    assert child.run(script)[0].split() == ["llvmlite"]
    assert child.run(script, OPPLUGIN_FORCE_LEGACY=1)[0].split() == []
