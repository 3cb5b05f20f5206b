"""From a Python function to the address of its machine code: memory, then disk, then the compiler."""

import functools
import importlib.metadata
import logging
import os
import sys
import time
from collections.abc import Callable, Hashable
from pathlib import Path
from typing import Any

import llvmlite
import llvmlite.binding as llvm
import numpy as np

from opplugin import loading, settings
from opplugin.errors import UnsupportedError
from opplugin.runtime import target
from opplugin.runtime.cache import KernelCache
from opplugin.runtime.fingerprint import Fingerprints
from opplugin.runtime.native.capi import keep_for_ever

logger = logging.getLogger(__name__)

Factory = Callable[..., Callable[..., Any]]

_addresses: dict[Hashable, int | str] = {}
"""Each kernel's address, or why it cannot be had."""
_loaded: dict[str, int] = {}
_cache_in = functools.cache(KernelCache)


def kernel(factory: Factory, *constants: Hashable, vectorise: bool = True) -> int:
    """The address of `factory(*constants)`, a function of 64-bit words, as a C function."""
    key = factory, constants, vectorise
    if (found := _addresses.get(key)) is None:
        try:
            found = address_of(factory(*constants), vectorise)
        except UnsupportedError as error:
            found = str(error)
        _addresses[key] = found
    if isinstance(found, str):
        raise UnsupportedError(found)
    return found


@functools.cache
def routine(function: Callable[..., Any]) -> int:
    """The address of a function that has no constants and no loop worth vectorising."""
    return kernel(_itself, function, vectorise=False)


def _itself(function: Callable[..., Any]) -> Callable[..., Any]:
    return function


def address_of(function: Callable[..., Any], vectorise: bool = True) -> int:
    with loading.lock:
        key = Fingerprints().of((function, vectorise, _toolchain()))
        if key not in _loaded:
            _loaded[key] = _load(key, _object_code(key, function, vectorise))
        return _loaded[key]


def _object_code(key: str, function: Callable[..., Any], vectorise: bool) -> bytes:
    cache = _cache_in(settings.current().cache_dir)
    if (entry := cache.read(key)) is None:
        started = time.perf_counter()
        symbols, code = _compiler().build(function, _symbol(key), target.host(), vectorise)
        logger.debug("compiled %s in %.0f ms", function.__qualname__, (time.perf_counter() - started) * 1e3)
        entry = " ".join(symbols).encode() + b"\n" + code
        cache.write(key, entry)
    return entry


def _load(key: str, entry: bytes) -> int:
    needed, _, code = entry.partition(b"\n")
    engine = _engine()
    # LLVM ends the process on a symbol that it cannot find, so look first.
    for name in needed.decode().split():
        if not llvm.address_of_symbol(name):
            _compiler()  # numba registers its own routines
        if not llvm.address_of_symbol(name):
            raise UnsupportedError(f"the kernel needs the routine {name}, which this process lacks")
    engine.add_object_file(llvm.ObjectFileRef.from_data(code))
    engine.finalize_object()
    return engine.get_function_address(_symbol(key))


def _symbol(key: str) -> str:
    return f"opplugin_{key}"


@functools.cache
def _engine() -> Any:
    return keep_for_ever(llvm.create_mcjit_compiler(llvm.parse_assembly(""), target.host().machine()))


@functools.cache
def _toolchain() -> str:
    """A digest of what shapes every kernel: the compiler's source, library versions and the CPU."""
    if os.environ.get("NUMBA_DISABLE_JIT", "0") not in ("", "0"):
        raise UnsupportedError("numba is disabled by NUMBA_DISABLE_JIT")
    try:
        numba_version = importlib.metadata.version("numba")
    except importlib.metadata.PackageNotFoundError:
        raise UnsupportedError("numba is not installed") from None
    here = Path(__file__).parent
    sources = [path.read_bytes() for path in (here / "target.py", *sorted(here.glob("compiler/*.py")))]
    return Fingerprints().of(
        (sources, numba_version, llvmlite.__version__, np.__version__, sys.version, target.host())
    )


def _compiler() -> Any:
    if isinstance(compiler := loading.optional_module("opplugin.runtime.compiler.build"), str):
        raise UnsupportedError(f"numba failed to import ({compiler})")
    return compiler
