"""Operators that make several passes over each row: statistics first, then a map.

A row is all that lies along some dims. Each pass is an ordinary reduction or store. The driver cuts the
rows into blocks that stay in cache, and has one thread run every pass on a block, with its statistics on
the stack. Rows too long for that get one pass after another, each shared among the threads.
"""

import copy
import dataclasses
import functools
import math
from collections.abc import Callable, Sequence
from typing import NamedTuple

from opplugin.dtypes import FLOAT64, UINT8, DType
from opplugin.l0.drivers import blocks, tiling
from opplugin.l0.drivers.blocks import SCRATCH, SCRATCH_BYTES, SHARE
from opplugin.l0.drivers.pointwise import check_steps, store_steps
from opplugin.l0.drivers.reduction import reduce_steps
from opplugin.l0.drivers.tiling import SHORT, Axis
from opplugin.l0.expression import Expression, Flattened
from opplugin.l0.op_types import Reduction
from opplugin.meta.tensor import Shape, Tensor, empty, replaced
from opplugin.runtime.program import Step

_BLOCK_BYTES = 32 << 10
"""How much of the input a block has, if its rows allow: it stays in L1."""
_LARGEST_BLOCK_BYTES = 512 << 10
_RUN_BYTES = 4 << 10
"""Where rows lie side by side, a block takes enough of them to read whole pages, as prefetchers like."""
_SHORT_ROW = 4 * SHORT
_LOCAL_BYTES = SCRATCH_BYTES * 7 // 8  # the rest is for alignment and the reductions' own workspace
_COPIED_BYTES = SCRATCH_BYTES * 3 // 4  # leaves room for the statistics


class _Pass(NamedTuple):
    code: Flattened
    span: Shape
    outputs: tuple[Tensor, ...]
    op: Reduction | None = None
    parameters: Sequence[float] = ()
    across_rows: bool = False


