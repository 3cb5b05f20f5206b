"""`index_select`: each block gives the slices that are asked of it, and those are put in order."""

import functools
import itertools
from typing import Any

import dask.array as da
import numpy as np
from dask.base import tokenize

from opplugin.adapters.dask.blocks import Grid, Lazy, from_tasks
from opplugin.adapters.dask.shipping import Task, plain_block
from opplugin.meta.indexing import raise_out_of_range
from opplugin.meta.tensor import replaced
from opplugin.ops.indexing import index_select
from opplugin.ops.layout import cat


def _picked(dim: int, index: Any, block: Any) -> Any:
    return index_select(plain_block(block), dim, index)


def _in_order(dim: int, places: Any, *pieces: Any) -> Any:
    return pieces[0] if len(pieces) == 1 else index_select(cat(pieces, dim), dim, places)


def by_known_index(array: Any, dim: int, index: Any) -> Any:
    """Only the blocks that the index names are read, and no block of the result outgrows them."""
    index, size = index.astype(np.int64).reshape(-1), array.shape[dim]
    if index.min() < 0 or index.max() >= size:
        raise_out_of_range(index, size)
    origins, step = np.cumsum((0, *array.chunks[dim])), max(array.chunks[dim])
    pick, arrange = Task(_picked, dim), Task(_in_order, dim)
    name = f"index_select-{tokenize(array.name, index, pick)}"
    parts = [index[first : first + step] for first in range(0, len(index), step)]
    tasks: dict[Any, Any] = {}
    for number, part in enumerate(parts):
        owners = np.searchsorted(origins, part, "right") - 1
        order = np.argsort(owners, kind="stable")
        sources, firsts = np.unique(owners[order], return_index=True)
        local = np.split((part - origins[owners])[order], firsts[1:])
        join = functools.partial(arrange, np.argsort(order))
        for block in itertools.product(*map(range, replaced(array.numblocks, dim, 1))):
            keys = [(f"pick-{name}", number, *replaced(block, dim, source)) for source in sources.tolist()]
            for key, wanted in zip(keys, local, strict=True):
                tasks[key] = functools.partial(pick, wanted), (array.name, *key[2:])
            tasks[(name, *replaced(block, dim, number))] = join, *keys
    chunks = (*array.chunks[:dim], tuple(map(len, parts)), *array.chunks[dim + 1 :])
    return from_tasks(name, tasks, array, chunks, array.dtype)


def by_lazy_index(lazy: Lazy, array: Any, index: Any, dim: int) -> Any:
    """Any block of the index may name any slice, so the array must be whole along `dim`."""
    rank = array.ndim
    if not rank:
        return Grid([array, index.reshape(())], 0).results(lazy, ())
    grid = Grid([array, da.atleast_1d(index)], rank + 1, [range(rank), [rank]])
    grid.join([dim])
    return grid.results(lazy, [rank if axis == dim else axis for axis in range(rank)])
