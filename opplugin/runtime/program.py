"""A plan as the native entry runs it: guards, allocations and steps, packed into int64 words.

Every array and number of a call has a slot. Slot 0 has address 0, for absolute addresses; the
arguments follow in order, then the arrays that the program allocates.
"""

import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opplugin.meta.tensor import Tensor
from opplugin.runtime.native import buffers, pool

MAX_ALLOCATIONS = 128
MAX_STEP_OPERANDS = 512
BYTES_DATA = bytes.__basicsize__ - 1
"""Where the contents of a `bytes` object start."""

WORK_PER_THREAD = 16384
"""Work, in float32 additions, that repays waking a helper or releasing the GIL."""


class Step(NamedTuple):
    """`kernel(parameters, addresses, task)` for each task, in any order and on any thread.

    `parameters` and `addresses` (one per operand) point at int64 words. A kernel returns 0, or
    anything else to have `callback` called. A step with no kernel (0) just calls `callback`. It is
    called with the objects in slots 1 and up, and what it raises reaches the user.
    """

    kernel: int
    operands: Sequence[Tensor] = ()
    parameters: Sequence[int] = ()
    tasks: int = 1
    work: int = 0
    """In float32 additions; it decides how many threads are worth using."""
    callback: Callable[..., Any] | None = None
    threaded: bool = True
    copies: bool = False
    """It copies its first operand to its second, so it is skipped when they are the same memory."""
    counts: bool = False
    """Its one task returns a length, with which the call's `Counted` result is then allocated."""


class Header(NamedTuple):
    guards: int
    allocations: int
    results: int
    """How many of the allocations are returned; 0 when the call has `out`."""
    steps: int


class Guard(NamedTuple):
    """Two arguments that must not overlap. Their extents are in bytes from their addresses."""

    slot: int
    low: int
    high: int
    other_slot: int
    other_low: int
    other_high: int
    may_coincide: int


class Allocation(NamedTuple):
    """Followed by the shape and the strides."""

    descriptor: int
    rank: int
    allocator: int


class Launch(NamedTuple):
    """Followed by a slot and an offset for each operand, then the parameters."""

    kernel: int
    tasks: int
    runner: int
    threads: int
    callback: int
    copies: int
    count_allocator: int
    """For a step that counts, the allocator of a large result; else 0."""
    operands: int
    parameters: int


def pack(
    guards: Sequence[Guard],
    allocations: Sequence[Tensor],
    results: int,
    steps: Sequence[Step],
    callbacks: Sequence[Any],
    threads: int,
) -> bytes:
    """`callbacks` stand in for the steps' own. The words hold their addresses, so keep them alive."""
    words = [len(guards), len(allocations), results, len(steps)]
    for guard in guards:
        words += guard
    for tensor in allocations:
        allocator = buffers.allocator() if tensor.size * tensor.stored.itemsize >= buffers.MIN_BYTES else 0
        words += (id(tensor.stored.numpy), len(tensor.shape), allocator, *tensor.shape, *tensor.strides)
    for index, (kernel, operands, parameters, tasks, work, callback, threaded, copies, counts) in enumerate(
        steps
    ):
        shares = work // WORK_PER_THREAD
        runner = pool.runner() if shares > 1 else 0
        words += (
            kernel,
            tasks,
            runner,
            min(threads, tasks, shares) if threaded else 1,
            id(callbacks[index]) if callback else 0,
            copies,
            buffers.allocator() if counts else 0,
        )
        words += (len(operands), len(parameters))
        for operand in operands:
            words += (operand.slot, operand.offset)
        words += parameters
    return as_words(words)


def as_words(words: Sequence[int]) -> bytes:
    return struct.pack(f"{len(words)}q", *words)


def contents_address(data: bytes) -> int:
    return id(data) + BYTES_DATA