class _Room:
    """Hands out parts of a block's scratch memory."""

    def __init__(self) -> None:
        self._taken = self.needed = 0

    def take(self, layout: Tensor) -> Tensor:
        layout.slot, layout.offset = SCRATCH, self._taken
        self.needed = self._taken = self._taken + -(-layout.size * layout.stored.itemsize // 64) * 64
        return layout

    def lend(self, size: int) -> Tensor:
        """What is left once all is taken, for one pass at a time."""
        self.needed = max(self.needed, self._taken + size)
        return Tensor((size,), (1,), UINT8, UINT8, SCRATCH, self._taken)


class Rows:
    """Collects an operator's passes; `steps` then plans them. Every tensor broadcasts to the input.

    An output may be the input itself, as a block is written only after its statistics are known.
    """

    def __init__(self, input: Tensor, dims: Sequence[int], temporary: Callable[[Tensor], Tensor]) -> None:
        self._input, self._dims, self._temporary = input, dims, temporary
        self._passes: list[_Pass] = []
        self._locals: list[Tensor] = []
        self._local_bytes = 0
        self._per_row = tuple([1 if dim in dims else size for dim, size in enumerate(input.shape)])
        self.length = math.prod([input.shape[dim] for dim in dims])
        self.count = math.prod(self._per_row)

        kept, reduced = self._axes([input])
        (neighbours, (gap,)), itemsize = kept[0], input.stored.itemsize
        side_by_side = 0 < abs(gap) < abs(reduced[-1][1][0])
        # Short rows cannot fill vectors, so a block of them is copied to lie side by side.
        self._turns = (
            self.length < _SHORT_ROW
            and self.count >= SHORT
            and not (gap == itemsize and neighbours >= _SHORT_ROW)
        )
        self._fewest = min(neighbours, -(-_RUN_BYTES // abs(gap))) if side_by_side and not self._turns else 1
        # In channels-last groups, short runs of different rows alternate in memory. Statistics that have
        # a copy for each place in a run let the passes sweep straight across the runs.
        self._per_place, (run, (step,)) = self._per_row, reduced[0]
        if self._fewest > 1 and run < _SHORT_ROW and abs(run * step) == abs(gap):
            for dim in dims:
                if (input.shape[dim], input.strides[dim]) == (run, step):
                    self._per_place = replaced(self._per_row, dim, run)

    def read(self, tensor: Tensor, out: Tensor | None = None) -> Tensor:
        """For a tensor that several passes read: a dense copy, if they would gain by one and there is room.

        Giving `out` lets it be overwritten from now on.
        """
        is_handy = tensor.stored.itemsize in tensor.strides and not self._turns
        if is_handy or tensor.shape != self._input.shape:
            return tensor
        return (self._held(tensor.to(tensor.stored), tensor.stored, out) or tensor).to(tensor.dtype)

    def keep(self, values: Expression, out: Tensor) -> Expression:
        """Spare later passes from computing values again, if there is room on the stack or in `out`.

        As `out` may be the input, those passes must not read the input.
        """
        return self._held(values, values.dtype.compute, out) or values

    def statistics(
        self, op: Reduction, *values: Expression, parameters: Sequence[float] = ()
    ) -> tuple[Tensor, ...]:
        """Reduce each row. The op has no `step`, and a field and a result for each of the values."""
        if self._per_place == self._per_row:
            return self._reduced(op, values, self._input.shape, self._per_row, parameters)
        by_place = self._reduced(_unfinished(op), values, self._input.shape, self._per_place, ())
        by_row = self._reduced(op, by_place, self._per_place, self._per_row, parameters)
        self._passes.append(_Pass(Flattened(by_row), self._per_place, by_place))
        return by_place

    def store(self, out: Tensor, values: Expression) -> None:
        """Write each element's result; or each row's, if `out` has size 1 along the dims."""
        if self._turns and out.shape != self._per_row:
            values = self._held(values, out.stored, None) or values
        self._passes.append(_Pass(Flattened((values,)), out.shape, (out,)))

    def total(
        self, out: Tensor, op: Reduction, values: tuple[Expression, ...], parameters: Sequence[float] = ()
    ) -> None:
        """As the last pass, reduce the rows' values to one number, by an op like those above."""
        self._passes.append(_Pass(Flattened(values), self._per_row, (out,), op, parameters, across_rows=True))

    def _workspace(self, size: int) -> Tensor:
        return self._temporary(empty((size,), UINT8))

    def _held(self, values: Expression, dtype: DType, out: Tensor | None) -> Tensor | None:
        """Add a pass that stores each element's value in `out`, or else on the stack, if either will do."""
        if out is None or out.stored is not dtype or dtype.itemsize not in out.strides or self._turns:
            if (self._local_bytes + self.length * dtype.itemsize) * self._fewest > _COPIED_BYTES:
                return None
            out = self._local(self._input.shape, dtype)
        self._passes.append(_Pass(Flattened((values,)), out.shape, (out,)))
        return out

    def _local(self, shape: Shape, dtype: DType) -> Tensor:
        """Stands for a tensor that lives as long as a block. Its offset is its number."""
        self._local_bytes += dtype.itemsize * math.prod([shape[dim] for dim in self._dims])
        self._locals.append(Tensor(shape, shape, dtype, dtype, SCRATCH, len(self._locals)))
        return self._locals[-1]

    def _reduced(
        self,
        op: Reduction,
        values: tuple[Expression, ...],
        span: Shape,
        shape: Shape,
        parameters: Sequence[float],
    ) -> tuple[Tensor, ...]:
        results = tuple([self._local(shape, value.dtype.compute) for value in values])
        self._passes.append(_Pass(Flattened(values), span, results, op, parameters))
        return results

    def _axes(self, operands: list[Tensor]) -> tuple[list[Axis], list[Axis]]:
        """The axes across the rows and those along them, each fastest first and never none."""
        kept: list[Axis] = []
        reduced: list[Axis] = []
        for dim, axis in enumerate(tiling.axes_of(self._input.shape, operands)):
            if axis[0] != 1:
                (reduced if dim in self._dims else kept).append(axis)
        unit = 1, (0,) * len(operands)
        return tiling.merged_axes(kept, 0) or [unit], tiling.merged_axes(reduced, 0) or [unit]

    def steps(self, vectorise: bool) -> list[Step]:
        used = [tensor for each in self._passes for tensor in (*each.code.leaves, *each.outputs)]
        operands = [tensor for tensor in dict.fromkeys([self._input, *used]) if tensor.slot != SCRATCH]
        checks = dict.fromkeys(node.check for each in self._passes for node in each.code.nodes if node.check)
        steps = [step for check in checks for step in check_steps(check, vectorise)]
        kept, reduced = self._axes(operands)
        row_bytes = self.length * self._input.stored.itemsize
        if self.count and 0 < row_bytes * self._fewest <= _LARGEST_BLOCK_BYTES:
            rows = min(max(_BLOCK_BYTES // row_bytes, self._fewest), _LOCAL_BYTES // self._local_bytes)
            while rows:
                if blocked := self._in_blocks(operands, kept, reduced, rows, vectorise):
                    return steps + blocked
                rows //= 2
        places = [(operand.slot, operand.offset) for operand in operands]
        return steps + self._planned(self._passes, operands, places, kept, reduced, None, vectorise)

    def _in_blocks(
        self, operands: list[Tensor], kept: list[Axis], reduced: list[Axis], rows: int, vectorise: bool
    ) -> list[Step]:
        """Steps for blocks of about this many rows; none if a block would outgrow its scratch memory."""
        spanned = 0
        while spanned < len(kept) - 1 and kept[spanned][0] <= rows:
            rows //= kept[spanned][0]
            spanned += 1
        extent, strides = kept[spanned]
        size = extent if extent <= rows else rows // SHORT * SHORT or rows
        walk = blocks.cut(operands, kept[spanned], size, kept[spanned + 1 :])
        places = [(position, 0) for position in range(len(operands))]
        passes, moving = self._passes, operands
        afterwards: list[Step] = []
        if passes[-1].across_rows and walk.tiles > 1:
            shares, partial, afterwards = self._shared_total(walk.tiles, vectorise)
            passes, moving = [*passes[:-1], partial], [*operands, shares]

        lists = []
        for part in size, extent % size:
            room, axes = _Room(), [*kept[:spanned], (part, strides)]
            lists.append(
                self._planned(passes, operands, places, axes, reduced, room, vectorise) if part else []
            )
            if room.needed > SCRATCH_BYTES:
                return []
        cost = sum([each.code.cost + 1 for each in passes if each.span == self._input.shape])
        return [blocks.step(walk, moving, lists[0], lists[1], self._input.size * cost), *afterwards]

    def _shared_total(self, count: int, vectorise: bool) -> tuple[Tensor, _Pass, list[Step]]:
        """Room for each block's share of the total, the pass that fills it, and the steps that finish."""
        code, span, outputs, op, parameters, _ = self._passes[-1]
        assert op is not None
        fields = range(len(code.results))
        shares = self._temporary(empty((len(fields), count), FLOAT64))
        own = tuple([Tensor((), (), FLOAT64, FLOAT64, SHARE, 8 * count * field) for field in fields])
        every = Flattened(tuple([shares.view((count,), (8,), 8 * count * field) for field in fields]))
        results = [outputs[0].unsqueeze(0)]
        finishing = reduce_steps(op, every, (count,), (0,), results, parameters, self._workspace, vectorise)
        return shares, _Pass(code, span, own, _unfinished(op), across_rows=True), finishing

    def _planned(
        self,
        passes: list[_Pass],
        operands: list[Tensor],
        places: list[tuple[int, int]],
        kept: list[Axis],
        reduced: list[Axis],
        room: _Room | None,
        vectorise: bool,
    ) -> list[Step]:
        """The passes over these axes: of a block that has this `room`, or else of the whole input."""
        axes = [*reduced, *kept][::-1]
        shape = tuple([size for size, _ in axes])
        per_row = shape[: len(kept)] + (1,) * len(reduced)
        merged = {
            self._input.shape: shape,
            self._per_place: (*per_row[:-1], shape[-1]),
            self._per_row: per_row,
        }
        by_operand = list(zip(*[strides for _, strides in axes], strict=True))
        views = {
            operand: _seen_as(operand, shape, strides, *place)
            for operand, strides, place in zip(operands, by_operand, places, strict=True)
        }
        turned = [*range(len(kept), 0, -1), *range(len(axes), len(kept), -1)]
        order, allocate = turned if self._turns else by_operand[0], room.take if room else self._temporary
        locals_ = [allocate(empty(merged[local.shape], local.stored, order)) for local in self._locals]

        def seen(tensor: Tensor) -> Tensor:
            if tensor.slot == SCRATCH:
                return locals_[tensor.offset].to(tensor.dtype)
            return views.get(tensor, tensor)

        steps, workspace = [], room.lend if room else self._workspace
        for code, span, outputs, op, parameters, across_rows in passes:
            code, span, results = copy.copy(code), merged[span], [seen(out) for out in outputs]
            code.leaves = [seen(leaf) for leaf in code.leaves]
            if room:
                code.cost = 0  # a block is one thread's, so nothing is gained by cutting it finely
            if op is None:
                steps += store_steps(
                    code, [out.view(span, out.strides_in(span)) for out in results], vectorise
                )
                continue
            if across_rows:
                results = [out.unsqueeze(*range(len(span))) for out in results]
            dims = [dim for dim, size in enumerate(results[0].shape) if size == 1]
            steps += reduce_steps(op, code, span, dims, results, parameters, workspace, vectorise)
        return steps


def _seen_as(tensor: Tensor, shape: Shape, strides: Shape, slot: int, offset: int) -> Tensor:
    """A tensor on merged axes. It has size 1 along those that it is broadcast on."""
    sizes = tuple([size if stride else 1 for size, stride in zip(shape, strides, strict=True)])
    sizes, strides = (sizes, strides) if tensor.shape else ((), ())
    return type(tensor)(sizes, strides, tensor.dtype, tensor.stored, slot, offset)


@functools.cache
def _unfinished(op: Reduction) -> Reduction:
    return dataclasses.replace(op, finish=lambda state: state)
