"""The Python builtins that a call enters through. On a plan-cache hit, no Python code runs."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from opplugin.dtypes import INT64
from opplugin.meta.schema import Kind, Schema
from opplugin.runtime import kernels
from opplugin.runtime.lang import Pointer, address, call_symbol, record, stack, words_at
from opplugin.runtime.native import capi, interpreter
from opplugin.runtime.native.arguments import KEY_WORDS_PER_SLOT, LAST_BIT, read_arguments
from opplugin.runtime.native.world import World, launch_logger, logs_launches, world
from opplugin.runtime.program import BYTES_DATA, as_words

_CALL, _KEY, _RUN = range(3)
_WORDS_PER_SLOT = KEY_WORDS_PER_SLOT + 3
_SLOTS_ON_STACK = 512
_STACK_WORDS = _WORDS_PER_SLOT * _SLOTS_ON_STACK


class _Binding(NamedTuple):
    """Followed by the `World`."""

    mode: int
    operator: int
    operands: int
    on_miss: int
    on_overlap: int


_BINDING = len(_Binding._fields)


class Entry(NamedTuple):
    """One operator's builtins. Each takes `out` and then the operator's arguments.

    A plan is a tuple that starts with a packed program.
    """

    call: Callable[..., Any]
    """Runs the plan that the current scope holds for these arguments."""
    key: Callable[..., bytes]
    """The arguments' key in a scope."""
    run: Callable[..., Any]
    """Runs the plan given as one more argument, which must have been made for this key."""

    @staticmethod
    def log(plan: Any) -> None:
        if logs_launches():
            for launch in plan.launches:
                launch_logger.debug(
                    "%s: launching %s on %s (%s)", plan.api, launch.op, launch.core, launch.dtype
                )


def _cached_plan(world: World, key: int) -> int:
    """A new reference, or 0. Another thread may evict the plan while this one runs it."""
    if call_symbol("PyDict_GetItem", world.enabled_levels, world.debug_level) != world.false:
        return 0
    scope = stack(INT64, 1)
    call_symbol(
        "PyContextVar_Get", world.block_scope, capi.list_items(world.process_scope)[0], address(scope)
    )
    plan = call_symbol("PyDict_GetItem", scope[0], key)
    call_symbol("Py_IncRef", plan)
    call_symbol("Py_DecRef", scope[0])
    return plan


def _enter(bound: int, argument_address: int, count: int) -> int:
    words = words_at(capi.tuple_items(bound)[0] + BYTES_DATA)
    binding, world = record(_Binding, words), record(World, words + _BINDING)
    arguments = words_at(argument_address)
    count -= binding.mode == _RUN
    key_words, capacity, heap = stack(INT64, _STACK_WORDS), _SLOTS_ON_STACK, 0
    while True:
        slots = key_words + KEY_WORDS_PER_SLOT * capacity
        length, used = read_arguments(world, binding.operands, arguments, count, key_words, slots, capacity)
        if length:
            break
        call_symbol("PyMem_Free", heap)
        capacity *= 4
        heap = call_symbol("PyMem_Malloc", 8 * _WORDS_PER_SLOT * capacity)
        if heap == 0:
            return call_symbol("PyErr_NoMemory")
        key_words = words_at(heap)
    key_words[0] = binding.operator
    result = _answer(binding, world, arguments, count, key_words, length, slots, capacity, used)
    if heap:
        call_symbol("PyMem_Free", heap)
    return result


def _answer(
    binding: _Binding,
    world: World,
    arguments: Pointer,
    count: int,
    key_words: Pointer,
    length: int,
    slots: Pointer,
    capacity: int,
    used: int,
) -> int:
    if binding.mode == _RUN:
        plan = arguments[count]
        call_symbol("Py_IncRef", plan)
    else:
        key = call_symbol("PyBytes_FromStringAndSize", address(key_words), 8 * length)
        if binding.mode == _KEY or key == 0:
            return key
        plan = _cached_plan(world, key)
        call_symbol("Py_DecRef", key)
        if plan == 0:
            return call_symbol("PyObject_Vectorcall", binding.on_miss, address(arguments), count, 0)
    program = words_at(capi.tuple_items(plan)[0] + BYTES_DATA)
    if interpreter.overlaps(program, slots):
        result = call_symbol("PyObject_Vectorcall", binding.on_overlap, address(arguments), count, 0)
    else:
        result = interpreter.run(world, program, slots, capacity, used, arguments[0])
    call_symbol("Py_DecRef", plan)
    return result


@functools.cache
def _new_builtin() -> Callable[[Any], Callable[..., Any]]:
    return capi.builtin_maker(kernels.routine(_enter))


def bind(schema: Schema, on_miss: Callable[..., Any], on_overlap: Callable[..., Any]) -> Entry:
    """The callbacks receive the call's arguments."""
    is_data = [True, *(parameter.kind is not Kind.ATTRIBUTE for parameter in schema.parameters)]
    operands = sum(bit << position for position, bit in enumerate(is_data[: LAST_BIT + 1]))
    shared = schema.number, operands, id(on_miss), id(on_overlap), *world()
    return Entry(
        *(_new_builtin()((as_words((mode, *shared)), on_miss, on_overlap)) for mode in (_CALL, _KEY, _RUN))
    )
