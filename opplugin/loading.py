"""Importing on first need, safely beside `fork`."""

import functools
import importlib
import logging  # noqa: F401  (hooks run last to first: ours must wait before logging takes its own lock)
import os
import threading
from typing import Any

lock = threading.RLock()
"""Held while importing or compiling. A fork waits for it, or the child would inherit half a module."""

if hasattr(os, "register_at_fork"):
    os.register_at_fork(before=lock.acquire, after_in_parent=lock.release, after_in_child=lock.release)


@functools.cache
def module(name: str) -> Any:
    with lock:
        return importlib.import_module(name)


@functools.cache
def optional_module(name: str) -> Any:
    """The module, or why it cannot be imported, as a string. A failed import is not tried again."""
    try:
        return module(name)
    except Exception as error:  # a broken installation can raise anything
        return f"{type(error).__name__}: {error}"
