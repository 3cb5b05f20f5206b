"""What a call costs besides its kernel: starting a process, planning, and memory."""

import os
import statistics
import subprocess
import sys
import tempfile
import time
import tracemalloc
from collections.abc import Iterator

import numpy as np

import opplugin
from benchmarks import tables
from benchmarks.operators import CORE_OPS, LARGE, all_cases
from opplugin.bench.cases import Case
from opplugin.bench.inputs import CONTIGUOUS, Inputs
from opplugin.bench.timing import race, timer

_FIRST_RESULT = {
    "opplugin": "import numpy, opplugin; opplugin.min(numpy.ones((1000, 1000), 'f4'), 1)",
    "torch": "import torch; torch.min(torch.ones(1000, 1000), 1)",
}


def _seconds_to_result(code: str, cache: str) -> float:
    """From launch to the result, leaving out the interpreter's exit, which is slow for torch."""
    started = time.time()
    script = f"{code}; import time; print(time.time())"
    environment = {**os.environ, "OPPLUGIN_CACHE_DIR": cache}
    return float(subprocess.check_output([sys.executable, "-c", script], env=environment)) - started


def _start_up() -> str:
    with tempfile.TemporaryDirectory() as cache:
        cold = _seconds_to_result(_FIRST_RESULT["opplugin"], cache)
        warm, torch = (
            min(_seconds_to_result(code, cache) for _ in range(7)) for code in _FIRST_RESULT.values()
        )
    return (
        f"A new process has its first result in {warm:.2f} s from a warm cache, {warm / torch:.2f} of "
        f"torch's {torch:.2f} s, and in {cold:.1f} s from a cold one."
    )


def _new_shape_microseconds(case: Case) -> float:
    function, seconds = getattr(opplugin, case.op), []
    for rows in range(9, 49):
        for columns in range(9, 14):
            arguments = case.arguments(Inputs("float32", (rows, columns), CONTIGUOUS))
            started = time.perf_counter()
            function(*arguments)
            seconds.append(time.perf_counter() - started)
    return statistics.median(seconds) * 1e6


def _extra_bytes(case: Case) -> int:
    """Peak memory beyond the result."""
    function, arguments = getattr(opplugin, case.op), case.arguments(Inputs("float32", LARGE, CONTIGUOUS))
    function(*arguments)
    tracemalloc.start()
    result = function(*arguments)
    with_result, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    del result
    return peak - with_result


def _copy_bandwidth() -> str:
    import torch

    rates = []
    for elements in (1 << 20, 1 << 24):
        source, target = torch.ones(elements), torch.ones(elements)
        timers = {
            "torch": timer(target.copy_, (source,), {}),
            "numpy": timer(np.copyto, (target.numpy(), source.numpy()), {}),
        }
        rates.append(8 * elements / min(race(timers).values()) / 1e9)
    return "A plain copy moves {:.0f} GB/s for 1M float32 elements and {:.0f} GB/s for 16M.".format(*rates)


def _beside_a_hog() -> str:
    """Mean times, as a helper that loses its core delays a few calls by much."""
    x, seconds = np.ones(1 << 20, np.float32), {}
    with subprocess.Popen([sys.executable, "-c", "while True: pass"]) as hog:
        try:
            for threads in (1, opplugin.configure().num_threads):
                with opplugin.options(num_threads=threads):
                    calls = timer(opplugin.logaddexp2, (x, x), {})
                    seconds[threads] = min(calls.repeat(3, 2000))
        finally:
            hog.kill()
    slowdown = seconds[max(seconds)] / seconds[1]
    return f"While another process hogs a core, a threaded call takes {slowdown:.2f} of a serial one's time."


def report() -> Iterator[str]:
    yield _start_up()
    rows = [
        [case.name, f"{_new_shape_microseconds(case):.0f}", _extra_bytes(case)]
        for _, case in all_cases(CORE_OPS)
        if case.variant != "middle axis"
    ]
    yield tables.table(
        ["Call", "With a new shape, microseconds", "Bytes beyond the result, at 1M elements"], rows
    )
    yield _copy_bandwidth()
    yield _beside_a_hog()
