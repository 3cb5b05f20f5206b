"""Fused chains against the fastest of torch eager, `torch.compile`, numexpr and `jax.jit`, in float32."""

import functools
import importlib
import tempfile
import time
import tracemalloc
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import ProcessPoolExecutor
from types import SimpleNamespace
from typing import Any

import numpy as np

import opplugin
from benchmarks import tables
from benchmarks.chains import CHAINS, Chain, Function
from benchmarks.operators import HUGE, LARGE, SMALL
from opplugin.bench.inputs import CONTIGUOUS, Inputs, Shape
from opplugin.bench.timing import OURS, geometric_mean, race, timer

SIZES = {"16K": SMALL, "1M": LARGE, "16M": HUGE}

Contender = tuple[Function, Callable[[Any], Any]]
"""A function, and how an array is converted for it before the clock starts."""


def _threads() -> int:
    return opplugin.configure().num_threads


def _torch() -> Any:
    torch = importlib.import_module("torch")
    torch.set_num_threads(_threads())
    return torch


def _torch_eager(chain: Chain) -> Contender:
    return chain.written_for(_torch()), _torch().from_numpy


def _torch_operator(chain: Chain) -> Contender | None:
    torch = _torch()
    return chain.torch_operator and (
        functools.partial(chain.torch_operator, torch.nn.functional),
        torch.from_numpy,
    )


def _torch_compile(chain: Chain) -> Contender:
    """Compiled for each shape, which gives its fastest code."""
    torch = _torch()
    return torch.compile(chain.written_for(torch), dynamic=False, fullgraph=True), torch.from_numpy


def _numexpr(chain: Chain) -> Contender | None:
    numexpr = importlib.import_module("numexpr")
    numexpr.set_num_threads(_threads())

    def run(expression: str, **names: Any) -> Any:
        """A Python float would make numexpr compute in float64."""
        singles = {
            name: np.float32(value) if type(value) is float else value for name, value in names.items()
        }
        return numexpr.evaluate(expression, singles)

    return chain.numexpr and (functools.partial(chain.numexpr, run), np.asarray)


def _jax(chain: Chain) -> Contender:
    jax = importlib.import_module("jax")
    jax.config.update("jax_cpu_enable_async_dispatch", False)  # handing over to a thread costs small calls
    names = {**vars(jax.numpy), "sigmoid": jax.nn.sigmoid, "rsqrt": jax.lax.rsqrt, "erf": jax.lax.erf}
    jitted = jax.jit(chain.written_for(SimpleNamespace(**names)))

    def run(*arguments: Any) -> Any:
        results = jitted(*arguments)
        (results[0] if type(results) is tuple else results).block_until_ready()
        return results

    return run, jax.numpy.asarray


PEERS = {
    "torch": _torch_eager,
    "torch's own operator": _torch_operator,
    "torch.compile": _torch_compile,
    "numexpr": _numexpr,
    "jax.jit": _jax,
}


def _each(results: Any) -> list[Any]:
    return [np.asarray(result) for result in (results if type(results) is tuple else (results,))]


def _arguments(chain: Chain, shape: Shape) -> tuple[Any, ...]:
    return chain.arguments(Inputs("float32", shape, CONTIGUOUS))


def _first_call(position: int) -> float:
    chain, ones = CHAINS[position], np.ones(LARGE, np.float32)
    opplugin.amax(opplugin.neg(ones))  # the launcher, threads and allocator, which all operators share
    with tempfile.TemporaryDirectory() as folder, opplugin.options(cache_dir=folder):
        opplugin.abs(ones)  # starts numba
        fused, arguments = opplugin.fuse(chain.written_for(opplugin)), _arguments(chain, LARGE)
        started = time.perf_counter()
        fused(*arguments)
        return time.perf_counter() - started


def compile_seconds(chains: Sequence[Chain]) -> list[float]:
    """Each first call, in a new process that has started numba and has none of the chain's kernels."""
    with ProcessPoolExecutor(1, max_tasks_per_child=1) as processes:
        return list(processes.map(_first_call, map(CHAINS.index, chains)))


def peak_memory(fused: Function, arguments: tuple[Any, ...]) -> int:
    """The bytes that a call allocates beyond its results."""
    fused(*arguments)
    tracemalloc.start()
    results = fused(*arguments)
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    return peak - sum(result.nbytes for result in _each(results))


def _race(contenders: dict[str, Contender], arguments: tuple[Any, ...]) -> dict[str, float]:
    timers, expected = {}, _each(contenders[OURS][0](*arguments))
    for name, (function, convert) in contenders.items():
        given = tuple(convert(each) if isinstance(each, np.ndarray) else each for each in arguments)
        for theirs, ours in zip(_each(function(*given)), expected, strict=True):
            sample = np.s_[:: max(ours.size // 4096, 1)]
            np.testing.assert_allclose(theirs.ravel()[sample], ours.ravel()[sample], 1e-3, 1e-3, err_msg=name)
        timers[name] = timer(function, given, {})
    return race(timers)


def report(only: Sequence[str], peers: Sequence[str], sizes: Sequence[str]) -> Iterator[str]:
    chains = [chain for chain in CHAINS if not only or any(word in chain.name for word in only)]
    summary, details, ratios = [], [], {size: [] for size in sizes}
    for chain, compiling in zip(chains, compile_seconds(chains), strict=True):
        fused = opplugin.fuse(chain.written_for(opplugin))
        contenders = {OURS: (fused, np.asarray)} | {
            name: peer for name in peers if (peer := PEERS[name](chain))
        }
        for size in sizes:
            seconds = _race(contenders, _arguments(chain, SIZES[size]))
            ratios[size].append(min(seconds[name] for name in seconds if name != OURS) / seconds[OURS])
            times = (f"{seconds[name] * 1e6:.5g}" if name in seconds else "-" for name in (OURS, *peers))
            details.append([chain.name, size, *times])
        arguments = _arguments(chain, LARGE)
        costs = (
            len(opplugin.explain(fused, *arguments).launches),
            f"{compiling:.2f}",
            peak_memory(fused, arguments),
        )
        summary.append([chain.name, *(tables.ratio(ratios[size][-1]) for size in sizes), *costs])
    summary.append(
        ["Geometric mean", *(tables.ratio(geometric_mean(ratios[size])) for size in sizes), "", "", ""]
    )
    yield tables.table(
        ["Chain", *sizes, "Launches", "First call, s", "Bytes beyond the results at 1M"], summary
    )
    every = [ratio for size in sizes for ratio in ratios[size]]
    yield tables.overall(every)
    yield "Microseconds for a call:"
    yield tables.table(["Chain", "Elements", OURS, *peers], details)
