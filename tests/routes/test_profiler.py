"""`profile()`, strict mode and its fixture."""

import asyncio
import contextvars
import csv
import json
import sys
import threading
import weakref

import numpy as np
import pytest
import torch

import opplugin as op
from opplugin import settings
from opplugin.aclnn import planning
from opplugin.router import profiler
from opplugin.router.route import Route

pytest_plugins = ["pytester"]

X, LONGS, MASK = np.ones((2, 3), np.float32), np.arange(3), np.array([True, False, True])


def next_line(count=1):
    return f"{__file__}:{sys._getframe(1).f_lineno + count}"


def test_records_every_call_with_its_route_and_site():
    op.minimum(X, X[0])
    with op.profile() as profile:
        site = next_line()
        result = op.minimum(X, X[0])
        with op.options(soc="ascend910b"):
            op.masked_fill(LONGS, MASK, 7)
            with pytest.raises(op.AclnnError):
                op.masked_fill(X.astype("f8"), MASK, 7)
        with op.options(force_legacy=True):
            op.cat([X, X])
        with pytest.raises(IndexError):
            op.index_select(X, 0, [5])
        op.explain("min", X)
    op.minimum(X, X)
    np.testing.assert_array_equal(result, X)
    assert [(event.op, event.route.outcome, event.error) for event in profile.events] == [
        ("minimum", "aicore", None),
        ("masked_fill", "aicpu", None),
        ("masked_fill", "refused", "AclnnError"),
        ("cat", "legacy", None),
        ("index_select", "aicore", "IndexError"),
    ]
    first = profile.events[0]
    assert (first.shapes, first.dtypes, str(first.call_site)) == (((2, 3), (3,)), ("float32",) * 2, site)
    assert first.route == op.explain("minimum", X, X[0])
    assert first.seconds > 0
    assert profile.events[3].shapes == ((2, 3), (2, 3))


def test_one_event_for_a_tensor_an_overlap_and_a_swapped_out():
    x = np.arange(4.0)
    with op.profile() as profile:
        site = next_line()
        op.minimum(torch.ones(2), torch.ones(2))
        op.minimum(x[:-1], x[:-1], out=x[1:])
        op.minimum(x, x, out=np.empty(4, x.dtype.newbyteorder()))
    assert len(profile.events) == 3
    assert str(profile.events[0].call_site) == site
    assert x.tolist() == [0, 0, 1, 2]


def test_plans_are_shared_with_the_scope_outside(monkeypatch):
    op.minimum(X, X)
    with op.profile():
        op.min(X)
    monkeypatch.delattr(planning, "make_plan")
    with op.profile() as profile:
        op.minimum(X, X)
    assert op.min(X) == 1
    assert profile.calls == 1


def test_profiles_nest_with_each_other_and_with_other_observers():
    seen = []

    def observer(operator, *call):
        seen.append(operator.schema.name)
        return operator.run(*call)

    with settings.observed(observer), op.profile() as outer:
        op.min(X)
        with op.options(num_threads=1), op.profile() as inner:
            op.minimum(X, X)
    assert [event.op for event in outer.events] == seen == ["min", "minimum"]
    assert inner.events == outer.events[1:]


def test_configure_applies_inside_a_profile():
    with op.profile() as profile:
        try:
            op.configure(jit_compile=True)
            op.min(X)
        finally:
            op.configure(jit_compile=False)
    assert profile.events[0].route.tier == "legacy"


def test_follows_tasks_and_copied_contexts_until_it_ends():
    async def task():
        op.min(X)

    with op.profile() as profile:
        asyncio.run(task())
        context = contextvars.copy_context()
        for target in (lambda: context.run(op.min, X), lambda: op.minimum(X, X)):
            thread = threading.Thread(target=target)
            thread.start()
            thread.join()
    context.run(op.min, X)
    assert [event.op for event in profile.events] == ["min", "min"]
    assert len({event.thread for event in profile.events}) == 2


def test_memory_is_bounded_and_totals_stay_exact(monkeypatch):
    monkeypatch.setattr(profiler, "MAX_GROUPS", 4)
    x = X.copy()
    held = weakref.ref(x)
    with op.profile(max_events=5) as profile:
        for number in range(30):
            exec(compile("op.min(x)", f"cell{number}", "exec"), {"op": op, "x": x})
    del x
    assert held() is None
    assert [event.call_site.file for event in profile.events] == [f"cell{number}" for number in range(25, 30)]
    assert sorted(group.calls for group in profile.groups) == [1, 1, 1, 1, 26]
    assert (profile.calls, profile.dropped) == (30, 25)
    assert "30 AICore\nThe first 25 are counted" in profile.summary()
    with pytest.raises(ValueError, match="max_events"), op.profile(-1):
        pass


