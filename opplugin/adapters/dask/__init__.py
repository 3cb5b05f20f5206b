"""Dask arrays go in and come out lazily, with our kernels in each block."""

import math
from collections.abc import Callable, Sequence
from typing import Any

import dask.array as da
import numpy as np

from opplugin import errors
from opplugin.adapters.dask import reductions, selection
from opplugin.adapters.dask.blocks import Grid, Lazy, Operands, like
from opplugin.adapters.deferred import Deferred, replay
from opplugin.adapters.families import (
    NO_WRITING,
    Pattern,
    blank,
    by_name,
    is_reduced,
    operand_names,
    pattern_of,
)
from opplugin.meta import intake
from opplugin.meta.loss import class_dim
from opplugin.router.operator import Operator

_NOT_BY_BLOCKS = "it cannot run by blocks, and would load the whole Dask array; .compute() it if that fits"


def _is_lazy(value: Any) -> bool:
    return isinstance(value, da.Array | Deferred)


def _checked(value: Any) -> Any:
    """A Dask array of NumPy blocks, whose sizes are known and not zero."""
    if not isinstance(value, da.Array):
        return value
    intake.plain_array(value._meta)
    if any(map(math.isnan, value.shape)):
        raise ValueError("the Dask array's chunk sizes are unknown; call .compute_chunk_sizes() first")
    chunks = tuple(tuple(filter(None, sizes)) or (0,) for sizes in value.chunks)
    if not value.size:  # which Dask may decline to rechunk
        return da.empty(value.shape, dtype=value.dtype, chunks=chunks)
    return value if chunks == value.chunks else value.rechunk(chunks)


def _as_lazy(value: Any) -> Any:
    return da.from_array(value, chunks=-1) if isinstance(value, np.ndarray) else value


def _forced(value: Any) -> Any:
    if not isinstance(value, Deferred):
        return value
    grid, axes = Grid([value], value.like.ndim), range(value.like.ndim)
    return grid.map(value.operator.schema.name, Operands.only, axes, grid.chunks, value.like.dtype)


def _arrays(lazy: Lazy) -> list[Any]:
    """The operands, each as an array of its own, even if one was passed twice."""
    return [_forced(_as_lazy(operand)).copy() for operand in lazy.operands.values()]


def _rank(lazy: Lazy) -> int:
    return max(np.ndim(like(operand)) for operand in lazy.operands.values())


def _pointwise(lazy: Lazy) -> Any:
    (result,) = lazy.call.results
    arguments = [_as_lazy(argument) for argument in lazy.arguments.values()]
    return Deferred(lazy.operator, arguments, blank(result.shape, result.dtype.numpy))


def _reduced(lazy: Lazy, grid: Grid, dims: tuple[int, ...], split: Any) -> Any:
    if grid.is_split(dims) and 0 not in grid.shape:
        if split is None:
            raise TypeError(_NOT_BY_BLOCKS)
        return reductions.across_blocks(lazy, grid, dims, split)
    grid.join(dims)
    rank = len(grid.shape)
    return grid.results(
        lazy, [axis for axis in range(rank) if axis not in dims or lazy.call.results[0].ndim == rank]
    )


def _reduction(lazy: Lazy) -> Any:
    overload = lazy.operator.schema.overload
    dims = lazy.call.arguments[2 if overload == "custom_reduction" else 1]
    grid = Grid([_as_lazy(operand) for operand in lazy.operands.values()], _rank(lazy))
    return _reduced(lazy, grid, dims, reductions.SPLITS.get(overload))


def _loss(lazy: Lazy) -> Any:
    if not is_reduced(lazy.arguments):
        return _pointwise(lazy)
    grid = Grid([_as_lazy(operand) for operand in lazy.operands.values()], _rank(lazy))
    return _reduced(lazy, grid, tuple(range(len(grid.shape))), reductions.Loss)


def _class_loss(lazy: Lazy) -> Any:
    input, target, *weight = _arrays(lazy)
    axes, classes = range(input.ndim), class_dim(input.ndim)
    samples = [axis for axis in axes if axis != classes]
    spans = axes, axes if target.ndim == input.ndim else samples, *[[classes]] * len(weight)
    grid = Grid([input, target, *weight], input.ndim, spans)
    grid.join([classes])
    if is_reduced(lazy.arguments):
        return _reduced(lazy, grid, tuple(axes), reductions.ClassLoss)
    return grid.results(lazy, samples)


def _rows(lazy: Lazy) -> Any:
    input, *parameters = _arrays(lazy)
    axes, along = range(input.ndim), lazy.call.arguments[1]
    if "num_groups" in lazy.arguments:
        whole, span = tuple(axes[1:]), (1,)
    else:
        whole = span = along if type(along) is tuple else (along,)[: input.ndim]
    grid = Grid([input, *parameters], input.ndim, [axes, *[span] * len(parameters)])
    grid.join(whole)
    return grid.results(lazy, axes)


def _index_select(lazy: Lazy) -> Any:
    array, index, dim = _forced(lazy.arguments["input"]), lazy.arguments["index"], lazy.call.arguments[1]
    if not _is_lazy(index) and index.size and array.ndim:
        return selection.by_known_index(array, dim, index)
    if not _is_lazy(index) and array.ndim:
        return array[(slice(None),) * dim + (slice(0),)]
    array, index = _arrays(lazy)
    return selection.by_lazy_index(lazy, array, index, dim)


_BY_PATTERN: dict[Pattern | None, Callable[[Lazy], Any]] = {
    Pattern.POINTWISE: _pointwise,
    Pattern.REDUCTION: _reduction,
    Pattern.LOSS: _loss,
    Pattern.CLASS_LOSS: _class_loss,
    Pattern.ROWS: _rows,
    Pattern.ORDERING: _rows,
    Pattern.INDEX_SELECT: _index_select,
}


def _step(operator: Operator, arguments: Sequence[Any]) -> Any:
    """Check a call as if its arrays were in memory, and build its tasks. Pointwise results are deferred."""
    schema = operator.schema
    if not any(
        _is_lazy(item) for each in arguments for item in (each if type(each) in (list, tuple) else [each])
    ):
        return operator.call(None, *arguments)
    if (build := _BY_PATTERN.get(pattern_of(schema))) is None:
        raise TypeError(_NOT_BY_BLOCKS)
    given = by_name(schema, map(_checked, arguments))
    lazy = {name: given[name] for name in operand_names(schema) if _is_lazy(given[name])}
    blanks = {name: like(operand) for name, operand in lazy.items()}
    plain = intake.plain_arguments(schema, list({**given, **blanks}.values()))
    call = schema.describe(None, plain).call
    if call.warning:
        errors.warn(call.warning)
    return build(Lazy(operator, {**by_name(schema, plain), **lazy}, call))


def dispatch(operator: Operator, arguments: tuple[Any, ...]) -> Any:
    if arguments[0] is not None:
        raise TypeError(NO_WRITING)
    if pattern_of(operator.schema) is Pattern.FUSED:
        return replay(operator, arguments[1:], _step, _forced)
    return _forced(_step(operator, arguments[1:]))
