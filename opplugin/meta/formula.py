"""Copies of an author's function that no later change to a global can reach."""

from collections.abc import Callable
from types import CellType, FunctionType, ModuleType
from typing import Any

import numpy as np

from opplugin.watch import UNBOUND, Watch

Substitute = Callable[[Any, str], Any]
"""From a value that is no function or tuple, and where it is used, to what the copy should see instead."""


def place(function: Any, line: int | None = None) -> str:
    """A line of a function as tracebacks name it; by default, its first."""
    code = function.__code__
    return f'File "{code.co_filename}", line {line or code.co_firstlineno}, in {code.co_name}'


def python_function(value: Any) -> Any:
    """The function under `@numba.njit` or `@numba.vectorize`; anything else as it is."""
    if type(value).__module__.startswith("numba."):
        return getattr(getattr(value, "_dispatcher", value), "py_func", value)
    return value


def _is_library(function: FunctionType) -> bool:
    return str(function.__module__).partition(".")[0] in ("numpy", "opplugin")


class _ModuleCopy(ModuleType):
    """Holds only what a function reads from a module."""

    def __reduce__(self) -> tuple[Any, ...]:
        return _ModuleCopy, (self.__name__,), vars(self)


def _bind(namespace: dict[str, Any], path: tuple[str, ...], value: Any) -> None:
    name, *rest = path
    if not rest:
        namespace[name] = value
    elif type(module := namespace.setdefault(name, _ModuleCopy(name))) is _ModuleCopy:
        _bind(vars(module), tuple(rest), value)


class Freezer:
    """Copies functions, with their helpers and the constants that they read."""

    def __init__(self, substitute: Substitute = lambda value, _: value) -> None:
        self.watch = Watch()
        self.copies: dict[FunctionType, FunctionType] = {}
        self._substitute = substitute
        self._arrays: list[tuple[Any, bytes]] = []

    def checker(self) -> Callable[[], bool]:
        """Tests whether copying again would give the same functions."""
        holds, arrays = self.watch.checker(), self._arrays
        if not arrays:
            return holds
        return lambda: holds() and all(array.tobytes() == contents for array, contents in arrays)

    def frozen(self, value: Any, used_at: str = "") -> Any:
        value = python_function(value)
        if isinstance(value, FunctionType) and not _is_library(value):
            return self.copies.get(value) or self._copy(value)
        if isinstance(value, tuple):
            return getattr(value, "_make", tuple)(self.frozen(item, used_at) for item in value)
        if isinstance(value, np.ndarray):
            self._arrays.append((value, value.tobytes()))
            return value.copy()
        return self._substitute(value, used_at)

    def _copy(self, function: FunctionType) -> FunctionType:
        code = function.__code__
        scope: dict[str, Any] = {"__name__": function.__module__}
        closed: dict[str, Any] = {}
        cells = {name: CellType() for name in code.co_freevars}
        copy = self.copies[function] = FunctionType(code, scope, None, None, tuple(cells.values()))
        positional, keywords = self.watch.defaults(function)
        copy.__defaults__ = self.frozen(positional, place(function))
        copy.__kwdefaults__ = {name: self.frozen(value, place(function)) for name, value in keywords.items()}
        for mention, followed, value in self.watch.outside_values(function):
            namespace = scope if mention.opcode == "LOAD_GLOBAL" else closed
            if value is not UNBOUND:
                path = mention.name, *mention.attributes[:followed]
                _bind(namespace, path, self.frozen(value, place(function, mention.line)))
        for name, value in closed.items():
            cells[name].cell_contents = value
        return copy
