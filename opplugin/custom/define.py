"""Declares an author's operator the way ours are declared, and again whenever its formula changes."""

import dataclasses
import functools
import inspect
from collections.abc import Callable, Iterable
from types import BuiltinFunctionType, FunctionType
from typing import Any, overload

import numpy as np

from opplugin import dtypes as known
from opplugin import plugins, settings
from opplugin.dtypes import DTypes
from opplugin.meta.custom import FAMILY, REPLACEMENTS, Definition, Function
from opplugin.meta.formula import Freezer, python_function
from opplugin.meta.promotion import Promote
from opplugin.meta.schema import BY_API, in_place_api
from opplugin.ops.declare import OVERLOADS, PUBLIC, operator
from opplugin.registry import unknown

_GROUPS = {
    "floats": known.FLOATS,
    "integers": known.INTEGERS,
    "complex": known.COMPLEX,
    "reals": known.REALS,
    "all": known.ALL,
}
_RESERVED = {"out", "inplace", "dim", "keepdim", "axis", "keepdims", "route"}
_POINTWISE_FAMILIES = "unary", "binary", "ternary", "activation"

DTypeList = str | Iterable[Any]


def dtype_set(listed: DTypeList) -> DTypes:
    names = listed.replace(",", " ").split() if isinstance(listed, str) else listed
    groups = (_GROUPS.get(str(name).lower()) or {known.as_dtype(name)} for name in names)
    return frozenset().union(*groups)


def _camel_case(name: str) -> str:
    return "".join(word[:1].upper() + word[1:] for word in name.replace(".", "_").split("_"))


def _parameter_names(role: str, function: Any, count: int | None = None) -> tuple[str, ...]:
    if not isinstance(function := python_function(function), FunctionType):
        raise TypeError(f"define_op(): {role} must be a Python function or a lambda, not {function!r}")
    code = function.__code__
    has_stars = code.co_flags & (inspect.CO_VARARGS | inspect.CO_VARKEYWORDS)
    if has_stars or code.co_kwonlyargcount or code.co_argcount != (count or code.co_argcount or 1):
        raise TypeError(f"define_op(): {role} must take {count or 'one or more'} plain positional parameters")
    return code.co_varnames[: code.co_argcount]


def _as_function(built_in: Function) -> Function:
    return lambda a, b: built_in(a, b)


def _is_built_in(function: Any) -> bool:
    return function is not None and not hasattr(function, "made_from")


class _Defined:
    """An operator whose definition is a frozen copy of the author's functions."""

    def __init__(self, name: str, live: Definition) -> None:
        self.name, self.api, self._live = name, f"aclnn{live.op}", live
        self._listed: list[Any] = []
        self.refresh()

    def refresh(self) -> None:
        live, freezer = self._live, Freezer()
        frozen = {role: freezer.frozen(getattr(live, role)) for role in ("formula", "combine", "finish")}
        self.definition = definition = dataclasses.replace(live, **frozen)
        infer = definition.infer_reduction if live.combine else definition.infer_pointwise
        declared = _declaration(definition)
        function: Any = operator(infer, self.api, name=self.name)(declared)
        function.__qualname__ = self.name
        self.unlist()
        self._listed, BY_API[self.api] = [function.operator], function.operator.schema
        self.signature = inspect.signature(declared)
        self.current = freezer.checker(), function

    def unlist(self) -> None:
        OVERLOADS[:] = [overload for overload in OVERLOADS if overload not in self._listed]


def _declaration(definition: Definition) -> Any:
    """A function with the operator's signature and no body, as in our own `ops` modules."""
    names, reduces = _parameter_names("the formula", definition.formula), definition.combine is not None
    if reserved := _RESERVED.intersection(names):
        raise ValueError(f"define_op(): a formula's parameter cannot be named {min(reserved)!r}")
    parameters = [f"{name}: 'Operand'" for name in names] + ["dim: 'Dims'", "keepdim: 'bool'"] * reduces
    scope: dict[str, Any] = {"__name__": FAMILY}
    overload = f"{FAMILY}_{'reduction' if reduces else 'pointwise'}"
    exec(f"def {overload}({', '.join(parameters)}, *, out: 'Array | None' = None): ...", scope)
    scope[overload].__defaults__ = (*(definition.formula.__defaults__ or ()), *(None, False) * reduces)
    return scope[overload]


def _listed_name(name: str, formula: Any) -> str:
    """The plain name, unless it is ours or another module's. Defining it again takes its place."""
    holder = PUBLIC.get(name)
    is_free = holder is None or (not _is_built_in(holder) and holder.__module__ == formula.__module__)
    api = BY_API.get(f"aclnn{_camel_case(name)}")
    return name if is_free and (api is None or api.family == FAMILY) else f"{formula.__module__}.{name}"


