"""Reductions across blocks: each block gives a small state, and a tree of tasks merges the states."""

import dataclasses
import functools
import itertools
import math
from collections.abc import Sequence
from typing import Any

import numpy as np
from dask.base import tokenize

from opplugin import dtypes
from opplugin.adapters.dask.blocks import Grid, Lazy, Operands, from_tasks, unpacked
from opplugin.adapters.dask.shipping import Task, custom_operator, definition_of
from opplugin.adapters.deferred import as_graph
from opplugin.meta.graph import as_tuple
from opplugin.meta.promotion import Promote
from opplugin.meta.reduction import count_along
from opplugin.meta.schema import Kind, Parameter
from opplugin.ops import binary, reduction
from opplugin.router.operator import Operator

State = tuple[Any, ...]
"""Arrays that broadcast to the shape of a block of the result."""

_FAN_IN = 8
_ONE = np.ones(1, np.float32)
_ONE.flags.writeable = False


def _is_half(operand: Any) -> bool:
    return hasattr(operand, "dtype") and dtypes.from_numpy(operand.dtype).is_half


def _in_float32(operand: Any) -> Any:
    """A half array as float32, so that a block's result is not rounded. Fused, it is no copy."""
    return binary.mul(operand, _ONE) if _is_half(operand) else operand


def _widened(block: Operands, function: Any) -> Any:
    return block.fused_into(lambda *operands: function(*map(_in_float32, operands)))


def _wide(array: Any) -> Any:
    is_inexact = dtypes.from_numpy(array.dtype).is_inexact
    return array.astype(np.promote_types(array.dtype, np.float64)) if is_inexact else array


class Split:
    """How one kind of reduction is split. It travels to the workers, so it holds no array."""

    def __init__(self, lazy: Lazy, shape: tuple[int, ...], dims: tuple[int, ...]) -> None:
        self.run, self.shape, self.dims = lazy.bound(), shape, dims
        self.dtypes = [result.dtype for result in lazy.call.results]

    def start(self, block: Operands) -> State:
        raise NotImplementedError

    def place(self, origin: Sequence[int], sizes: Sequence[int], state: State) -> State:
        """Tell a block's state where the block lies along the reduced dims."""
        return state

    def merge(self, *stacked: Any) -> State:
        """From each part of several states, stacked along a new first axis."""
        return tuple([part.sum(0) for part in stacked])

    def finish(self, *state: Any) -> State:
        return state

    def unrounded(self) -> dict[str, Any]:
        """The attributes that keep a half total in float32."""
        return {"dtype": self.dtypes[0].compute} if "dtype" in self.run.arguments else {}


class _Folded(Split):
    """Results that merge by a NumPy ufunc each."""

    def __init__(self, ufuncs: Sequence[np.ufunc], *arguments: Any) -> None:
        super().__init__(*arguments)
        self.ufuncs = ufuncs

    def start(self, block: Operands) -> State:
        return tuple(map(_wide, as_tuple(block.through(functools.partial(self.run, **self.unrounded())))))

    def merge(self, *stacked: Any) -> State:
        pairs = zip(self.ufuncs, stacked, strict=True)
        return tuple([ufunc.reduce(part, 0, part.dtype) for ufunc, part in pairs])


class _Mean(Split):
    def start(self, block: Operands) -> State:
        mean = _wide(block.through(functools.partial(self.run, **self.unrounded())))
        return (mean * (count_along(block.shape, self.dims) / count_along(self.shape, self.dims)),)


class _Ratio(Split):
    def finish(self, *state: Any) -> State:
        return (state[0] / state[1],) if len(state) > 1 else state


class _NanMean(_Ratio):
    def start(self, block: Operands) -> State:
        where = self.dims, self.run.arguments["keepdim"]
        total, count = block.through(
            lambda x: (
                reduction.nansum(x, *where, **self.unrounded()),
                reduction.sum(binary.eq(x, x), *where),
            )
        )
        return _wide(total), count


