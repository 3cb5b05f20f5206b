"""opplugin beside Dask's own NumPy path, on worker processes that can hold a quarter of the data."""

import math
import tempfile
import time
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

import dask
import dask.array as da
import distributed
import numpy as np

import opplugin
from benchmarks import tables
from benchmarks.chains import CHAINS
from opplugin.settings import usable_cores

WORKER_MEMORY = 512 << 20
BLOCK = 2048, 4096
REPEATS = 3

_CHAIN = next(chain for chain in CHAINS if chain.name == "Gaussian likelihood")
_WORK: dict[str, tuple[int, Callable[..., Any], Callable[..., Any]]] = {
    "`mse_loss`": (2, opplugin.mse_loss, lambda x, y: ((x - y) ** 2).mean()),
    "`min` with indices, last axis": (1, lambda x: opplugin.min(x, 1), lambda x: (x.min(1), x.argmin(1))),
    "`min` with indices, first axis": (1, lambda x: opplugin.min(x, 0), lambda x: (x.min(0), x.argmin(0))),
    f"Fused {_CHAIN.name}": (3, opplugin.fuse(_CHAIN.written_for(opplugin)), _CHAIN.written_for(da)),
}
"""How many arrays the data is shared among, then our call and Dask's."""


def _write(folder: str, count: int) -> list[str]:
    block, paths = np.random.default_rng(0).uniform(0.1, 3, BLOCK).astype(np.float32), []
    for number in range(count):
        paths.append(str(Path(folder, f"{number}.npy")))
        np.save(paths[-1], np.roll(block, number))
    return paths


def _opened(paths: list[str]) -> Any:
    def read(block_id: tuple[int, int]) -> Any:
        return np.asarray(np.load(paths[block_id[0]], mmap_mode="r"))

    return da.map_blocks(
        read, chunks=((BLOCK[0],) * len(paths), BLOCK[1:]), meta=np.empty((0, 0), np.float32)
    )


def _timed(function: Callable[..., Any], arrays: list[Any]) -> tuple[float, Any]:
    """The best time to build the graph and compute it."""
    best = math.inf
    for _ in range(REPEATS):
        started = time.perf_counter()
        lazy = function(*arrays)
        results = dask.compute(*(lazy if isinstance(lazy, tuple) else [lazy]))
        best = min(best, time.perf_counter() - started)
    return best, results


def report() -> Iterator[str]:
    workers, block_bytes = min(usable_cores(), 2), math.prod(BLOCK) * 4
    count = 6 * math.ceil(4 * workers * WORKER_MEMORY / block_bytes / 6)  # for one, two or three arrays
    with tempfile.TemporaryDirectory() as folder:
        paths, rows = _write(folder, count), []
        for arrays, ours, _ in _WORK.values():  # compile here, so that the workers only load kernels
            dask.compute(ours(*[_opened(paths[n : n + 2]) for n in range(arrays)]), scheduler="synchronous")
        cluster = distributed.LocalCluster(
            n_workers=workers,
            threads_per_worker=1,
            memory_limit=WORKER_MEMORY,
            host="127.0.0.1",
            dashboard_address=None,
            scheduler_kwargs={"dashboard_address": "127.0.0.1:0"},  # its status pages, on any free port
            local_directory=folder,
        )
        with cluster, cluster.get_client():
            for name, (arrays, *functions) in _WORK.items():
                data = [_opened(paths[first::arrays]) for first in range(arrays)]
                (seconds, results), (peer, expected) = (_timed(function, data) for function in functions)
                for result, reference in zip(results, expected, strict=True):
                    np.testing.assert_allclose(result, reference, 1e-4 if result.dtype.kind == "f" else 0)
                rows.append([name, f"{seconds:.2f}", f"{peer:.2f}", tables.ratio(peer / seconds)])
    yield (
        f"{count * block_bytes / 2**30:.1f} GiB of float32 in files of {block_bytes >> 20} MiB, on {workers} "
        f"worker(s) with one thread and {WORKER_MEMORY >> 20} MiB each. Both sides' times include building "
        "the graph, scheduling, and mapping the files into memory."
    )
    yield tables.table(["Call", "opplugin, s", "Dask with NumPy, s", "Ratio"], rows)