def _public(defined: _Defined, formula: Any, functions: tuple[Any, ...]) -> Any:
    def function(*args: Any, **kwargs: Any) -> Any:
        is_current, declared = defined.current
        if not is_current():
            defined.refresh()
            declared = defined.current[1]
        return declared(*args, **kwargs)

    functools.update_wrapper(function, formula)
    vars(function).update(
        __signature__=defined.signature, defined=defined, made_from=(function.__code__, functions)
    )
    if (earlier := PUBLIC.get(defined.name)) is not None:
        vars(earlier)["defined"].unlist()
    PUBLIC[defined.name] = function
    plugins.on_failure(functools.partial(forget, function))
    return function


def forget(function: Any) -> None:
    """Take an operator out of every table. Whoever holds the function can still call it."""
    defined: _Defined = function.defined
    defined.unlist()
    if PUBLIC.get(defined.name) is function:
        del PUBLIC[defined.name], BY_API[defined.api], settings.API_NAMES[defined.api.lower()]
    for api in [api for api, definition in REPLACEMENTS.items() if definition.op == defined.definition.op]:
        del REPLACEMENTS[api]
        settings.forget_plans()


def _replaced_apis(replaces: str | Iterable[str], live: Definition) -> list[str]:
    apis: list[str] = []
    for name in [replaces] if isinstance(replaces, str) else replaces:
        if (api := settings.API_NAMES.get(name.lower())) is None:
            raise ValueError(f"define_op(): {unknown('aclnn API', name, BY_API)}")
        schema, count = BY_API[api], live.formula.__code__.co_argcount
        if live.combine or schema.family not in _POINTWISE_FAMILIES:
            raise ValueError(f"define_op(): a pointwise formula can replace a pointwise API, but not {api}")
        if count > len(schema.parameters):
            raise TypeError(f"define_op(): {api} has {len(schema.parameters)} argument(s), not {count}")
        apis += api, in_place_api(api)
    return apis


@overload
def define_op(formula: Function, /, **keywords: Any) -> Function: ...
@overload
def define_op(**keywords: Any) -> Callable[[Function], Function]: ...


def define_op(  # type: ignore[misc]
    formula: Function | None = None,
    /,
    *,
    name: str | None = None,
    dtypes: DTypeList = "floats",
    aicore: DTypeList = "reals",
    promote: str = "default",
    numpy: Function | None = None,
    cost: int = 4,
    combine: Function | None = None,
    identity: complex = 0,
    finish: Function | None = None,
    replaces: str | Iterable[str] = (),
) -> Any:
    """Make an operator from the formula for one element. `docs/custom-operators.md` has the details.

    - `dtypes` lists what it takes, after promotion, and `aicore` which of those get vector kernels.
    - `promote` is "default", "int_to_float", "to_bool" or "complex_to_real".
    - `numpy` is its version for the legacy tier; without one, NumPy runs the formula.
    - `cost` is its time for one element in float32 additions, which decides when threads pay.
    - `combine(a, b)` makes it a reduction of the formula's values, from `identity` to `finish(total, count)`.
    - `replaces` names built-in aclnn APIs that should run this formula instead of their own.
    """
    promotions = {each.name.lower(): each for each in Promote}
    if str(promote).lower() not in promotions:
        raise ValueError(f"define_op(): promote={promote!r}; choose one of {', '.join(promotions)}")
    if type(cost) is not int or cost < 1:
        raise ValueError(f"define_op(): cost must be a positive int, not {cost!r}")
    if not isinstance(identity, int | float | complex) or not (numpy is None or callable(numpy)):
        raise TypeError("define_op(): identity must be a number, and numpy a function")
    if finish is not None and combine is None:
        raise TypeError("define_op(): finish belongs to a reduction, which needs combine too")
    if isinstance(combine, BuiltinFunctionType | np.ufunc):
        combine = _as_function(combine)
    for role, function in (("combine", combine), ("finish", finish)):
        if function is not None:
            _parameter_names(role, function, 2)
    traits = dtype_set(dtypes), dtype_set(aicore), promotions[promote.lower()], cost, numpy, identity

    def define(given: Function) -> Function:
        _parameter_names("the formula", given)
        plain = python_function(given)
        if not (short := name or plain.__name__).isidentifier():
            raise ValueError(f"define_op(): {short!r} cannot name an operator; pass name=")
        listed = _listed_name(short, plain)
        live = Definition(_camel_case(listed), *traits, plain, combine, finish)
        apis, defined = _replaced_apis(replaces, live), _Defined(listed, live)
        if apis:
            REPLACEMENTS.update(dict.fromkeys(apis, defined.definition))
            settings.forget_plans()
        return _public(defined, plain, (plain, combine, finish))

    return define if formula is None else define(formula)
