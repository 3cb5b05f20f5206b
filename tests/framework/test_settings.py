import asyncio
import os
import threading

import pytest

import opplugin as op
from opplugin import settings


@pytest.fixture
def environment(monkeypatch):
    before = settings.process_scope[0]

    def read(**variables):
        for name, value in variables.items():
            monkeypatch.setenv(name, value)
        settings.read_environment()
        return settings.current()

    yield read
    settings.process_scope[0] = before


def test_blocks_nest_and_restore():
    with op.options(soc="ascend910b", num_threads=1):
        with pytest.raises(KeyError), op.options(force_legacy=True):
            raise KeyError(settings.current())
        assert (settings.current().soc, settings.current().force_legacy) == ("ascend910b", False)
        with op.options(soc="host"):
            assert settings.current().num_threads == 1
    assert settings.current().soc == "host"


@pytest.mark.usefixtures("environment")
def test_configure_reaches_other_threads_and_options_does_not():
    seen = []
    op.configure(soc="ascend310p")
    with op.options(force_legacy=True):
        thread = threading.Thread(target=lambda: seen.append(settings.current()))
        thread.start()
        thread.join()
    assert (seen[0].soc, seen[0].force_legacy) == ("ascend310p", False)


def test_tasks_keep_their_own_options():
    async def tier(forced):
        with op.options(force_legacy=forced):
            await asyncio.sleep(0)
            return op.explain(op.minimum, [1.0], [2.0]).tier

    async def both():
        return await asyncio.gather(tier(True), tier(False))

    assert asyncio.run(both()) == ["legacy", "aclnn"]


def test_environment_works_as_typed(environment):
    read = environment(
        OPPLUGIN_FORCE_LEGACY="ON",
        OPPLUGIN_ACLNN_ONLY="",
        OPPLUGIN_SOC=" Ascend910B",
        OPPLUGIN_DISABLE="aclnnMinimum, ACLNNMIN,",
        OPPLUGIN_CACHE_DIR="~/kernels",
        OMP_NUM_THREADS="3,1",
    )
    assert (read.force_legacy, read.aclnn_only, read.soc, read.num_threads) == (True, False, "ascend910b", 3)
    assert read.disable == {"aclnnMinimum", "aclnnMin"}
    assert str(read.cache_dir) == os.path.expanduser("~/kernels")
    assert environment(OPPLUGIN_NUM_THREADS="5").num_threads == 5


@pytest.mark.parametrize(
    ("variable", "value", "hint"),
    [
        ("OPPLUGIN_SOC", "ascend9", "ascend910b"),
        ("OPPLUGIN_FORCE_LEGACY", "maybe", "true, on"),
        ("OPPLUGIN_NUM_THREADS", "0", "greater than or equal to 1"),
    ],
)
def test_bad_variable_is_named_with_its_choices(environment, variable, value, hint):
    with pytest.raises(ValueError, match=f"{variable}.*{hint}"):
        environment(**{variable: value})


@pytest.mark.parametrize("change", [op.options, op.configure])
@pytest.mark.parametrize(
    ("keywords", "error", "cause"),
    [
        ({"num_thread": 2}, TypeError, "did you mean num_threads"),
        ({"force_legacy": True, "aclnn_only": True}, ValueError, "no tier"),
        ({"disable": ["aclnnMinimun"]}, ValueError, "did you mean aclnnMinimum"),
        ({"num_threads": 1.5}, ValueError, "num_threads"),
    ],
)
def test_bad_setting_changes_nothing(change, keywords, error, cause):
    before = settings.current()
    with pytest.raises(error, match=cause):
        change(**keywords)
    assert settings.current() is before


@pytest.mark.parametrize(
    ("files", "cores"),
    [
        ({}, 6),
        ({"cpu.max": "max 100000"}, 6),
        ({"cpu.max": "250000 100000"}, 3),
        ({"cpu/cpu.cfs_quota_us": "-1", "cpu/cpu.cfs_period_us": "100000"}, 6),
        ({"cpu/cpu.cfs_quota_us": "50000", "cpu/cpu.cfs_period_us": "100000"}, 1),
    ],
)
def test_default_threads_respect_affinity_and_quota(tmp_path, monkeypatch, files, cores):
    monkeypatch.setattr(os, "sched_getaffinity", lambda _: set(range(6)), raising=False)
    (tmp_path / "cpu").mkdir()
    for name, text in files.items():
        (tmp_path / name).write_text(text + "\n")
    assert settings.usable_cores(tmp_path) == cores
