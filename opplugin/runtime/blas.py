"""The BLAS that SciPy ships, called by address from kernels.

Its own threads spin long after each call, which would starve ours. So our pool shares out the work, and
BLAS is held to one thread while that lasts. NumPy's wheels have a BLAS of their own, which is left alone.
"""

import ctypes
import functools
import os

import numpy as np

from opplugin import loading
from opplugin.dtypes import COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, INT32, DType
from opplugin.errors import UnsupportedError
from opplugin.runtime import kernels
from opplugin.runtime.lang import call_address, cast, words_at
from opplugin.runtime.native.capi import keep_for_ever
from opplugin.runtime.program import Step

LARGEST_SIZE = INT32.max

_PREFIXES = {FLOAT32: "s", FLOAT64: "d", COMPLEX64: "c", COMPLEX128: "z"}
_THREAD_CONTROLS = (
    ("scipy_openblas_get_num_threads", "scipy_openblas_set_num_threads"),
    ("openblas_get_num_threads", "openblas_set_num_threads"),
    ("MKL_Get_Max_Threads", "MKL_Set_Num_Threads"),
)
_HOLDERS, _USUAL_THREADS, _GET, _SET = range(4)
_state = keep_for_ever(np.zeros(4, np.int64))


def _wrappers() -> ctypes.CDLL:
    return ctypes.CDLL(loading.module("scipy.linalg.cython_blas").__file__)


@functools.cache
def routine(name: str, dtype: DType) -> int:
    """The address of a Fortran routine such as `gemm`. It takes pointers, and its integers have 32 bits."""
    if isinstance(module := loading.optional_module("scipy.linalg.cython_blas"), str):
        raise UnsupportedError(f"SciPy's BLAS failed to import ({module})")
    capsule, api = module.__pyx_capi__[_PREFIXES[dtype] + name], ctypes.pythonapi
    name_of = ctypes.PYFUNCTYPE(ctypes.c_char_p, ctypes.py_object)(("PyCapsule_GetName", api))
    unwrap = ctypes.PYFUNCTYPE(ctypes.c_void_p, ctypes.py_object, ctypes.c_char_p)
    return unwrap(("PyCapsule_GetPointer", api))(capsule, name_of(capsule))


def _hold(parameters: int, addresses: int, task: int) -> int:
    state = words_at(words_at(parameters)[0])
    if state[_HOLDERS] == 0:
        state[_USUAL_THREADS] = cast(call_address(state[_GET]), INT32)
        call_address(state[_SET], 1)
    state[_HOLDERS] += 1
    return 0


def _release(parameters: int, addresses: int, task: int) -> int:
    state = words_at(words_at(parameters)[0])
    state[_HOLDERS] -= 1
    if state[_HOLDERS] == 0:
        call_address(state[_SET], state[_USUAL_THREADS])
    return 0


def _release_in_child() -> None:
    """The threads that held BLAS at a fork are not there to release it."""
    if _state[_HOLDERS]:
        _state[_HOLDERS] = 0
        ctypes.CFUNCTYPE(None, ctypes.c_int)(int(_state[_SET]))(int(_state[_USUAL_THREADS]))


@functools.cache
def _brackets() -> tuple[Step, Step] | None:
    """Steps that claim no work keep the GIL, which guards the count of holders."""
    library = _wrappers()  # a look-up in it searches the libraries that it links to as well
    for names in _THREAD_CONTROLS:
        if all(hasattr(library, name) for name in names):
            _state[_GET:] = [ctypes.cast(library[name], ctypes.c_void_p).value for name in names]
            if hasattr(os, "register_at_fork"):
                os.register_at_fork(after_in_child=_release_in_child)
            state = [_state.ctypes.data]
            return Step(kernels.routine(_hold), (), state), Step(kernels.routine(_release), (), state)
    return None


def on_our_threads(step: Step) -> list[Step]:
    """Run a step that calls BLAS and cannot fail. A BLAS that cannot be held uses its own threads."""
    brackets = _brackets()
    return [brackets[0], step, brackets[1]] if brackets else [step._replace(threaded=False)]