def test_summary_takes_events_of_other_tiers():
    with op.profile() as profile:
        assert str(profile) == "No calls were recorded."
        site = next_line()
        op.min(X)
        profile.record(
            profile.events[0]._replace(op="conv", route=Route("torch", "aten::conv", ""), seconds=2)
        )
    header, slowest, ours, totals = profile.summary(by_call_site=True).splitlines()
    assert header.split()[:3] == ["Operator", "API", "Route"]
    assert slowest.split()[:3] == ["conv", "aten::conv", "torch"]
    assert ours.split()[:4] == ["min", "aclnnMin", "AICore", "float32"]
    assert site in ours
    assert totals.startswith("2 calls")


def test_exports_keep_text_as_text(tmp_path):
    name = '=SUM(1,2)"\né.py'
    with op.profile() as profile:
        exec(compile("op.min(X)\nop.min(X, 1)", name, "exec"))
    profile.export_chrome_trace(tmp_path / "trace.json")
    profile.export_csv(tmp_path / "calls.csv")
    first, second = json.loads((tmp_path / "trace.json").read_text())["traceEvents"]
    assert (first["name"], first["ph"], first["args"]["call_site"]) == ("min", "X", f"{name}:1")
    assert 0 < first["ts"] < first["ts"] + first["dur"] < second["ts"]
    with open(tmp_path / "calls.csv", encoding="utf-8", newline="") as file:
        rows = list(csv.DictReader(file))
    assert [(row["api"], row["shapes"], row["call_site"]) for row in rows] == [
        ("aclnnMin", "[2, 3]", f"'{name}:1"),
        ("aclnnMinDim", "[2, 3]", f"'{name}:2"),
    ]


@pytest.mark.parametrize(
    ("changes", "dtype", "error", "cause"),
    [
        ({"soc": "ascend910b"}, "int64", op.StrictError, "int32 would reach AICore"),
        ({}, "complex64", op.StrictError, "AICPU"),
        ({"disable": "aclnnInplaceMaskedFillScalar"}, "int64", op.StrictError, "is disabled"),
        ({"jit_compile": True}, "int64", op.StrictError, "jit_compile"),
        ({"soc": "ascend910b"}, "float64", op.AclnnError, "161002"),
    ],
)
def test_strict_fails_on_every_offending_call(changes, dtype, error, cause):
    x = np.zeros(3, dtype)
    with op.options(**changes, strict=True):
        assert not op.explain("masked_fill_", x, MASK, 1).passes_strict
        for _ in range(2):
            site = next_line(2)
            with pytest.raises(error) as caught:
                op.masked_fill(x, MASK, 1, out=x)
            assert f"masked_fill(): strict mode rejects the call at {site}: " in str(caught.value)
            assert cause in str(caught.value)
            with op.profile() as profile, pytest.raises(error):
                op.masked_fill(x, MASK, 1, out=x)
            assert not profile.events[0].route.passes_strict
    assert not x.any()


def test_strict_passes_aicore_and_calls_without_facts_and_caches_them():
    with op.options(soc="ascend910b", strict=True), settings.entered(settings.Scope(settings.current())):
        assert op.min(X) == 1
        assert not op.asin(X - 1).any()
        assert len(settings.scope()) == 2


def test_fused_function_is_judged_by_its_operators():
    fused, unknown = op.fuse(lambda x: op.masked_fill(x, MASK, 1) + x), op.fuse(lambda x: op.asin(x) + x)
    with op.options(soc="ascend910b", strict=True):
        assert [op.explain(each, X).outcome for each in (fused, unknown)] == ["aicore", "unknown"]
        with pytest.raises(op.StrictError, match="MaskedFill on ascend910b has no AICore kernel for int64"):
            fused(LONGS)


def test_fixture(pytester):
    pytester.makepyfile(
        """
        import contextlib, numpy as np, opplugin as op, pytest
        from concurrent.futures import ThreadPoolExecutor

        def fill(dtype):
            op.masked_fill(np.ones(1, dtype), np.ones(1, bool), 0)

        @pytest.fixture
        def chip():
            with op.options(soc="ascend910b"):
                yield

        def test_passes(chip, opplugin_strict):
            fill("int32")
            with op.options(strict=False):
                fill("int64")

        def test_aicpu(chip, opplugin_strict):
            fill("int64")

        def test_swallowed(opplugin_strict, chip):
            with contextlib.suppress(RuntimeError):
                fill("float64")

        def test_thread(opplugin_strict):
            with ThreadPoolExecutor(1) as pool:
                pool.submit(fill, "complex64").result()

        def test_expected(opplugin_strict):
            pytest.raises(op.StrictError, fill, "complex64")
            opplugin_strict.clear()

        def test_afterwards():
            fill("complex64")
        """
    )
    result = pytester.runpytest_inprocess("-p", "pytest_opplugin", "-p", "no:cacheprovider")
    result.assert_outcomes(passed=3, failed=3)
    result.stdout.fnmatch_lines(["The test caught these errors:", "*test_fixture.py:5: *float64*"])
