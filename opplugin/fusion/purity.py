"""Proves, from its bytecode, that a function would trace the same way again.

The proof admits only constants, operators, `math`, and functions of the same kind. Any other function
is still right: it is traced on every call.
"""

import builtins
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from opplugin.dtypes import DType
from opplugin.ops.declare import PUBLIC
from opplugin.watch import ATTRIBUTE_LOADS, Watch, mentions

CONSTANT_TYPES = frozenset({bool, int, float, complex, str, type(None), type(...), DType})

_BUILTINS = "abs all any bool complex divmod enumerate float int isinstance len list max min pow range"
_BUILTINS += " reversed round sum tuple zip dict ValueError TypeError RuntimeError AssertionError"
_PURE_BUILTINS = [getattr(builtins, name) for name in _BUILTINS.split()]
_HARMLESS_ATTRIBUTES = {"shape", "ndim", "size", "dtype", "values", "indices", "min", "max", "append"}
_REACHES_OUTSIDE = {"IMPORT_NAME", "LOAD_BUILD_CLASS"} | {
    f"{verb}_{place}" for verb in ("STORE", "DELETE") for place in ("GLOBAL", "ATTR")
}


class Proof:
    """`is_pure` stands for as long as `holds()` does."""

    def __init__(self, function: Any) -> None:
        self.watch = Watch()
        self._met: set[FunctionType] = set()
        self.is_pure = self._is_constant(function)
        self.holds = self.watch.checker()

    def _is_constant(self, value: Any) -> bool:
        if type(value) is tuple:
            return all(map(self._is_constant, value))
        if type(value) is FunctionType:
            return (PUBLIC.get(value.__name__) is value and not _wrapped(value)) or self._is_pure(value)
        return (
            type(value) in CONSTANT_TYPES
            or isinstance(value, np.number | np.bool_ | np.dtype)
            or (isinstance(value, np.ufunc) and getattr(np, value.__name__, None) is value)
            or (isinstance(value, type) and issubclass(value, np.generic))
            or (isinstance(value, BuiltinFunctionType) and value.__module__ in ("math", "cmath"))
            or any(value is builtin for builtin in _PURE_BUILTINS)
        )

    def _is_pure(self, function: FunctionType) -> bool:
        if function in self._met:
            return True
        self._met.add(function)
        if _wrapped(function):
            return all(map(self._is_constant, _wrapped(function)))
        code = function.__code__
        for opcode, name, attributes, _ in mentions(code):
            is_outside = opcode == "LOAD_GLOBAL" or (opcode.endswith("_DEREF") and name in code.co_freevars)
            if opcode in _REACHES_OUTSIDE or (is_outside and not opcode.startswith("LOAD")):
                return False
            if opcode in ATTRIBUTE_LOADS and name not in _HARMLESS_ATTRIBUTES:
                return False
            if not is_outside and not _HARMLESS_ATTRIBUTES.issuperset(attributes):
                return False
        positional, keywords = self.watch.defaults(function)
        return (
            not vars(function)
            and self._is_constant((positional, *keywords.values()))
            and all(
                _HARMLESS_ATTRIBUTES.issuperset(mention.attributes[followed:]) and self._is_constant(value)
                for mention, followed, value in self.watch.outside_values(function)
            )
        )


def _wrapped(function: FunctionType) -> tuple[Any, ...]:
    """The user's functions inside what `fuse` or `define_op` returned. `functools.wraps` copies the mark."""
    code, functions = vars(function).get("made_from", (None, ()))
    return functions if code is function.__code__ else ()
