"""Kernel code that walks a reduction's tiles and merges their states pairwise.

Tiles are grouped by the outputs that they feed. A group's tiles are folded into states, which are
merged as a binary counter carries. With few groups, each is split among tasks, whose states wait in
the workspace for a second step.
"""

from typing import NamedTuple

from opplugin.dtypes import INT64, UINT8
from opplugin.l0.drivers import tiling
from opplugin.l0.drivers.evaluation import FRAME_WORDS
from opplugin.l0.drivers.tiling import FRAME_ROOM, STAGING_ROOM
from opplugin.runtime.lang import (
    Pointer,
    address,
    call_address,
    copy_bytes,
    quotient,
    record,
    stack,
    words_at,
)

LEVEL_BYTES = 8 << 10
_CASCADE_BYTES = 12 * LEVEL_BYTES
_MAX_OUTPUTS = 8
_TARGET_WORDS = 2 * _MAX_OUTPUTS
PER_ROW, PER_COLUMN, WHOLE = range(3)
"""What a tile has one state for."""


class Cascade(NamedTuple):
    """Followed by the finish formula's parameters, then a `Walk`."""

    gathering: int
    """1 in the second step, which merges the splits' states."""
    capacity: int
    is_whole: int
    """These two are the layout that a fold reads."""
    states_by: int
    merge: int
    finish: int
    level_bytes: int
    groups: int
    groups_per_task: int
    group_tiles: int
    splits: int
    split_tiles: int
    parameters: int


_CASCADE, _LAYOUT = len(Cascade._fields), Cascade._fields.index("capacity")


def _finish(words: Pointer, frame: Pointer, states: int, count: int) -> None:
    cascade = record(Cascade, words)
    walk, targets = record(tiling.Walk, words + _CASCADE + cascade.parameters), stack(INT64, _TARGET_WORDS)
    outputs = walk.operands - walk.inputs
    for index in range(outputs):
        entry = frame + FRAME_WORDS * (walk.inputs + index)
        targets[index], targets[outputs + index] = (
            entry[0],
            entry[2 if cascade.states_by == PER_COLUMN else 1],
        )
    call_address(cascade.finish, states, count, cascade.capacity, address(targets), address(words + _CASCADE))


def reduce_groups(parameters: int, address_table: int, task: int) -> None:
    cascade, addresses = record(Cascade, words_at(parameters)), words_at(address_table)
    words = words_at(parameters) + _CASCADE + cascade.parameters
    frame, room = stack(INT64, FRAME_ROOM), stack(UINT8, STAGING_ROOM)
    bottom, size = address(stack(UINT8, _CASCADE_BYTES)), cascade.level_bytes
    layout = address(words_at(parameters) + _LAYOUT)
    tiling.begin_walk(words, frame)
    splits = 1 if cascade.gathering else cascade.splits
    batch = quotient(task, splits)
    split = task - batch * splits
    first = split * cascade.split_tiles
    steps = cascade.splits if cascade.gathering else min(cascade.split_tiles, cascade.group_tiles - first)
    for group in range(
        batch * cascade.groups_per_task, min(cascade.groups, (batch + 1) * cascade.groups_per_task)
    ):
        top, count, waiting = bottom, 0, 0
        if cascade.splits > 1:
            waiting = addresses[record(tiling.Walk, words).operands] + group * cascade.splits * size
        done, last = 0, steps
        while done < last:
            done += 1
            if done == 1 or not cascade.gathering:
                rows, columns = tiling.enter_tile(
                    words, addresses, group * cascade.group_tiles + first + done - 1, frame, room
                )
                count = 1 if cascade.states_by == WHOLE else rows if cascade.states_by == PER_ROW else columns
                if not cascade.gathering and tiling.run_body(words, frame, rows, columns, top, layout):
                    last = done  # no later tile can change the results
            if cascade.gathering:
                copy_bytes(top, waiting + (done - 1) * size, size)
            carry = done
            while top > bottom and (
                carry & 1 == 0 or done == last or top + 2 * size > bottom + _CASCADE_BYTES
            ):
                call_address(cascade.merge, top - size, top, count, cascade.capacity)
                top, carry = top - size, carry >> 1
            top += size
        if splits > 1:
            copy_bytes(waiting + split * size, bottom, size)
        else:
            _finish(words_at(parameters), frame, bottom, count)
