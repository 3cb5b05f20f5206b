"""Runs a list of steps on one block of the operands after another, so that they find it in cache."""

from collections.abc import Sequence
from typing import NamedTuple

from opplugin.dtypes import INT64, UINT8
from opplugin.l0.drivers import tiling
from opplugin.l0.drivers.evaluation import FRAME_WORDS
from opplugin.l0.drivers.tiling import FRAME_ROOM, MAX_OPERANDS, Axis, Tiling
from opplugin.meta.tensor import Tensor
from opplugin.runtime import kernels
from opplugin.runtime.lang import Pointer, address, call_address, record, stack, words_at
from opplugin.runtime.program import Step

SCRATCH_BYTES = 64 << 10
SCRATCH, SHARE = -2, -3
"""Slots for a block's steps: room on the stack, and the block's own word of the last operand.

Any other slot is the position of an operand, and stands for that operand's part of the block.
"""
_TASKS = 32


class _Blocks(NamedTuple):
    """Followed by a `Walk` whose tiles are the blocks, then by two lists of `_Part`."""

    total: int
    per_task: int
    last_operand: int
    whole_steps: int
    """Where a list starts, with its length."""
    last_steps: int
    """For the blocks that are cut short."""


class _Part(NamedTuple):
    """Followed by a slot and an offset for each operand, then the parameters."""

    kernel: int
    tasks: int
    operands: int
    parameters: int


_BLOCKS, _PART = len(_Blocks._fields), len(_Part._fields)


def _run_steps(words: Pointer, frame: Pointer, scratch: int, share: int) -> None:
    addresses, count, words = stack(INT64, MAX_OPERANDS), words[0], words + 1
    for _ in range(count):
        part, places = record(_Part, words), words + _PART
        for index in range(part.operands):
            slot = places[2 * index]
            base = scratch if slot == SCRATCH else share if slot == SHARE else frame[FRAME_WORDS * slot]
            addresses[index] = base + places[2 * index + 1]
        parameters = places + 2 * part.operands
        for task in range(part.tasks):
            call_address(part.kernel, address(parameters), address(addresses), task)
        words = parameters + part.parameters


def _run_blocks(parameters: int, address_table: int, task: int) -> None:
    words, addresses = words_at(parameters), words_at(address_table)
    blocks, walk = record(_Blocks, words), record(tiling.Walk, words + _BLOCKS)
    frame, scratch = stack(INT64, FRAME_ROOM), stack(UINT8, SCRATCH_BYTES)
    for block in range(task * blocks.per_task, min(blocks.total, (task + 1) * blocks.per_task)):
        _, size = tiling.enter_tile(words + _BLOCKS, addresses, block, frame, scratch)
        steps = blocks.whole_steps if size == walk.columns else blocks.last_steps
        _run_steps(words + steps, frame, address(scratch), addresses[blocks.last_operand] + 8 * block)


def _packed(steps: Sequence[Step]) -> list[int]:
    words = [len(steps)]
    for step in steps:
        words += (step.kernel, step.tasks, len(step.operands), len(step.parameters))
        for operand in step.operands:
            words += (operand.slot, operand.offset)
        words += step.parameters
    return words


def cut(operands: Sequence[Tensor], axis: Axis, size: int, outer: list[Axis]) -> Tiling:
    """Blocks of this size along one axis, and of one along the outer axes."""
    blocks = Tiling(operands, 0, None, axis, False, stages_outputs=False)
    blocks.rows, blocks.columns = 1, size
    blocks.turn_columns()
    blocks.turn_axes(outer)
    return blocks


def step(
    blocks: Tiling, operands: Sequence[Tensor], whole: Sequence[Step], last: Sequence[Step], work: int
) -> Step:
    walk, whole_words = blocks.words((0, 0, 0)), _packed(whole)
    per_task, start = -(-blocks.tiles // _TASKS), _BLOCKS + len(walk)
    header = _Blocks(blocks.tiles, per_task, len(operands) - 1, start, start + len(whole_words))
    words = [*header, *walk, *whole_words, *_packed(last)]
    return Step(kernels.routine(_run_blocks), operands, words, -(-blocks.tiles // per_task), work)
