"""Turns a signature and a docstring into a public function that calls the router directly."""

import functools
import inspect
import os
from collections.abc import Callable, Sequence
from types import CodeType, FunctionType
from typing import Any, NamedTuple, NoReturn, TypeVar

from opplugin.meta.call import Call
from opplugin.meta.intake import MISSING
from opplugin.meta.schema import Kind, Overloads, Parameter, Schema
from opplugin.router.operator import Operator

# Results are of the inputs' kind (ndarray, tensor or DataArray), which one annotation cannot say.
Array = Any
"""An array, a tensor, or anything that NumPy makes an array of."""
Operand = Any
"""An `Array`, or a number, which promotes more weakly."""
Arrays = Sequence[Any]
OptionalArrays = Sequence[Any]
"""`Arrays`, any of which may be None."""

Function = TypeVar("Function", bound=Callable[..., Any])

_KINDS = {"Array": Kind.ARRAY, "Operand": Kind.OPERAND, "Arrays": Kind.ARRAYS, "OptionalArrays": Kind.ARRAYS}
_ALIASES = {"dim": "axis", "keepdim": "keepdims"}

PUBLIC: dict[str, Callable[..., Any]] = {}
"""Every operator's function by name."""
OVERLOADS: list[Operator] = []


class ValuesAndIndices(NamedTuple):
    values: Array
    indices: Array


def public(function: Function) -> Function:
    """List a hand-written function that picks among overloads."""
    PUBLIC[function.__name__] = function
    return function


def operator(
    infer: Callable[..., Call], api: str | Overloads, *, name: str | None = None, returns: type | None = None
) -> Callable[[Function], Function]:
    """Declare an operator by its meta function and aclnn API.

    Parameters annotated `Array`, `Operand` or `Arrays` are data, and the rest are attributes; the module
    needs `from __future__ import annotations`. `infer` receives them all in order, except `out`
    and `inplace`, which comes last before `out` and sends the call to the `in_place` variant.
    A function named `_x` is the overload `x` of the public function `name`. `returns` is the named
    tuple of an operator with several results.
    """

    def declare(declared: Any) -> Any:
        overload, family = declared.__name__.lstrip("_"), declared.__module__.rpartition(".")[2]
        schema = Schema(name or overload, overload, family, _parameters(declared), infer, api)
        function = _function(declared.__name__, declared, schema, returns)
        return function if name else public(function)

    return declare


def in_place(function: Function, infer: Callable[..., Call] | None = None) -> Function:
    """The variant of an operator that writes to its first argument. `infer` replaces its meta function."""
    plain: Schema = function.operator.schema  # type: ignore[attr-defined]
    schema = Schema(
        f"{plain.name}_",
        plain.overload,
        plain.family,
        plain.parameters,
        infer or plain.infer,
        plain.api,
        True,
    )
    variant = _function(f"{function.__name__}_", _without_targets(inspect.unwrap(function)), schema, None)
    function.__globals__["variant"] = variant
    variant.__doc__ = f"`{plain.name}`, written to `{plain.parameters[0].name}`, which is returned."
    return variant if function.__name__.startswith("_") else public(variant)


def _parameters(declared: FunctionType) -> tuple[Parameter, ...]:
    # Read from the code object, as `inspect.signature` would be most of the time that importing takes.
    code, positional_defaults = declared.__code__, declared.__defaults__ or ()
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    defaults = dict(
        zip(names[code.co_argcount - len(positional_defaults) :], positional_defaults, strict=False)
    )
    defaults.update(declared.__kwdefaults__ or {})
    parameters = []
    for name in names:
        annotation = declared.__annotations__[name]
        kind = _KINDS.get(annotation.removesuffix(" | None"), Kind.ATTRIBUTE)
        optional = annotation.endswith(" | None") or annotation == "OptionalArrays"
        parameters.append(Parameter(name, kind, optional, defaults.get(name, MISSING)))
    return tuple(parameter for parameter in parameters if parameter.name not in ("out", "inplace"))


def _function(name: str, declared: FunctionType, schema: Schema, returns: type | None) -> Any:
    """Generated, like a dataclass's `__init__`: binding arguments at run time would triple a small call."""
    names, positional = (
        tuple(parameter.name for parameter in schema.parameters),
        declared.__code__.co_argcount,
    )
    out = names[0] if schema.in_place else "out" if "out" in declared.__annotations__ else "None"
    aliases = {original: alias for original, alias in _ALIASES.items() if original in names}
    defaults = {parameter.name: parameter.default for parameter in schema.parameters}
    if "inplace" in declared.__annotations__:
        names, defaults["inplace"] = (*names, "inplace"), False
    route = Operator(schema)
    OVERLOADS.append(route)
    scope = {"route": route, "MISSING": MISSING, "returns": returns, "new": tuple.__new__}
    scope.update(renamed=functools.partial(renamed, name), defaults=defaults, no_out=_no_out)
    code = _compiled(names, positional, out, tuple(aliases.items()), returns is not None)
    function: Any = FunctionType(code.replace(co_name=name, co_qualname=name), scope, name)
    function.__defaults__ = tuple(defaults[each] for each in names[:positional])
    function.__kwdefaults__ = {**defaults, "out": None, **dict.fromkeys(aliases.values(), MISSING)}
    function.__module__, function.__doc__, function.operator = declared.__module__, declared.__doc__, route
    function.__wrapped__ = declared
    return function


@functools.cache
def _compiled(
    names: tuple[str, ...], positional: int, out: str, aliases: tuple[tuple[str, str], ...], named: bool
) -> CodeType:
    keywords = [*names[positional:], *(["out"] if out == "out" else []), *(alias for _, alias in aliases)]
    lines = [f"def function({', '.join([*names[:positional], *(['*'] if keywords else []), *keywords])}):"]
    for name, alias in aliases:
        lines.append(
            f"    if {alias} is not MISSING: {name} = renamed('{name}', {name}, defaults['{name}'], {alias})"
        )
    if names[-1] == "inplace":
        names = names[:-1]
        lines.append(f"    if inplace: return variant({', '.join(names)}) if out is None else no_out(route)")
    call = f"route.call({', '.join([out, *names])})"
    lines.append(f"    return new(returns, {call})" if named else f"    return {call}")
    module = compile("\n".join(lines), os.path.join(os.path.dirname(__file__), "<declared>"), "exec")
    return next(constant for constant in module.co_consts if isinstance(constant, CodeType))


def renamed(operator_name: str, name: str, given: Any, default: Any, under_alias: Any) -> Any:
    """The value of `dim` or `keepdim` when it was passed by NumPy's name for it."""
    if given is not default:
        raise TypeError(f"{operator_name}(): got both '{name}' and '{_ALIASES[name]}'")
    return under_alias


def _no_out(route: Operator) -> NoReturn:
    raise TypeError(f"{route.schema.name}(): got both inplace=True and 'out'")


def _without_targets(declared: FunctionType) -> FunctionType:
    """A copy of a declaration without its last parameters, `inplace` and `out`."""
    code, annotations, defaults = declared.__code__, dict(declared.__annotations__), declared.__defaults__
    if annotations.pop("out", None):
        code = code.replace(co_kwonlyargcount=code.co_kwonlyargcount - 1)
    if annotations.pop("inplace", None):
        code, defaults = code.replace(co_argcount=code.co_argcount - 1), defaults and defaults[:-1]
    copy = FunctionType(code, declared.__globals__, None, defaults)
    copy.__kwdefaults__, copy.__annotations__ = declared.__kwdefaults__, annotations
    return copy
