"""Convolution as matrix products of the weights and patches of the input, a cache-sized tile at a time.

Filters are `(group, filter, channel, *tap)`, patches `(image, group, channel, *tap, *place)` and results
`(image, group, filter, *place)`. Each is a view, and is copied only if it cannot be read as matrices.
"""

import itertools
import math
from collections.abc import Sequence

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.aclnn.linalg import multiply
from opplugin.l0 import convolution as l0
from opplugin.l0.binary import add, add_scaled
from opplugin.l0.creation import pad
from opplugin.l0.drivers.copying import copy_steps
from opplugin.l0.drivers.gemm import takes
from opplugin.l0.expression import Expression
from opplugin.l0.op_types import OpType
from opplugin.meta.convolution import Geometry, is_channels_last
from opplugin.meta.tensor import Shape, Tensor, channels_last_order, empty, replaced

_TILE_BYTES = 2 << 20
_MIN_PLACES = 512
"""Each product packs the filters afresh, which only this many columns repay."""
_MIN_DEPTHWISE = 8
_TAPS_AT_ONCE = 9

Axes = Sequence[Sequence[int]]
"""For each axis of a new view, the dims that it runs through, slowest first."""


def _merged(tensor: Tensor, axes: Axes) -> Tensor | None:
    """None if the dims of some axis are not evenly spaced in memory."""
    shape, strides = [], []
    for dims in axes:
        size, stride = 1, 0
        for dim in reversed(dims):
            if size == 1:
                stride = tensor.strides[dim]
            elif tensor.shape[dim] != 1 and tensor.strides[dim] != size * stride:
                return None
            size *= tensor.shape[dim]
        shape.append(size)
        strides.append(stride)
    return tensor.view(tuple(shape), tuple(strides))


class _Room:
    """Workspace for one tile of a tensor, which every tile uses in turn. The first tile is the largest."""

    def __init__(self, executor: Executor, axes: Axes, by_columns: bool = False) -> None:
        self._executor, self._axes = executor, axes
        *batch, rows, columns = axes
        self._order = [
            dim for dims in (*batch, *((columns, rows) if by_columns else (rows, columns))) for dim in dims
        ]
        self._memory: Tensor | None = None

    def like(self, tile: Tensor) -> tuple[Tensor, Tensor]:
        """Dense room in the tile's shape and compute dtype, and the same as matrices."""
        ranks = [tile.ndim - self._order.index(dim) for dim in range(tile.ndim)]
        layout = empty(tile.shape, tile.dtype.compute, ranks)
        self._memory = self._memory or self._executor.temporary(layout)
        room = self._memory.view(layout.shape, layout.strides)
        matrices = _merged(room, self._axes)
        assert matrices is not None
        return room, matrices

    def in_place(self, tile: Tensor) -> Tensor | None:
        """The tile as matrices, if a product can use it where it lies."""
        matrices = _merged(tile, self._axes)
        if matrices is None or tile.stored is not tile.dtype.compute:
            return None
        return matrices if takes(matrices, tile.stored) or 1 in matrices.shape[-2:] else None

    def read(self, tile: Tensor) -> Tensor:
        """The tile as matrices."""
        if (matrices := self.in_place(tile)) is None:
            room, matrices = self.like(tile)
            _copy(self._executor, l0.im2col, room, tile)
        return matrices


def _copy(executor: Executor, op: OpType, out: Tensor, input: Tensor) -> None:
    executor.launch(op, out.dtype, lambda _: copy_steps(out, input.to(out.dtype)))


def _filters(weight: Tensor, geometry: Geometry) -> Tensor:
    weight = weight.split(0, geometry.groups)
    if not geometry.transposed:
        return weight
    (groups, channels, filters, *taps), (group, channel, filter_, *steps) = weight.shape, weight.strides
    return weight.view(
        (groups, filters, channels, *taps),
        (group, filter_, channel, *[-step for step in steps]),
        sum([(size - 1) * step for size, step in zip(taps, steps, strict=True)]),
    )


def _phases(results: Tensor, filters: Tensor, geometry: Geometry) -> list[tuple[Tensor, Tensor, Geometry]]:
    """Convolutions without gaps, each for the places that meet the input's elements with the same taps."""
    phases = [(results, filters, geometry._replace(spread=(1,) * len(geometry.spread)))]
    for number, spread in enumerate(geometry.spread):
        if spread > 1:
            firsts = range(min(spread, results.shape[3 + number]))
            phases = [_phase(*phase, number, spread, first) for phase in phases for first in firsts]
    return phases