class _Spread(Split):
    """Counts, means and summed squared deviations, merged as by Chan, Golub and LeVeque."""

    def start(self, block: Operands) -> State:
        keepdim, count = self.run.arguments["keepdim"], count_along(block.shape, self.dims)

        def moments(x: Any) -> Any:
            mean = reduction.mean(x, self.dims, keepdim, dtype=np.promote_types(x.dtype, np.float64))
            return mean, reduction.std(x, self.dims, correction=0, keepdim=keepdim)

        mean, deviation = _widened(block, moments)
        return count, mean, _wide(deviation) ** 2 * count

    def merge(self, *stacked: Any) -> State:
        counts, means, squares = stacked
        count = counts.sum(0)
        mean = means[0] + (counts * (means - means[0])).sum(0) / count
        return count, mean, (squares + counts * np.abs(means - mean) ** 2).sum(0)

    def finish(self, *state: Any) -> State:
        count, _, squares = state
        correction = self.run.arguments["correction"]
        variance = squares / np.maximum(count - (1 if correction is None else correction), 0)
        return (np.sqrt(variance) if self.run.operator.schema.name == "std" else variance,)


class _LogSumExp(Split):
    def start(self, block: Operands) -> State:
        return (_widened(block, self.run),)

    def merge(self, *stacked: Any) -> State:
        return (reduction.logsumexp(stacked[0], 0),)


class _Located(Split):
    """An extreme and its index. The first NaN wins, and the first of equals."""

    def __init__(self, ufunc: np.ufunc, *arguments: Any) -> None:
        super().__init__(*arguments)
        self.ufunc = ufunc

    def start(self, block: Operands) -> State:
        extreme = reduction.min if self.ufunc is np.minimum else reduction.max
        if len(self.dims) == 1:
            values, indices = block.through(lambda x: extreme(x, self.dims[0], self.run.arguments["keepdim"]))
        else:
            values, indices = block.through(lambda x: (extreme(x), self.run(x)))
        return values.astype(dtypes.from_numpy(values.dtype).compute.numpy, copy=False), indices

    def place(self, origin: Sequence[int], sizes: Sequence[int], state: State) -> State:
        values, indices = state
        if len(self.dims) == 1:
            return values, indices + origin[0]
        position = np.add(np.unravel_index(indices.item(), sizes), origin)
        return values, np.full_like(indices, np.ravel_multi_index(tuple(position), self.shape))

    def merge(self, *stacked: Any) -> State:
        values, indices = stacked
        is_best = (values == self.ufunc.reduce(values)) | (values != values)
        first = np.where(is_best, indices, dtypes.INT64.max).argmin(0, keepdims=True)
        return tuple([np.take_along_axis(part, first, 0)[0] for part in stacked])

    def finish(self, *state: Any) -> State:
        return state[-len(self.dtypes) :]


def _itself(value: Any) -> Any:
    return value


@functools.lru_cache(maxsize=64)
def _stages(operator: Operator) -> tuple[Operator, Operator, Operator | None]:
    """A user's reduction as three operators: to a block's total, to a total of totals, and to the result."""
    name, parameters = operator.schema.name, operator.schema.parameters
    whole = definition_of(operator)
    start = dataclasses.replace(whole, finish=None, numpy=None, accepted=dtypes.ALL)
    merge = dataclasses.replace(start, formula=_itself, promote=Promote.DEFAULT)
    total, count = (Parameter(each, Kind.OPERAND, False, None) for each in ("total", "count"))
    finish = whole.finish and dataclasses.replace(merge, formula=whole.finish, combine=None)
    return (
        custom_operator(name, parameters, start),
        custom_operator(name, (total, *parameters[-2:]), merge),
        custom_operator(name, (total, count), finish) if finish else None,
    )


class _Custom(Split):
    def __init__(self, lazy: Lazy, *arguments: Any) -> None:
        super().__init__(lazy, *arguments)
        start, self.merging, self.finishing = _stages(lazy.operator)
        self.run = dataclasses.replace(self.run, operator=start)

    def start(self, block: Operands) -> State:
        return (_widened(block, self.run),)

    def merge(self, *stacked: Any) -> State:
        return (self.merging.call(None, stacked[0], 0, False),)

    def finish(self, *state: Any) -> State:
        if self.finishing is None:
            return state
        return (
            self.finishing.call(
                None, np.asarray(state[0]), np.array(float(count_along(self.shape, self.dims)))
            ),
        )


