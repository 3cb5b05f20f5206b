"""Typing and emitting a call of a primitive, a macro or a plain function."""

from collections.abc import Callable
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.core.datamodel import models
from numba.core.typing import signature
from numba.extending import register_model, typeof_impl

from opplugin.runtime.compiler.kernel_types import NumbaType, Symbol, value_type, weak_float
from opplugin.runtime.fingerprint import Fingerprints
from opplugin.runtime.lang import Linked
from opplugin.runtime.target import Target

Rule = Callable[..., tuple[NumbaType, Callable[..., Any]]]
"""From the arguments' types (constants as themselves) to the result's type and `emit(code, *values)`."""

RULES: dict[Any, Rule] = {}
LINK_PARAMETERS: dict[tuple[NumbaType, ...], int] = {}
"""The number in a `Linked` function's name, by the types of its parameters."""


class Build:
    """What is being compiled now. The kernel lock admits one build at a time."""

    target: Target
    fingerprints: Fingerprints
    defers_link: bool
    """Whether the kernel's one `Linked` function is declared where it is called, and defined last."""
    compile_function: Callable[[Any, tuple[NumbaType, ...]], Any]


def implements(*words: Any) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        RULES.update(dict.fromkeys(words, rule))
        return rule

    return register


class Constant:
    """Carries a Python object through numba as a type."""

    def __init__(self, value: Any) -> None:
        self.type = ConstantType(value)


class ConstantType(types.Callable, types.Dummy):
    def __init__(self, value: Any) -> None:
        self.value = value
        super().__init__(f"{getattr(value, '__name__', 'constant')}_{Build.fingerprints.of(value)}")

    def get_call_type(self, context: Any, arguments: tuple[NumbaType, ...], keywords: Any) -> Any:
        if keywords:
            raise errors.TypingError("kernel code passes arguments by position, not by keyword")
        return signature(Code().invoke(self.value, [Symbol(given) for given in arguments]).type, *arguments)

    def get_call_signatures(self) -> tuple[tuple[()], bool]:
        return (), True

    def get_impl_key(self, call_signature: Any) -> Any:
        return self.value


register_model(ConstantType)(models.OpaqueModel)
typeof_impl.register(Constant)(lambda constant, context: constant.type)


class Code:
    """Where instructions go. Without a builder, it only works out types."""

    def __init__(self, context: Any = None, builder: Any = None) -> None:
        self.context = context
        self.builder = builder

    def invoke(self, function: Any, arguments: list[Symbol]) -> Symbol:
        if isinstance(function, Linked):
            return (
                self._declare_link(function, arguments)
                if Build.defers_link
                else self.follow_link(function, arguments)
            )
        function = getattr(function, "py_func", function)
        if function in RULES:
            result, emit = RULES[function](*(_unwrap(argument.type) for argument in arguments))
            if self.builder is None:
                return Symbol(result)
            value = emit(self, *(argument.value for argument in arguments))
            return Symbol(result, self.context.get_dummy_value() if result == types.none else value)
        if hasattr(function, "is_macro"):
            return self._pack(function(self._call_from_macro, *map(self._unpack, arguments)))
        return self._call_compiled(function, arguments)

    def follow_link(self, link: Linked, arguments: list[Symbol]) -> Symbol:
        return self._pack(link.macro(self._call_from_macro, *link.constants, *map(self._unpack, arguments)))

    def _declare_link(self, link: Linked, arguments: list[Symbol]) -> Symbol:
        result = types.BaseTuple.from_types([value_type(dtype) for dtype in link.results])
        if self.builder is None:
            return Symbol(result)
        parameters = tuple(argument.type for argument in arguments)
        name = f"linked_{LINK_PARAMETERS.setdefault(parameters, len(LINK_PARAMETERS))}"
        values = (argument.value for argument in arguments)
        return Symbol(result, self.intrinsic(name, self.context.get_value_type(result), *values))

    def convert(self, value: Any, source: NumbaType, target: NumbaType) -> Any:
        return self.context.cast(self.builder, value, source, target)

    def intrinsic(self, name: str, result: Any, *values: Any) -> Any:
        """Call an LLVM intrinsic or a C function, declared by the values that it is given."""
        function_type = ir.FunctionType(result, [value.type for value in values])
        declared = cgutils.get_or_insert_function(self.builder.module, function_type, name)
        return self.builder.call(declared, values)

    def _call_compiled(self, function: Any, arguments: list[Symbol]) -> Symbol:
        omitted = function.__code__.co_argcount - len(arguments)
        defaults = function.__defaults__ or ()
        if not 0 <= omitted <= len(defaults):
            raise errors.TypingError(f"{function.__name__}() cannot take {len(arguments)} arguments")
        arguments = arguments + [self._pack(default) for default in defaults[len(defaults) - omitted :]]
        parameters = tuple(types.unliteral(argument.type) for argument in arguments)
        description, library = Build.compile_function(function, parameters)
        if self.builder is None:
            return Symbol(description.restype)
        values = [self.convert(a.value, a.type, p) for a, p in zip(arguments, parameters, strict=True)]
        self.context.add_linking_libs([library])
        _, result = self.context.call_internal_no_propagate(
            self.builder, description, signature(description.restype, *parameters), values
        )
        return Symbol(description.restype, result)

    def _call_from_macro(self, function: Any, *arguments: Any) -> Any:
        return self._unpack(self.invoke(function, [self._pack(argument) for argument in arguments]))

    def _unpack(self, symbol: Symbol) -> Any:
        if isinstance(symbol.type, ConstantType):
            return symbol.type.value
        if not isinstance(symbol.type, types.BaseTuple):
            return symbol
        return tuple(
            self._unpack(Symbol(member, self.builder and self.builder.extract_value(symbol.value, index)))
            for index, member in enumerate(symbol.type)
        )

    def _pack(self, thing: Any) -> Symbol:
        if isinstance(thing, Symbol):
            return thing
        if isinstance(thing, tuple):
            members = [self._pack(member) for member in thing]
            packed = types.BaseTuple.from_types([member.type for member in members], type(thing))
            values = [member.value for member in members]
            return Symbol(packed, self.builder and self.context.make_tuple(self.builder, packed, values))
        if isinstance(thing, int | float):
            number = weak_float if isinstance(thing, float) else types.literal(thing)
            return Symbol(
                number, self.builder and self.context.get_constant_generic(self.builder, number, thing)
            )
        return Symbol(
            types.none if thing is None else ConstantType(thing),
            self.builder and self.context.get_dummy_value(),
        )


def _unwrap(numba_type: NumbaType) -> Any:
    return numba_type.value if isinstance(numba_type, ConstantType) else numba_type