def _phase(
    results: Tensor, filters: Tensor, geometry: Geometry, number: int, spread: int, first: int
) -> tuple[Tensor, Tensor, Geometry]:
    dim, dilation, before = 3 + number, geometry.dilation[number], geometry.before[number]
    taps, common = filters.shape[dim], math.gcd(spread, dilation)
    tap = next((tap for tap in range(taps) if (first + tap * dilation - before) % spread == 0), taps)
    geometry = geometry._replace(
        dilation=replaced(geometry.dilation, number, dilation // common),
        before=replaced(geometry.before, number, (before - first - tap * dilation) // spread),
    )
    return _every(results, dim, first, spread), _every(filters, dim, tap, spread // common), geometry


def _every(tensor: Tensor, dim: int, first: int, step: int) -> Tensor:
    size, stride = len(range(first, tensor.shape[dim], step)), tensor.strides[dim]
    return tensor.view(
        replaced(tensor.shape, dim, size), replaced(tensor.strides, dim, step * stride), first * stride
    )


class _Padding:
    """Room for some images in a border of zeros, if any window reaches past their edges."""

    def __init__(self, executor: Executor, images: Tensor, reaches: Sequence[int], befores: Shape) -> None:
        """Along each spatial dim, windows cover `reach` elements, starting `before` ahead of the first."""
        self._executor, self._befores = executor, befores
        sizes = [
            max(before, 0) + max(size, reach - before)
            for size, reach, before in zip(images.shape[2:], reaches, befores, strict=True)
        ]
        self._canvas, shape = None, (*images.shape[:2], *sizes)
        if shape != images.shape:
            order = channels_last_order(len(shape)) if is_channels_last(images) else None
            self._canvas = executor.temporary(empty(shape, images.dtype.compute, order))
            executor.store(self._canvas, executor.constant(0, self._canvas.dtype), name="Fill")

    def around(self, images: Tensor) -> Tensor:
        """A view that starts where the first window does."""
        if (canvas := self._canvas) is not None:
            inside = sum(
                [
                    step * max(before, 0)
                    for step, before in zip(canvas.strides[2:], self._befores, strict=True)
                ]
            )
            _copy(self._executor, pad, canvas.view(images.shape, canvas.strides, inside), images)
            images = canvas
        cut = sum(
            [step * max(-before, 0) for step, before in zip(images.strides[2:], self._befores, strict=True)]
        )
        return images.view(images.shape, images.strides, cut)


def _patches(padded: Tensor, filters: Tensor, results: Tensor, geometry: Geometry) -> Tensor:
    padded = padded.split(1, geometry.groups)
    steps = padded.strides[3:]
    return padded.view(
        (*results.shape[:2], *filters.shape[2:], *results.shape[3:]),
        (
            *padded.strides[:3],
            *[step * dilation for step, dilation in zip(steps, geometry.dilation, strict=True)],
            *[step * stride for step, stride in zip(steps, geometry.stride, strict=True)],
        ),
    )


def _tile_size(results: Tensor, filters: Tensor) -> tuple[int, int]:
    """How many images a tile has, and how many places along the first spatial dim."""
    images, groups, _, length, *rest = results.shape
    depth = groups * max(math.prod(filters.shape[2:]), filters.shape[1]) * results.dtype.compute.itemsize
    fitting = max(max(_TILE_BYTES // depth, _MIN_PLACES) // math.prod(rest), 1)
    if fitting >= length:
        return _even_share(images, fitting // length), length
    return 1, _even_share(length, fitting)


def _even_share(total: int, about: int) -> int:
    return -(-total // max(round(total / about), 1))


@api("aclnnConvolution")
def convolution(
    executor: Executor, out: Tensor, input: Tensor, weight: Tensor, bias: Tensor | None, geometry: Geometry
) -> None:
    if not out.size:
        return
    if out.ndim < input.ndim:
        out = out.unsqueeze(0)
    bias = bias and bias.to(out.dtype.compute).split(0, geometry.groups)
    for results, filters, phase in _phases(
        out.split(1, geometry.groups), _filters(weight, geometry), geometry
    ):
        if filters.size:
            _convolve(executor, results, input, filters, bias, phase, is_channels_last(out))
        else:
            value = executor.constant(0, out.dtype) if bias is None else _per_filter(bias, results)
            executor.store(results, value, name="Fill")


def _per_filter(tensor: Tensor, results: Tensor) -> Tensor:
    return tensor.unsqueeze(*range(2, results.ndim - 1))


def _convolve(
    executor: Executor,
    results: Tensor,
    input: Tensor,
    filters: Tensor,
    bias: Tensor | None,
    geometry: Geometry,
    filters_last: bool,
) -> None:
    (images, groups, _, *sizes), rank, channels_last = results.shape, input.ndim - 2, is_channels_last(input)
    is_depthwise = filters.shape[1:3] == (1, 1) and groups >= _MIN_DEPTHWISE
    count, length = _tile_size(results, filters)

    # Small images share one product, side by side. Larger ones are a batch of products.
    is_small = count > 1 and math.prod(sizes) < _MIN_PLACES
    batch, folded = ((), (0,)) if is_small else ((0,), ())
    taps, places = range(3, 3 + rank), range(3 + rank, 3 + 2 * rank)
    depth = (*taps, 2) if channels_last else (2, *taps)
    weights = filters if is_depthwise else _Room(executor, ((0,), (1,), depth)).read(filters)
    patches = _Room(executor, (batch, (1,), depth, (*folded, *places)), channels_last)
    products = _Room(executor, (batch, (1,), (2,), (*folded, *taps)), filters_last)

    dims = zip(sizes, geometry.stride, filters.shape[3:], geometry.dilation, strict=True)
    reaches = [(size - 1) * stride + (width - 1) * dilation + 1 for size, stride, width, dilation in dims]
    padding = _Padding(executor, input.narrow(0, 0, count), reaches, geometry.before)
    for first in range(0, images, count):
        taken = min(count, images - first)
        block = results.narrow(0, first, taken)
        windows = _patches(padding.around(input.narrow(0, first, taken)), filters, block, geometry)
        if is_depthwise:
            _filter_each_channel(executor, block, filters, windows, bias)
            continue
        step = sizes[0] if patches.in_place(windows) and products.in_place(block) else length
        for top in range(0, sizes[0], step):
            rows = min(step, sizes[0] - top)
            columns = patches.read(windows.narrow(places[0], top, rows))
            _filter(executor, block.narrow(3, top, rows), products, weights, columns, bias)


def _filter(
    executor: Executor, out: Tensor, products: _Room, weights: Tensor, patches: Tensor, bias: Tensor | None
) -> None:
    if (matrices := products.in_place(out)) is not None:
        multiply(executor, matrices, weights, patches, bias and bias.unsqueeze(2))
        return
    room, matrices = products.like(out)
    multiply(executor, matrices, weights, patches)
    executor.store(out, room if bias is None else add(room, _per_filter(bias, out)))


def _filter_each_channel(
    executor: Executor, out: Tensor, filters: Tensor, patches: Tensor, bias: Tensor | None
) -> None:
    """With one channel and one filter in a group there is no matrix: add up shifted, scaled images."""
    dtype, rank = out.dtype.compute, out.ndim - 3
    weights = executor.temporary(empty(filters.shape, dtype, (1, *range(filters.ndim, 1, -1))))
    _copy(executor, l0.im2col, weights, filters)
    taps = list(itertools.product(*map(range, filters.shape[3:])))
    is_direct = out.stored is dtype or len(taps) <= _TAPS_AT_ONCE
    sums = out if is_direct else executor.temporary(empty(out.shape, dtype, out.strides))
    total: Expression = executor.constant(0, dtype) if bias is None else _per_filter(bias, out)
    for first in range(0, len(taps), _TAPS_AT_ONCE):
        for tap in taps[first : first + _TAPS_AT_ONCE]:
            image = patches.view(
                out.shape, patches.strides[:3] + patches.strides[-rank:], _offset(patches, tap)
            )
            weight = weights.view(weights.shape[:2], weights.strides[:2], _offset(weights, tap))
            total = add_scaled(total, image.to(dtype), _per_filter(weight, out))
        executor.store(sums if first + _TAPS_AT_ONCE < len(taps) else out, total, name="DepthwiseConv2D")
        total = sums


def _offset(tensor: Tensor, tap: Shape) -> int:
    return sum([index * stride for index, stride in zip(tap, tensor.strides[3:], strict=False)])
