"""Runs a packed program (`runtime/program.py`) on the slots of one call."""

from opplugin.dtypes import INT64
from opplugin.runtime.lang import Pointer, address, call_address, call_symbol, record, stack
from opplugin.runtime.native import capi, pool
from opplugin.runtime.native.buffers import MIN_BYTES
from opplugin.runtime.native.world import World
from opplugin.runtime.program import MAX_STEP_OPERANDS, Allocation, Guard, Header, Launch

_MAX_RANK = 64
_HEADER, _GUARD, _ALLOCATION, _LAUNCH = (
    len(layout._fields) for layout in (Header, Guard, Allocation, Launch)
)


def overlaps(program: Pointer, slots: Pointer) -> bool:
    for index in range(record(Header, program).guards):
        guard = record(Guard, program + _HEADER + index * _GUARD)
        distance = slots[guard.other_slot] - slots[guard.slot]
        if guard.low - guard.other_high < distance < guard.high - guard.other_low and not (
            distance == 0 and guard.may_coincide
        ):
            return True
    return False


def _allocate(world: World, words: Pointer, shape: Pointer, allocator: int) -> int:
    allocation = record(Allocation, words)
    previous = 0
    if allocator:
        previous = call_address(world.set_allocator, allocator)
        if previous == 0:
            return 0
    call_symbol("Py_IncRef", allocation.descriptor)
    array = call_address(
        world.new_array,
        world.array_type,
        allocation.descriptor,
        allocation.rank,
        address(shape),
        address(words + _ALLOCATION + allocation.rank),
        0,
        0,
        0,
    )
    if previous:
        call_symbol("Py_DecRef", call_address(world.set_allocator, previous))
        call_symbol("Py_DecRef", previous)
    return array


def _lengthen(
    world: World, words: Pointer, length: int, allocator: int, slot: Pointer, capacity: int
) -> bool:
    """Replace the empty array in a slot, which these words allocated, with one of this length."""
    rank, shape = record(Allocation, words).rank, stack(INT64, _MAX_RANK)
    for axis in range(rank):
        shape[axis] = words[_ALLOCATION + axis] if axis else length
    is_large = length * words[_ALLOCATION + rank] >= MIN_BYTES
    array = _allocate(world, words, shape, allocator if is_large else 0)
    if array:
        call_symbol("Py_DecRef", slot[capacity])
        slot[0], slot[capacity] = capi.array_fields(array).data, array
    return array != 0


def _run_steps(
    world: World,
    header: Header,
    allocations: Pointer,
    words: Pointer,
    slots: Pointer,
    capacity: int,
    first_result: int,
) -> bool:
    """False when a callback has raised, or memory has run out."""
    used = first_result + header.allocations
    addresses = stack(INT64, MAX_STEP_OPERANDS)
    for _ in range(header.steps):
        launch = record(Launch, words)
        words += _LAUNCH
        for index in range(launch.operands):
            addresses[index] = slots[words[2 * index]] + words[2 * index + 1]
        words += 2 * launch.operands
        job = launch.kernel, address(words), address(addresses), launch.tasks
        words += launch.parameters
        if launch.copies and addresses[0] == addresses[1]:
            continue
        if launch.runner:
            failed = call_address(launch.runner, world.pool, job[0], job[1], job[2], job[3], launch.threads)
        else:
            failed = pool.run_alone(*job) if launch.kernel else 1
        if failed and launch.count_allocator:
            if not _lengthen(
                world, allocations, failed, launch.count_allocator, slots + first_result, capacity
            ):
                return False
        elif failed and launch.callback:
            objects = address(slots + capacity + 1)
            returned = call_symbol("PyObject_Vectorcall", launch.callback, objects, used - 1, 0)
            if returned == 0:
                return False
            call_symbol("Py_DecRef", returned)
    return True


def _results(arrays: Pointer, count: int, out: int) -> int:
    if count <= 1:
        result = arrays[0] if count else out
        call_symbol("Py_IncRef", result)
        return result
    result = call_symbol("PyTuple_New", count)
    for index in range(count if result else 0):
        call_symbol("Py_IncRef", arrays[index])
        capi.tuple_items(result)[index] = arrays[index]
    return result


def run(world: World, program: Pointer, slots: Pointer, capacity: int, used: int, out: int) -> int:
    """Return a new reference to the results, or 0 with an exception set."""
    header = record(Header, program)
    words = allocations = program + _HEADER + header.guards * _GUARD
    arrays, allocated, result = slots + capacity + used, 0, 0
    while allocated < header.allocations:
        array = _allocate(world, words, words + _ALLOCATION, record(Allocation, words).allocator)
        if array == 0:
            break
        arrays[allocated], slots[used + allocated] = array, capi.array_fields(array).data
        words += _ALLOCATION + 2 * record(Allocation, words).rank
        allocated += 1
    if allocated == header.allocations and _run_steps(
        world, header, allocations, words, slots, capacity, used
    ):
        result = _results(arrays, header.results, out)
    for index in range(allocated):
        call_symbol("Py_DecRef", arrays[index])
    return result