class Loss(_Ratio):
    """The sum of a loss, and for a mean, what it is divided by."""

    def __init__(self, lazy: Lazy, *arguments: Any) -> None:
        super().__init__(lazy, *arguments)
        self.is_mean = lazy.arguments["reduction"].lower() == "mean"
        self.input_size = lazy.call.arguments[0].size

    def operands(self, block: Operands) -> Sequence[Any]:
        return [np.broadcast_to(array, block.shape) for array in block.arrays()]  # or each block would warn

    def start(self, block: Operands) -> State:
        arrays = self.operands(block)
        add_up = functools.partial(self.run, reduction="sum")
        has_half = any(map(_is_half, arrays))
        total = _wide(_widened(Operands(*as_graph(arrays), ()), add_up) if has_half else add_up(*arrays))
        return (
            (total, self.divisor(**dict(zip(self.run.operands, arrays, strict=True))))
            if self.is_mean
            else (total,)
        )

    def divisor(self, input: Any, target: Any, weight: Any = None, **_: Any) -> Any:
        if weight is None or self.run.operator.schema.overload not in ("mse_loss", "l1_loss"):
            return input.size
        return weight.sum(dtype=np.float64) * (self.input_size / math.prod(self.shape))  # as it was given


class ClassLoss(Loss):
    def operands(self, block: Operands) -> Sequence[Any]:
        return block.arrays()

    def divisor(self, input: Any, target: Any, weight: Any = None, **_: Any) -> Any:
        if target.shape == input.shape:
            return input.size // input.shape[1]
        counted = target[target != self.run.arguments["ignore_index"]]
        return counted.size if weight is None else weight[counted].sum(dtype=np.float64)


def _folded(*ufuncs: np.ufunc) -> Any:
    return functools.partial(_Folded, ufuncs)


SPLITS = {
    **dict.fromkeys(("sum", "nansum", "count_nonzero"), _folded(np.add)),
    **dict.fromkeys(("amin", "min_all", "all"), _folded(np.minimum)),
    **dict.fromkeys(("amax", "max_all", "any"), _folded(np.maximum)),
    **dict.fromkeys(("argmin", "min_dim"), functools.partial(_Located, np.minimum)),
    **dict.fromkeys(("argmax", "max_dim"), functools.partial(_Located, np.maximum)),
    **dict.fromkeys(("var", "std"), _Spread),
    "prod": _folded(np.multiply),
    "aminmax": _folded(np.minimum, np.maximum),
    "mean": _Mean,
    "nanmean": _NanMean,
    "logsumexp": _LogSumExp,
    "custom_reduction": _Custom,
}


def _started(split: Split, block: Operands) -> State:
    with np.errstate(all="ignore"):
        return split.start(block)


def _merged(split: Split, is_last: bool, *states: State) -> Any:
    with np.errstate(all="ignore"):
        parts = zip(*(np.broadcast_arrays(*state) for state in states), strict=True)
        state = split.merge(*map(np.stack, parts))
        if not is_last:
            return state
        pairs = zip(split.finish(*state), split.dtypes, strict=True)
        results = tuple([np.asarray(result).astype(dtype.numpy) for result, dtype in pairs])
    return results if len(results) > 1 else results[0]


def across_blocks(lazy: Lazy, grid: Grid, dims: tuple[int, ...], kind: Any) -> Any:
    split, label, results = kind(lazy, grid.shape, dims), lazy.operator.schema.name, lazy.call.results
    axes = range(len(grid.shape))
    states = grid.map(f"{label}-start", functools.partial(_started, split), axes, grid.chunks, object)
    name = f"{label}-{tokenize(states.name)}"
    merge, finish = Task(_merged, split, False), Task(_merged, split, True)
    kept = [axis for axis in axes if axis not in dims or len(results[0].shape) == len(axes)]
    origins = [[0, *itertools.accumulate(sizes)] for sizes in grid.chunks]
    groups: dict[tuple[int, ...], list[Any]] = {}
    for block in np.ndindex(states.numblocks):
        origin, sizes = ([each[dim][block[dim]] for dim in dims] for each in (origins, grid.chunks))
        placed = functools.partial(split.place, origin, sizes), (states.name, *block)
        groups.setdefault(tuple(0 if axis in dims else block[axis] for axis in kept), []).append(placed)
    tasks: dict[Any, Any] = {}
    for block, waiting in groups.items():
        while len(waiting) > _FAN_IN:
            batches = [waiting[first : first + _FAN_IN] for first in range(0, len(waiting), _FAN_IN)]
            waiting = [(f"merge-{name}", len(tasks) + number) for number in range(len(batches))]
            tasks.update({key: (merge, *batch) for key, batch in zip(waiting, batches, strict=True)})
        tasks[(name, *block)] = (finish, *waiting)
    chunks = tuple((1,) if axis in dims else grid.chunks[axis] for axis in kept)
    return unpacked(from_tasks(name, tasks, states, chunks, results[0].dtype.numpy), results)
