"""Cuts an iteration space into tiles (in Python, once per plan) and walks them (in kernel code)."""

from collections.abc import Sequence
from typing import NamedTuple

from opplugin.errors import UnsupportedError
from opplugin.l0.drivers import staging
from opplugin.l0.drivers.evaluation import ALTERNATE, FRAME_WORDS, Reader, reader_for
from opplugin.meta.tensor import Shape, Tensor
from opplugin.runtime.lang import Pointer, address, call_address, quotient, record

MAX_OPERANDS = 64
STAGING_BYTES = 32 << 10
STAGING_ROOM = STAGING_BYTES + 64 * MAX_OPERANDS
FRAME_ROOM = 2 * FRAME_WORDS * MAX_OPERANDS
SHORT = 16
"""Fewer columns than this do not fill a vector."""
_LONG = 1024  # hides the scalar end that a loop over every other element needs

Axis = tuple[int, tuple[int, ...]]
"""A size, and each operand's stride."""


def merged_axes(axes: list[Axis], lead: int) -> list[Axis]:
    """Sort axes by one operand's strides, fastest first, and join those that every operand runs through."""
    if len(axes) < 2:
        return axes
    if len(axes) > 2:
        axes.sort(key=lambda axis: abs(axis[1][lead]))
    elif abs(axes[1][1][lead]) < abs(axes[0][1][lead]):
        axes.reverse()
    return joined_axes(axes)


def joined_axes(axes: list[Axis]) -> list[Axis]:
    """Join the neighbours, given fastest first, that every operand runs through."""
    merged = axes[:1]
    for axis in axes[1:]:
        size, strides = merged[-1]
        if axis[1][0] == size * strides[0] and axis[1] == tuple([size * stride for stride in strides]):
            merged[-1] = size * axis[0], strides
        else:
            merged.append(axis)
    return merged


def axes_of(shape: Shape, operands: Sequence[Tensor]) -> list[Axis]:
    """One for each dim. Operands broadcast to the shape."""
    if len(operands) > MAX_OPERANDS:
        raise UnsupportedError(f"one launch takes at most {MAX_OPERANDS} operands")
    strides, nowhere = [], (0,) * len(shape)
    for operand in operands:
        own = operand.shape
        strides.append(operand.strides if own == shape else operand.strides_in(shape) if own else nowhere)
    return list(zip(shape, zip(*strides)))  # noqa: B905  (`strict` doubles the cost, in every new plan)


def unit_axis(operands: Sequence[Tensor]) -> Axis:
    """An axis of size 1 along which every operand is contiguous, so that it needs no kernel of its own."""
    return 1, tuple([operand.stored.itemsize if operand.shape else 0 for operand in operands])


def take_long(axes: list[Axis]) -> Axis:
    """The fastest axis, unless it is too short to fill a vector and another is longer."""
    return axes.pop(0 if axes[0][0] >= SHORT else axes.index(max(axes)))


def pick_plane(axes: list[Axis], operands: Sequence[Tensor]) -> tuple[Axis | None, Axis, bool]:
    """Take the tile's row and column axes out of merged axes, and say whether to run it as one flat row."""
    columns = axes.pop(0) if axes else unit_axis(operands)
    if not axes:
        return None, columns, False
    width, steps = columns
    chosen = 0
    for index, operand in enumerate(operands):
        # A transposed operand is contiguous along another axis, which the tile must then span too.
        if abs(steps[index]) > operand.stored.itemsize and type(operand) is Tensor:
            strides = [abs(axis[1][index]) or abs(steps[index]) for axis in axes]
            if min(strides) < abs(steps[index]):
                chosen = strides.index(min(strides))
                break
    if width * axes[chosen][0] < 4 * SHORT:
        chosen = max(range(len(axes)), key=lambda index: axes[index][0])
    rows = axes.pop(chosen)
    if width >= 8 * SHORT:
        return rows, columns, False
    gapped = [index for index, step in enumerate(steps) if rows[1][index] != width * step]
    flat = all(type(operands[i]) is Tensor and (width < SHORT or rows[1][i] == 0) for i in gapped)
    return rows, columns, flat


class Walk(NamedTuple):
    """Followed by a `Staging` for each operand, then each `Turn` with each operand's step along it."""

    operands: int
    inputs: int
    turns: int
    rows: int
    columns: int
    flat: int
    screen: int
    """The kernel that says whether a tile needs `complete` instead of `body`, or 0."""
    body: int
    complete: int


