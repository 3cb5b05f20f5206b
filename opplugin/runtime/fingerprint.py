"""A digest of everything that decides what a function compiles to."""

import enum
import hashlib
from types import BuiltinFunctionType, CodeType, FunctionType, ModuleType
from typing import Any

import numpy as np

from opplugin.runtime.lang import Linked


class Fingerprints:
    """Digests of functions and constants. Make a new one for each build: globals can change."""

    def __init__(self, follow_links: bool = True) -> None:
        self._known: dict[Any, str] = {}
        self._follow_links = follow_links
        self.links: set[Linked] = set()

    def of(self, value: Any) -> str:
        return hashlib.blake2b(self._describe(value, ()).encode(), digest_size=20).hexdigest()

    def functions(self) -> list[FunctionType]:
        """All that the digests so far depend on."""
        return list(self._known)

    def _describe(self, value: Any, names: tuple[str, ...]) -> str:
        """`names` are those that the code at hand mentions: all that it can read from a module or object."""
        value = getattr(value, "__dict__", {}).get("py_func", value)  # a function under @numba.njit
        if isinstance(value, FunctionType):
            if value not in self._known:
                self._known[value] = value.__qualname__  # what a function that mentions itself sees
                self._known[value] = self._function(value)
            return self._known[value]
        if isinstance(value, Linked):
            self.links.add(value)
            if not self._follow_links:
                return f"linked {value.results}"
        if isinstance(value, tuple | list):
            fields = getattr(value, "_fields", "")
            return f"{fields}({','.join(self._describe(item, names) for item in value)})"
        if isinstance(value, CodeType):
            constants = self._describe(value.co_consts, ())
            return f"{value.co_code.hex()} {value.co_argcount} {value.co_names} {constants}"
        if isinstance(value, np.ndarray):
            return f"{value.dtype} {value.shape} {hashlib.blake2b(value.tobytes()).hexdigest()}"
        if isinstance(value, frozenset):
            return str(sorted(self._describe(item, names) for item in value))
        if isinstance(value, enum.Enum):
            return repr(value.value)
        if isinstance(value, ModuleType | type):
            return self._namespace(value, names)
        if isinstance(value, BuiltinFunctionType):
            return f"{value.__module__}.{value.__qualname__}"
        # The repr of a callable holds its address, which differs in each process.
        return f"{type(value).__name__} {getattr(value, '__qualname__', value)!r}"

    def _namespace(self, namespace: Any, names: tuple[str, ...]) -> str:
        members = vars(namespace)
        used = [
            # Dropping the name ends the walk at modules that hold each other.
            (name, self._describe(members[name], tuple(other for other in names if other != name)))
            for name in names
            if name in members
        ]
        return f"{namespace.__name__} {members.get('_fields')} {used}"

    def _function(self, function: FunctionType) -> str:
        names = _names_in(function.__code__)
        scope = function.__globals__
        parts = (
            function.__module__,
            function.__qualname__,
            function.__code__,
            function.__defaults__,
            [cell.cell_contents for cell in function.__closure__ or ()],
            [(name, scope[name]) for name in names if name in scope],
        )
        return hashlib.blake2b(self._describe(parts, names).encode(), digest_size=20).hexdigest()


def _names_in(code: CodeType) -> tuple[str, ...]:
    nested = (_names_in(constant) for constant in code.co_consts if isinstance(constant, CodeType))
    return sum(nested, code.co_names)
