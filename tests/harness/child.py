"""Runs a script in a new interpreter, for what cannot be undone or would crash this one."""

import os
import subprocess
import sys
import textwrap
from pathlib import Path

ROOT = Path(__file__).parents[2]
PRELUDE = "import os, sys, time, threading, numpy as np, opplugin as op\n"


def start(script, prelude=PRELUDE, **variables):
    environment = {
        **os.environ,
        "PYTHONPATH": str(ROOT),
        **{name: str(value) for name, value in variables.items()},
    }
    command = [sys.executable, "-c", prelude + textwrap.dedent(script)]
    return subprocess.Popen(
        command, env=environment, text=True, stdout=subprocess.PIPE, stderr=subprocess.PIPE
    )


def finish(child, timeout=300):
    """What it printed to stdout and stderr. It must exit cleanly."""
    try:
        printed = child.communicate(timeout=timeout)
    finally:
        child.kill()
    assert child.returncode == 0, printed
    return printed


def run(script, **options):
    return finish(start(script, **options))