class Staging(NamedTuple):
    row_stride: int
    column_stride: int
    copier: int
    """0 for an operand that is used where it lies."""
    offset: int
    itemsize: int


class Turn(NamedTuple):
    """A wheel of the odometer that numbers the tiles. On its last position a tile may be smaller."""

    places: int
    last_rows: int
    last_columns: int


WALK, _STAGING, _TURN = len(Walk._fields), len(Staging._fields), len(Turn._fields)


class Tiling:
    """Plans a walk: `stage`, then `cut`, then the turns from fastest to slowest."""

    __slots__ = (
        "column_axis",
        "columns",
        "flat",
        "inputs",
        "operands",
        "readers",
        "row_axis",
        "rows",
        "staged",
        "tiles",
        "turn_count",
        "turns",
    )

    def __init__(
        self,
        operands: Sequence[Tensor],
        inputs: int,
        rows: Axis | None,
        columns: Axis,
        flat: bool,
        stages_outputs: bool = True,
        alternates: bool = False,
    ) -> None:
        """If it `alternates`, long rows of every other element are read where they lie, not staged."""
        self.operands, self.inputs, self.flat = operands, inputs, flat
        self.row_axis, self.column_axis = rows or (1, (0,) * len(operands)), columns
        self.staged: list[int] = []
        self.turns: list[int] = []
        self.turn_count, self.tiles = 0, 1
        width, steps = columns
        alternates = alternates and width >= _LONG and not flat
        readers: list[Reader] = []
        for index in range(len(operands) if stages_outputs else inputs):
            operand, step = operands[index], steps[index]
            if (
                alternates
                and index < inputs
                and type(operand) is Tensor
                and step == 2 * operand.stored.itemsize
            ):
                readers.append(ALTERNATE)
                continue
            if type(operand) is Tensor and (
                (step != operand.stored.itemsize and step)
                or (flat and self.row_axis[1][index] != width * step)
            ):
                self.staged.append(index)
                step = operand.stored.itemsize
            if index < inputs:
                readers.append(reader_for(operand, step))
        self.readers = tuple(readers)

    def cut(self, elements: int, max_rows: int = 1 << 62, max_columns: int = 1 << 62) -> None:
        """Choose a tile of about this many elements."""
        (height, row_steps), (width, steps) = self.row_axis, self.column_axis
        if not self.staged and height * width <= elements and height <= max_rows and width <= max_columns:
            self.rows, self.columns = height, width
            return
        if self.staged:
            room = STAGING_BYTES // sum([self.operands[index].stored.itemsize for index in self.staged])
            if any(0 < abs(row_steps[index]) < abs(steps[index]) for index in self.staged):
                # Transposed: take enough rows to use whole cache lines of the operand.
                elements = min(elements, room)
                max_columns = min(max_columns, max(elements // min(height, max_rows, 64), SHORT))
            else:  # an operand with gaps passes through L1 too, and must not push the tile out
                elements = min(elements, room if self.flat else room // 3)
        self.columns = _even_share(width, min(elements, max_columns))
        self.rows = _even_share(height, min(elements // (self.columns or 1), max_rows))

    def cut_in_order(self, elements: int) -> None:
        """Choose a tile of whole rows or of part of one, so that a walk visits elements row by row."""
        staged = sum([self.operands[index].stored.itemsize for index in self.staged])
        elements = min(elements, STAGING_BYTES // staged) if staged else elements
        self.cut(elements, max(elements // self.column_axis[0], 1))
        if self.columns < self.column_axis[0]:
            self.rows = 1

    def turn_rows(self) -> None:
        size, steps = self.row_axis
        if size > self.rows:
            self._turn(-(-size // self.rows), size % self.rows, 0, [step * self.rows for step in steps])

    def turn_columns(self) -> None:
        size, steps = self.column_axis
        if size > self.columns:
            self._turn(
                -(-size // self.columns), 0, size % self.columns, [step * self.columns for step in steps]
            )

    def turn_axes(self, axes: list[Axis]) -> None:
        for size, steps in axes:
            self._turn(size, 0, 0, steps)

    def _turn(self, count: int, last_rows: int, last_columns: int, steps: Sequence[int]) -> None:
        self.turns += (count, last_rows, last_columns, *steps)
        self.turn_count += 1
        self.tiles *= count

    def words(self, bodies: tuple[int, int, int]) -> list[int]:
        """The packed `Walk`, with these screen, body and complete kernels."""
        words = [
            len(self.operands),
            self.inputs,
            self.turn_count,
            self.rows,
            self.columns,
            self.flat,
            *bodies,
        ]
        offset = 0
        row_steps = self.row_axis[1]
        for index, step in enumerate(self.column_axis[1]):
            row_step = row_steps[index]
            if index in self.staged:
                itemsize = self.operands[index].stored.itemsize
                copier = staging.copier(
                    itemsize, row_step, step, self.rows, self.columns, index >= self.inputs
                )
                words += (row_step, step, copier, offset, itemsize)
                offset += -(-self.rows * self.columns * itemsize // 64) * 64
            else:
                words += (row_step, step, 0, 0, 0)
        return words + self.turns


def _even_share(size: int, limit: int) -> int:
    """The length of equal pieces of at most `limit`, in whole vectors where there is room for them."""
    if size <= limit:
        return size
    unit = 4 * SHORT if limit >= 4 * SHORT else SHORT if limit >= SHORT else 1
    pieces = -(-size // max(limit // unit * unit, 1))
    return -(-size // (pieces * unit)) * unit


# Kernel code. `frame` has `FRAME_ROOM` words: the frame that bodies read, then for each operand its
# own address and the address and shape that were last staged.
_OWN = FRAME_WORDS * MAX_OPERANDS


def begin_walk(words: Pointer, frame: Pointer) -> None:
    for index in range(record(Walk, words).operands):
        frame[_OWN + FRAME_WORDS * index + 1] = 0


def enter_tile(
    words: Pointer, addresses: Pointer, tile: int, frame: Pointer, room: Pointer
) -> tuple[int, int]:
    """Point the frame at a tile, staging its inputs, and return its rows and columns."""
    walk, own = record(Walk, words), frame + _OWN
    rows, columns = walk.rows, walk.columns
    for index in range(walk.operands):
        own[FRAME_WORDS * index] = addresses[index]
    wheel = words + WALK + _STAGING * walk.operands
    for _ in range(walk.turns):
        turn = record(Turn, wheel)
        rest = quotient(tile, turn.places)
        place, tile = tile - rest * turn.places, rest
        if place == turn.places - 1:
            rows, columns = turn.last_rows or rows, turn.last_columns or columns
        for index in range(walk.operands):
            own[FRAME_WORDS * index] += place * wheel[_TURN + index]
        wheel += _TURN + walk.operands
    for index in range(walk.operands):
        stage = record(Staging, words + WALK + _STAGING * index)
        entry, last = frame + FRAME_WORDS * index, own + FRAME_WORDS * index
        entry[0], entry[1], entry[2] = last[0], stage.row_stride, stage.column_stride
        if stage.copier:
            entry[0], entry[1] = address(room) + stage.offset, columns * stage.itemsize
            if index < walk.inputs and (last[1] != last[0] or last[2] != rows << 32 | columns):
                last[1], last[2] = last[0], rows << 32 | columns
                call_address(
                    stage.copier,
                    entry[0],
                    entry[1],
                    stage.itemsize,
                    last[0],
                    stage.row_stride,
                    stage.column_stride,
                    rows,
                    columns,
                )
    return rows, columns


def run_body(words: Pointer, frame: Pointer, rows: int, columns: int, extra: int, capacity: int) -> int:
    walk = record(Walk, words)
    if walk.flat:
        rows, columns = 1, rows * columns
    body = walk.body
    if walk.screen and call_address(walk.screen, address(frame), rows, columns, 0, 0):
        body = walk.complete
    return call_address(body, address(frame), rows, columns, extra, capacity)


def leave_tile(words: Pointer, frame: Pointer, rows: int, columns: int) -> None:
    """Copy staged outputs to where they belong."""
    walk = record(Walk, words)
    for index in range(walk.inputs, walk.operands):
        stage, entry = record(Staging, words + WALK + _STAGING * index), frame + FRAME_WORDS * index
        if stage.copier:
            call_address(
                stage.copier,
                entry[_OWN],
                stage.row_stride,
                stage.column_stride,
                entry[0],
                entry[1],
                stage.itemsize,
                rows,
                columns,
            )
