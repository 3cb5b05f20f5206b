"""The addresses that the native entry needs. They differ in each process, so they are data, not code."""

import functools
import logging
from typing import NamedTuple

import numpy as np

from opplugin import settings
from opplugin.runtime.native import capi, pool

launch_logger = logging.getLogger("opplugin.launch")


class World(NamedTuple):
    array_type: int
    float_type: int
    int_type: int
    bool_type: int
    complex_type: int
    tuple_type: int
    list_type: int
    true: int
    false: int
    block_scope: int
    process_scope: int
    enabled_levels: int
    debug_level: int
    new_array: int
    set_allocator: int
    pool: int


@functools.cache
def world() -> World:
    objects = (np.ndarray, float, int, bool, complex, tuple, list, True, False)
    scopes = settings.block_scope, settings.process_scope
    levels = _enabled_levels(), logging.DEBUG
    functions = map(capi.numpy_api, (capi.NEW_FROM_DESCR, capi.SET_HANDLER))
    addresses = [id(capi.keep_for_ever(thing)) for thing in (*objects, *scopes, *levels)]
    return World._make([*addresses, *functions, pool.ADDRESS])


def _enabled_levels() -> dict[int, bool]:
    """The logger's memo of `isEnabledFor`, which `logging` clears whenever a level changes."""
    return launch_logger._cache  # type: ignore[attr-defined]


def logs_launches() -> bool:
    """Whether launches are logged. The native entry leaves calls to Python until this has said no."""
    enabled = _enabled_levels()[logging.DEBUG] = launch_logger.isEnabledFor(logging.DEBUG)
    return enabled
