"""Lazy arrays from functions of blocks."""

import math
import operator as python
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import dask
import dask.array as da
import numpy as np
from dask.highlevelgraph import HighLevelGraph
from dask.utils import format_bytes, parse_bytes

from opplugin.adapters.dask.shipping import Task, plain_block
from opplugin.adapters.deferred import Deferred, as_graph, run_fused
from opplugin.adapters.families import Arguments, blank, operand_names
from opplugin.meta.call import Call
from opplugin.meta.graph import Graph, as_tuple
from opplugin.meta.tensor import Tensor
from opplugin.router.operator import Operator

Axes = Sequence[int]
Chunks = tuple[tuple[int, ...], ...]


class Lazy(NamedTuple):
    """A call that has passed its checks. Its operands are Dask arrays, deferred work, numbers or None."""

    operator: Operator
    arguments: Arguments
    call: Call

    @property
    def operands(self) -> Arguments:
        given = {name: self.arguments[name] for name in operand_names(self.operator.schema)}
        return {name: operand for name, operand in given.items() if operand is not None}

    def bound(self) -> "Bound":
        names = tuple(self.operands)
        return Bound(self.operator, {**self.arguments, **dict.fromkeys(names)}, names)


@dataclass(frozen=True)
class Bound:
    """An operator with its attributes, waiting for its operands."""

    operator: Operator
    arguments: Arguments
    operands: tuple[str, ...]

    def __call__(self, *operands: Any, **changes: Any) -> Any:
        given = dict(zip(self.operands, operands, strict=True))
        return self.operator.call(None, *{**self.arguments, **given, **changes}.values())


class Operands:
    """One block of each operand. Deferred pointwise work is done only with what reads it."""

    def __init__(self, graph: Graph, known: Sequence[Any], blocks: Sequence[Any]) -> None:
        """The blocks fill the places among the graph's inputs where `known` has None."""
        remaining = map(plain_block, blocks)
        self._graph = graph
        self._inputs = [next(remaining) if each is None else each for each in known]

    @property
    def shape(self) -> tuple[int, ...]:
        return np.broadcast_shapes(*map(np.shape, self._inputs))

    def only(self) -> Any:
        return run_fused(self._graph, self._inputs)

    def arrays(self) -> tuple[Any, ...]:
        return as_tuple(self.only())

    def fused_into(self, function: Callable[..., Any]) -> Any:
        return run_fused(self._graph, self._inputs, function)

    def through(self, function: Callable[..., Any]) -> Any:
        """What a function made of operators gives for them."""
        return self.fused_into(function) if self._graph.operations else function(*self.arrays())


def _on_block(function: Callable[[Operands], Any], graph: Graph, numbers: Sequence[Any], *blocks: Any) -> Any:
    return function(Operands(graph, numbers, blocks))


def like(value: Any) -> Any:
    """What checks see of an argument."""
    if isinstance(value, Deferred):
        return value.like
    return blank(value.shape, value.dtype) if isinstance(value, da.Array) else value


def trailing(operand: Any, rank: int) -> Axes:
    """The axes that an operand spans when it is broadcast."""
    return range(rank - np.ndim(like(operand)), rank)


class Grid:
    """Operands, cut into blocks that line up. Each spans some of the grid's axes; by default, the last."""

    def __init__(self, operands: Sequence[Any], rank: int, spans: Sequence[Axes] | None = None) -> None:
        self._graph, inputs = as_graph(operands)
        self._numbers = [None if isinstance(each, da.Array) else each for each in inputs]
        given = dict(zip(map(id, operands), spans, strict=True)) if spans else {}
        arrays = [each for each in inputs if isinstance(each, da.Array)]
        self._spans = [tuple(given.get(id(array), trailing(array, rank))) for array in arrays]
        self._unify(arrays)

    def _pairs(self, arrays: Sequence[Any]) -> list[Any]:
        return [item for pair in zip(arrays, self._spans, strict=True) for item in pair]

    def _unify(self, arrays: Sequence[Any]) -> None:
        _, self._arrays = da.unify_chunks(*self._pairs(arrays), warn=False)
        chunks: dict[int, tuple[int, ...]] = {}
        for array, span in zip(self._arrays, self._spans, strict=True):
            for axis, sizes in zip(span, array.chunks, strict=True):
                if chunks.get(axis, (1,)) == (1,):
                    chunks[axis] = sizes
        self.chunks: Chunks = tuple(chunks[axis] for axis in range(len(chunks)))
        self.shape = tuple(map(sum, self.chunks))

    def is_split(self, axes: Collection[int]) -> bool:
        return any(len(self.chunks[axis]) > 1 for axis in axes)

    def join(self, axes: Collection[int]) -> None:
        """Give each block whole rows along some axes, and fewer rows, so that blocks keep their size."""
        if not self.is_split(axes):
            return
        itemsize = max(array.itemsize for array in self._arrays)
        row = math.prod(self.shape[axis] for axis in axes)
        block = math.prod(map(max, self.chunks))
        limit = max(parse_bytes(dask.config.get("array.chunk-size")), block * itemsize)
        if row * itemsize > limit and 0 not in self.shape:
            raise ValueError(
                f"it cannot run by blocks: it needs whole rows along axes {list(axes)}, and one takes "
                f"{format_bytes(row * itemsize)}, more than Dask's array.chunk-size; rechunk if that fits"
            )
        rows, sizes = max(block // max(row, 1), 1), dict.fromkeys(axes, -1)
        for axis in reversed(range(len(self.shape))):
            if axis not in axes and 0 not in self.shape:
                if max(self.chunks[axis]) > rows:
                    sizes[axis] = rows
                rows = max(rows // max(self.chunks[axis]), 1)
        self._unify(
            [
                array.rechunk({own: sizes[axis] for own, axis in enumerate(span) if axis in sizes})
                for array, span in zip(self._arrays, self._spans, strict=True)
            ]
        )

    def map(
        self, name: str, function: Callable[[Operands], Any], axes: Axes, chunks: Chunks, dtype: Any
    ) -> Any:
        """An array over some of the axes, each block of which is what `function` gives."""
        return da.blockwise(
            Task(_on_block, function, self._graph, self._numbers),
            tuple(axes),
            *self._pairs(self._arrays),
            token=name,
            adjust_chunks=dict(zip(axes, chunks, strict=True)),
            align_arrays=False,
            meta=np.empty((0,) * len(axes), dtype),
        )

    def results(self, lazy: Lazy, axes: Axes) -> Any:
        """The call itself on each block. An axis that it resizes or drops must be in one piece."""
        results = lazy.call.results
        chunks = tuple(
            self.chunks[axis] if size == self.shape[axis] else (size,)
            for axis, size in zip(axes, results[0].shape, strict=True)
        )
        function = python.methodcaller("through", lazy.bound())
        return unpacked(
            self.map(lazy.operator.schema.name, function, axes, chunks, results[0].dtype.numpy), results
        )


def from_tasks(name: str, tasks: dict[Any, Any], source: Any, chunks: Chunks, dtype: Any) -> Any:
    graph = HighLevelGraph.from_collections(name, tasks, dependencies=[source])
    return da.Array(graph, name, chunks, meta=np.empty((0,) * len(chunks), dtype))


def unpacked(array: Any, results: Sequence[Tensor]) -> Any:
    """An array for each result, from one whose blocks are tuples if there are several."""
    if len(results) == 1:
        return array
    return tuple(
        array.map_blocks(python.getitem, position, meta=np.empty((0,) * array.ndim, result.dtype.numpy))
        for position, result in enumerate(results)
    )
