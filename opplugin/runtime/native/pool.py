"""The thread pool. The caller works too, so a late or absent helper delays nothing.

Helpers are bare OS threads that never touch Python. Each has a seat: its state, and its share of the
tasks, which others take over when they finish theirs. A caller that finds the pool busy works alone.
"""

import functools
import os
from typing import NamedTuple

import numpy as np

from opplugin.runtime import kernels
from opplugin.runtime.lang import (
    Pointer,
    address,
    atomic_add,
    atomic_load,
    atomic_replace,
    atomic_swap,
    call_address,
    call_symbol,
    pause,
    quotient,
    record,
    words_at,
)
from opplugin.runtime.native.capi import keep_for_ever
from opplugin.settings import MAX_THREADS

_SEAT_WORDS = 32  # a seat's state and its tickets are each alone on their cache lines
_HELPER_CODE, _BUSY, _HELPERS, _NAP_LOCK, _FAILED, _JOB = 0, 1, 2, 3, 4, 16
_STATE, _WAKE_LOCK, _NUMBER, _NEXT_TASK, _END_TASK = 0, 1, 2, 16, 17
_IDLE, _INVITED, _WORKING, _ASLEEP = range(4)
_SPINS = 4096  # about 100 microseconds
_NAP_MICROSECONDS = 20


class _Job(NamedTuple):
    kernel: int
    parameters: int
    addresses: int
    threads: int


def _seat(pool: Pointer, number: int) -> Pointer:
    return pool + _SEAT_WORDS * (number + 1)


def _take_tasks(pool: Pointer, own: int) -> None:
    job = record(_Job, pool + _JOB)
    for turn in range(job.threads):
        seat = _seat(pool, own + turn - (job.threads if own + turn >= job.threads else 0))
        while atomic_load(seat, _NEXT_TASK) < seat[_END_TASK]:
            task = atomic_add(seat, _NEXT_TASK, 1)
            if task < seat[_END_TASK] and call_address(job.kernel, job.parameters, job.addresses, task):
                atomic_swap(pool, _FAILED, 1)


def _help(seat_address: int) -> None:
    seat = words_at(seat_address)
    pool = seat + -_SEAT_WORDS * (seat[_NUMBER] + 1)
    spins = 0
    while seat[_NUMBER] > 0:  # for ever
        if atomic_load(seat, _STATE) == _INVITED and atomic_replace(seat, _STATE, _INVITED, _WORKING):
            _take_tasks(pool, seat[_NUMBER])
            atomic_swap(seat, _STATE, _IDLE)
            spins = 0
        elif spins < _SPINS:
            pause()
            spins += 1
        elif atomic_replace(seat, _STATE, _IDLE, _ASLEEP):
            call_symbol("PyThread_acquire_lock", seat[_WAKE_LOCK], 1)
            spins = 0


def _held_lock() -> int:
    lock = call_symbol("PyThread_allocate_lock")
    call_symbol("PyThread_acquire_lock", lock, 1)
    return lock


def _hire(pool: Pointer, helpers: int) -> int:
    """Start helpers until there are enough or the system refuses, and return how many of them to use."""
    if pool[_NAP_LOCK] == 0:
        pool[_NAP_LOCK] = _held_lock()
    while pool[_HELPERS] < helpers:
        seat = _seat(pool, pool[_HELPERS] + 1)
        seat[_NUMBER] = pool[_HELPERS] + 1
        if seat[_WAKE_LOCK] == 0:
            seat[_WAKE_LOCK] = _held_lock()
        if call_symbol("PyThread_start_new_thread", pool[_HELPER_CODE], address(seat)) == -1:
            return pool[_HELPERS]
        pool[_HELPERS] += 1
    return helpers


def _share(pool: Pointer, kernel: int, parameters: int, addresses: int, tasks: int, threads: int) -> int:
    pool[_JOB], pool[_JOB + 1], pool[_JOB + 2], pool[_JOB + 3] = kernel, parameters, addresses, threads
    pool[_FAILED] = 0
    for number in range(threads):
        _seat(pool, number)[_NEXT_TASK] = quotient(tasks * number, threads)
        _seat(pool, number)[_END_TASK] = quotient(tasks * (number + 1), threads)
    for number in range(1, threads):
        if atomic_swap(_seat(pool, number), _STATE, _INVITED) == _ASLEEP:
            call_symbol("PyThread_release_lock", _seat(pool, number)[_WAKE_LOCK])
    _take_tasks(pool, 0)
    for number in range(1, threads):
        seat, spins = _seat(pool, number), 0
        atomic_replace(seat, _STATE, _INVITED, _IDLE)
        while atomic_load(seat, _STATE) == _WORKING:
            pause()
            spins += 1
            if spins > _SPINS:  # the helper may have lost its core: offer ours
                call_symbol("PyThread_acquire_lock_timed", pool[_NAP_LOCK], _NAP_MICROSECONDS, 0)
    return atomic_load(pool, _FAILED)


def run_alone(kernel: int, parameters: int, addresses: int, tasks: int) -> int:
    failed = 0
    for task in range(tasks):
        failed |= call_address(kernel, parameters, addresses, task)
    return failed


def _run(pool_address: int, kernel: int, parameters: int, addresses: int, tasks: int, threads: int) -> int:
    """Called with the GIL, which guards hiring, and releases it for the work."""
    pool = words_at(pool_address)
    if threads > 1:
        threads = _hire(pool, threads - 1) + 1
    thread_state = call_symbol("PyEval_SaveThread")
    if threads > 1 and atomic_replace(pool, _BUSY, 0, 1):
        failed = _share(pool, kernel, parameters, addresses, tasks, threads)
        atomic_swap(pool, _BUSY, 0)
    else:
        failed = run_alone(kernel, parameters, addresses, tasks)
    call_symbol("PyEval_RestoreThread", thread_state)
    return failed


_room = keep_for_ever(np.zeros(_SEAT_WORDS * (MAX_THREADS + 2), np.int64))
_pool = _room[-_room.ctypes.data % 128 // 8 :]
ADDRESS: int = _pool.ctypes.data
if hasattr(os, "register_at_fork"):  # a child has none of the threads; it hires its own
    os.register_at_fork(after_in_child=lambda: _pool[_BUSY:].fill(0))


@functools.cache
def runner() -> int:
    """The address of `run(ADDRESS, kernel, parameters, addresses, tasks, threads) -> failed`."""
    _pool[_HELPER_CODE] = kernels.routine(_help)
    return kernels.routine(_run)
