"""Convolution as matrix products of the weights and patches of the input, a cache-sized tile at a time.

Filters are `(group, filter, channel, *tap)`, patches `(image, group, channel, *tap, *place)` and results
`(image, group, filter, *place)`. Each is a view, and is copied only if it cannot be read as matrices.
"""

import math
from collections.abc import Sequence

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.aclnn.linalg import multiply
from opplugin.l0 import convolution as l0
from opplugin.l0.binary import add
from opplugin.l0.creation import pad
from opplugin.l0.drivers.copying import copy_steps
from opplugin.l0.drivers.gemm import takes
from opplugin.l0.op_types import OpType
from opplugin.meta.convolution import Geometry, is_channels_last
from opplugin.meta.tensor import Tensor, empty

_TILE_BYTES = 1 << 20
_MIN_PLACES = 512
"""Each product packs the filters afresh, which only this many columns repay."""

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
        is_usable = matrices and tile.stored is tile.dtype.compute
        return matrices if is_usable and (takes(matrices, tile.stored) or 1 in matrices.shape[-2:]) else None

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


def _canvas(executor: Executor, images: Tensor, geometry: Geometry) -> tuple[Tensor, Tensor]:
    """Zeros in the workspace: the padded images from their first element, and where the images go."""
    sides = zip(geometry.spans(images.shape[2:]), geometry.before, geometry.after, strict=True)
    shape = (*images.shape[:2], *[span + max(before, 0) + max(after, 0) for span, before, after in sides])
    order = (len(shape), 1, *range(len(shape) - 1, 1, -1)) if is_channels_last(images) else None
    canvas = executor.temporary(empty(shape, images.dtype.compute, order))
    executor.store(canvas, executor.constant(0, canvas.dtype), name="Fill")
    dims = list(zip(canvas.strides[2:], geometry.spread, geometry.before, strict=True))
    return (
        canvas.view(shape, canvas.strides, sum([step * max(-before, 0) for step, _, before in dims])),
        canvas.view(
            images.shape,
            (*canvas.strides[:2], *[step * spread for step, spread, _ in dims]),
            sum([step * max(before, 0) for step, _, before in dims]),
        ),
    )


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
    rank, channels_last = input.ndim - 2, is_channels_last(input)
    filters, results = _filters(weight, geometry), out.split(1, geometry.groups)
    bias = bias and bias.to(out.dtype.compute).split(0, geometry.groups)
    count, length = _tile_size(results, filters)

    # Small images share one product, side by side. Larger ones are a batch of products.
    is_small = count > 1 and math.prod(out.shape[2:]) < _MIN_PLACES
    batch, folded = ((), (0,)) if is_small else ((0,), ())
    taps, places = range(3, 3 + rank), range(3 + rank, 3 + 2 * rank)
    depth = (*taps, 2) if channels_last else (2, *taps)
    weights = _Room(executor, ((0,), (1,), depth)).read(filters)
    patches = _Room(executor, (batch, (1,), depth, (*folded, *places)), channels_last)
    products = _Room(executor, (batch, (1,), (2,), (*folded, *taps)), is_channels_last(out))

    is_padded = any(geometry.before + geometry.after) or max(geometry.spread) > 1
    canvas = _canvas(executor, input.narrow(0, 0, count), geometry) if is_padded else None
    for first in range(0, out.shape[0], count):
        taken = min(count, out.shape[0] - first)
        images, block = input.narrow(0, first, taken), results.narrow(0, first, taken)
        if canvas:
            _copy(executor, pad, canvas[1].narrow(0, 0, taken), images)
        windows = _patches(canvas[0] if canvas else images, filters, block, geometry)
        is_whole = patches.in_place(windows) and products.in_place(block)
        step = out.shape[2] if is_whole else length
        for top in range(0, out.shape[2], step):
            rows = min(step, out.shape[2] - top)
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
    executor.store(out, room if bias is None else add(room, bias.unsqueeze(*range(2, out.ndim - 1))))
