"""Installed packages, each in a process of its own."""

import os
import subprocess
import sys

from tests.harness import child


def install(site, name, source):
    (site / f"{name}.py").write_text(source)
    (metadata := site / f"{name}-1.0.dist-info").mkdir(exist_ok=True)
    (metadata / "METADATA").write_text(f"Metadata-Version: 2.1\nName: {name}\nVersion: 1.0\n")
    (metadata / "entry_points.txt").write_text(f"[opplugin.operators]\n{name} = {name}\n")


def run_with(site, script, **variables):
    return child.run(
        script, PYTHONPATH=f"{child.ROOT}{os.pathsep}{site}", PYTHONDONTWRITEBYTECODE=1, **variables
    )


def test_the_example_package(tmp_path):
    pip = [sys.executable, "-m", "pip", "install", "-q", "--no-deps", "--no-build-isolation"]
    subprocess.run([*pip, "--target", tmp_path, child.ROOT / "examples" / "signal_ops"], check=True)
    printed, complaints = run_with(
        tmp_path,
        """
        assert 'signal_ops' not in sys.modules
        assert op.mu_law(np.float32([-1, 0])).tolist() == [-1, 0]
        import runpy; runpy.run_module('signal_ops', run_name='__main__')
        assert 'torch' not in sys.modules
        """,
    )
    assert "Mul+MuLaw+Rms" in printed
    assert "rms agrees with NumPy" in printed
    assert not complaints


def test_a_broken_package_is_reported_and_undone(tmp_path):
    define = "import opplugin\nopplugin.define_op(lambda x: x + 40, name='{}', replaces='{}')\n"
    install(tmp_path, "broken", define.format("half_done", "aclnnAbs") + "import a_missing_module")
    install(tmp_path, "working", define.format("raised", "aclnnNeg"))
    printed, complaints = run_with(
        tmp_path,
        "x = np.float32([2]); print(op.neg(x), op.abs(x), op.raised(x), 'half_done' in op.operators())",
    )
    assert printed == "[42.] [2.] [42.] False\n"
    assert complaints.count("'broken = broken': ModuleNotFoundError") == 1


def test_the_environment_can_disable_a_packages_api(tmp_path):
    install(tmp_path, "mine", "import opplugin\nopplugin.define_op(lambda x: x, name='same')")
    printed, _ = run_with(tmp_path, "print(op.explain('same', 1.0).tier)", OPPLUGIN_DISABLE="aclnnSame")
    assert printed == "legacy\n"


def test_edits_between_processes_take_effect(tmp_path):
    source = "import opplugin, helpers\n@opplugin.define_op\ndef edited(x): return helpers.scaled(x) {} 1\n"
    helpers = "import numba\nK = {}\n@numba.njit\ndef scaled(x): return K {} x\n"
    for sign, constant, operator, expected in (
        ("+", 2, "*", 7),
        ("-", 2, "*", 5),
        ("-", 4, "*", 11),
        ("-", 4, "+", 6),
    ):
        install(tmp_path, "mine", source.format(sign))
        (tmp_path / "helpers.py").write_text(helpers.format(constant, operator))
        assert run_with(tmp_path, "print(op.edited(np.float32([3])))")[0] == f"[{expected}.]\n"
