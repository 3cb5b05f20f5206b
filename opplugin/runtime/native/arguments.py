"""Reads a call's Python arguments into a plan key and into slots."""

import functools

from opplugin.dtypes import FLOAT64, INT64, RANGE_EDGES
from opplugin.runtime.lang import Call, Pointer, address, call_symbol, cast, macro, pointer, stack, words_at
from opplugin.runtime.native import capi
from opplugin.runtime.native.capi import body_of, type_of
from opplugin.runtime.native.world import World
from opplugin.runtime.program import MAX_ALLOCATIONS

KEY_WORDS_PER_SLOT = 8
LAST_BIT = 62
"""Of `operands`. It stands for all later arguments too: only a graph has so many, and they are all data."""
_HEADROOM = 256  # for an array of NumPy's highest rank, then 64 empty sequences
_ARRAY, _SEQUENCE, _FLOAT, _INT, _UNSIGNED, _BOOL, _COMPLEX, _OBJECT = range(8)
_EDGES = tuple(RANGE_EDGES)
_NAN_RANGE = 255


def _count_if_below(count: int, edge: float, x: float) -> int:
    return count + (edge < x)


@macro
def _edges_below(call: Call, x: float) -> int:
    """Unrolled, as every number in every call comes through here."""
    return functools.reduce(lambda count, edge: call(_count_if_below, count, edge, x), _EDGES, 0)


def _range_of(x: float) -> int:
    """Which of `RANGE_EDGES` a number lies between."""
    return _edges_below(x) if x == x else _NAN_RANGE


def _read_array(array: int, key: Pointer) -> int:
    fields = capi.array_fields(array)
    rank = fields.rank & capi.LOW_HALF
    key[0] = _ARRAY | rank << 8 | (fields.flags & capi.ALIGNED_AND_WRITEABLE) << 16
    key[1] = capi.dtype_word(fields.descriptor)
    for axis in range(rank):
        key[2 + 2 * axis] = words_at(fields.shape)[axis]
        key[3 + 2 * axis] = words_at(fields.strides)[axis]
    return 2 + 2 * rank


def _read_int(item: int, is_operand: bool, key: Pointer, value: Pointer) -> None:
    overflow = stack(INT64, 1)
    overflow[0] = 0
    value[0] = call_symbol("PyLong_AsLongLongAndOverflow", item, address(overflow))
    if overflow[0] == 0:
        key[0], key[1] = _INT, _range_of(cast(value[0], FLOAT64)) if is_operand else value[0]
        return
    value[0] = call_symbol("PyLong_AsUnsignedLongLong", item)
    if call_symbol("PyErr_Occurred"):
        call_symbol("PyErr_Clear")
    else:
        key[0], key[1] = _UNSIGNED, 0 if is_operand else value[0]


def _read_other(world: World, item: int, is_operand: bool, key: Pointer, value: Pointer) -> int:
    """Write two key words, and return where a number's value is, or 0.

    A plan depends on an attribute's value, but on an operand's only through the dtypes that can hold
    it. Any other object stands for itself: a plan is kept only for those that cannot change.
    """
    kind, parts = type_of(item), pointer(body_of(item), FLOAT64)
    key[0], key[1] = _OBJECT, item
    if kind == world.float_type:
        key[0], key[1] = _FLOAT, _range_of(parts[0]) if is_operand else words_at(body_of(item))[0]
        return address(parts)
    if kind == world.int_type:
        _read_int(item, is_operand, key, value)
        return address(value)
    if is_operand and kind == world.bool_type:
        key[0], key[1], value[0] = _BOOL, 0, item == world.true
        return address(value)
    if is_operand and kind == world.complex_type:
        key[0], key[1] = _COMPLEX | (parts[1] != 0) << 8, _range_of(parts[0]) | _range_of(parts[1]) << 8
        return address(parts)
    return 0


def read_arguments(
    world: World, operands: int, arguments: Pointer, count: int, key: Pointer, slots: Pointer, capacity: int
) -> tuple[int, int]:
    """Fill `key` from word 1, and the slots from 1. Return both lengths; the key's is 0 if they do not fit.

    `operands` has a bit for each argument that is data; even None there takes a slot. `slots` is three
    tables of `capacity` words: addresses, objects, and the values of integers.
    """
    length, used = 1, 1
    slots[0] = 0
    for position in range(count):
        argument, is_operand = arguments[position], (operands >> min(position, LAST_BIT)) & 1 == 1
        items, item_count = arguments + position, 1
        if type_of(argument) == world.tuple_type or type_of(argument) == world.list_type:
            is_tuple = type_of(argument) == world.tuple_type
            items = capi.tuple_items(argument) if is_tuple else capi.list_items(argument)
            item_count = words_at(body_of(argument))[0]
            key[length] = _SEQUENCE | item_count << 8
            length += 1
        for index in range(item_count):
            if used + MAX_ALLOCATIONS == capacity or length + _HEADROOM > KEY_WORDS_PER_SLOT * capacity:
                return 0, used
            item, words = items[index], key + length
            if type_of(item) == world.array_type:
                data, written = capi.array_fields(item).data, _read_array(item, words)
            else:
                data, written = _read_other(world, item, is_operand, words, slots + 2 * capacity + used), 2
            length += written
            if is_operand:
                slots[used], slots[capacity + used] = data, item
                used += 1
    return length, used
