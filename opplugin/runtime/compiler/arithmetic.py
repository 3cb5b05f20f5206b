"""Python's operators and the numeric primitives, as LLVM instructions."""

import functools
import math
import operator
from typing import Any

from llvmlite import ir
from numba.core import errors, types
from numba.core.registry import cpu_target

from opplugin.dtypes import DType
from opplugin.runtime import lang
from opplugin.runtime.compiler import halves
from opplugin.runtime.compiler.calls import RULES, Build, Code, implements
from opplugin.runtime.compiler.kernel_types import (
    Float,
    NumbaType,
    Number,
    PointerType,
    common_type,
    dtype_of,
    value_type,
    weak_float,
)

_COMPARISONS = {
    operator.lt: "<",
    operator.le: "<=",
    operator.gt: ">",
    operator.ge: ">=",
    operator.eq: "==",
    operator.ne: "!=",
}
_BITWISE = {operator.and_: "and_", operator.or_: "or_", operator.xor: "xor"}
# Emitted here because numba widens integers to 64 bits and marks their overflow as undefined.
_WRAPPING = {
    operator.add: "add",
    operator.sub: "sub",
    operator.mul: "mul",
    operator.lshift: "shl",
    **_BITWISE,
}
_FLOATING = {operator.add: "fadd", operator.sub: "fsub", operator.mul: "fmul", operator.truediv: "fdiv"}
_LEFT_TO_NUMBA = (operator.floordiv, operator.mod, operator.pow)


def _by_numba(function: Any, *given: NumbaType) -> tuple[NumbaType, Any]:
    """numba's own version of a function."""
    typing = cpu_target.typing_context
    function_type = typing.resolve_value_type(function)
    strong = [types.float64 if argument == weak_float else argument for argument in given]
    found = typing.resolve_function_type(function_type, strong, {})
    if found is None:
        raise errors.TypingError(f"{function.__name__} is not defined for {given}")

    def emit(code: Code, *values: Any) -> Any:
        converted = [code.convert(*step) for step in zip(values, given, found.args, strict=True)]
        return code.context.get_function(function_type, found)(code.builder, converted)

    return found.return_type, emit


def _in_common_type(given: tuple[NumbaType, ...], rule: Any) -> tuple[NumbaType, Any]:
    """Apply `rule(type)` to operands that have all been converted to one type."""
    shared = types.unliteral(functools.reduce(common_type, given))
    result, emit = rule(shared)
    return result, lambda code, *values: emit(
        code, *(code.convert(value, source, shared) for value, source in zip(values, given, strict=True))
    )


def _same_type_operation(function: Any, shared: NumbaType) -> tuple[NumbaType, Any]:
    def instruction(name: str, *leading: str) -> Any:
        return lambda code, x, y: getattr(code.builder, name)(*leading, x, y)

    is_integer, is_bool = isinstance(shared, types.Integer), shared == types.boolean
    signed = is_integer and shared.signed
    if function in _COMPARISONS and (is_integer or is_bool):
        return types.boolean, instruction(
            "icmp_signed" if signed else "icmp_unsigned", _COMPARISONS[function]
        )
    if function in _COMPARISONS and isinstance(shared, Float):
        name = "fcmp_unordered" if function is operator.ne else "fcmp_ordered"
        return types.boolean, instruction(name, _COMPARISONS[function])
    if (is_integer and function in _WRAPPING) or (is_bool and function in _BITWISE):
        return shared, instruction(_WRAPPING[function])
    if is_integer and function is operator.rshift:
        return shared, instruction("ashr" if signed else "lshr")
    if is_integer and function is lang.quotient:
        return shared, instruction("sdiv" if signed else "udiv")
    if isinstance(shared, Float) and function in _FLOATING:
        return shared, instruction(_FLOATING[function])
    result, emit = _by_numba(function, shared, shared)
    if shared == weak_float:
        return shared, emit
    if is_integer and function in _LEFT_TO_NUMBA:
        return shared, lambda code, x, y: code.convert(emit(code, x, y), result, shared)
    return result, emit


def _binary(function: Any, left: NumbaType, right: NumbaType) -> tuple[NumbaType, Any]:
    if isinstance(left, PointerType) and function is operator.add:
        step = left.dtype.itemsize
        return left, lambda code, base, count: code.builder.gep(
            base, [code.builder.mul(code.convert(count, right, types.int64), ir.IntType(64)(step))]
        )
    if not (isinstance(left, Number) and isinstance(right, Number)):
        return _by_numba(function, left, right)
    if function is operator.pow and isinstance(right, types.IntegerLiteral) and 1 <= right.literal_value <= 8:
        result, multiply = _binary(operator.mul, left, left)
        return result, lambda code, x, _: functools.reduce(
            functools.partial(multiply, code), [x] * right.literal_value
        )
    if weak_float in (left, right) and any(isinstance(side, types.IntegerLiteral) for side in (left, right)):
        result, emit = _same_type_operation(function, weak_float)  # `1 / math.pi` is still a constant
        return result, lambda code, x, y: emit(
            code, *(code.convert(*side, types.float64) for side in ((x, left), (y, right)))
        )
    return _in_common_type((left, right), functools.partial(_same_type_operation, function))


for _function in {*_COMPARISONS, *_WRAPPING, *_FLOATING, *_LEFT_TO_NUMBA, operator.rshift, lang.quotient}:
    RULES[_function] = functools.partial(_binary, _function)


@implements(operator.neg)
def _negate(x: NumbaType) -> Any:
    if isinstance(x, Float):
        return x, lambda code, value: code.builder.fneg(value)
    if isinstance(x, types.IntegerLiteral):
        return types.literal(-x.literal_value), lambda code, value: code.builder.neg(value)
    if isinstance(x, types.Integer):
        return x, lambda code, value: code.builder.neg(value)
    return _by_numba(operator.neg, x)


@implements(operator.invert)
def _invert(x: NumbaType) -> Any:
    return types.unliteral(x), lambda code, value: code.builder.not_(value)


def _float_intrinsic(name: str, *given: NumbaType) -> Any:
    def rule(shared: NumbaType) -> Any:
        if not isinstance(shared, Float):
            raise errors.TypingError(f"{name} takes floats, not {shared}")
        full_name = f"llvm.{name}.f{shared.bitwidth}"
        return shared, lambda code, *values: code.intrinsic(full_name, values[0].type, *values)

    return _in_common_type(given, rule)


for _word, _name in {
    lang.fma: "fmuladd",
    lang.exact_fma: "fma",
    lang.sqrt: "sqrt",
    lang.floor: "floor",
    lang.ceil: "ceil",
    lang.trunc: "trunc",
    lang.rint: "rint",
    lang.copysign: "copysign",
}.items():
    RULES[_word] = functools.partial(_float_intrinsic, _name)


@implements(lang.has_fma)
def _has_fma() -> Any:
    return types.boolean, lambda code: ir.IntType(1)(Build.target.has_fma)


@implements(lang.by_precision)
def _by_precision(x: NumbaType, choices: NumbaType) -> Any:
    index = {32: 0, 64: 1}[x.bitwidth]
    return choices[index], lambda code, _, pair: code.builder.extract_value(pair, index)


@implements(abs)
def _absolute(x: NumbaType) -> Any:
    if isinstance(x, Float):
        return _float_intrinsic("fabs", x)
    if isinstance(x, types.Complex):
        return _by_numba(abs, x)
    if x == types.boolean or not x.signed:
        return x, lambda code, value: value
    name = f"llvm.abs.i{x.bitwidth}"
    return types.unliteral(x), lambda code, value: code.intrinsic(name, value.type, value, ir.IntType(1)(0))


def _extreme(comparison: Any, *given: NumbaType) -> Any:
    def rule(shared: NumbaType) -> Any:
        _, compare = _same_type_operation(comparison, shared)
        return shared, lambda code, *values: functools.reduce(
            lambda x, y: code.builder.select(compare(code, x, y), x, y), values
        )

    return _in_common_type(given, rule)


RULES[min] = functools.partial(_extreme, operator.lt)
RULES[max] = functools.partial(_extreme, operator.gt)


@implements(lang.select)
def _select(condition: NumbaType, first: NumbaType, second: NumbaType) -> Any:
    if isinstance(first, types.BaseTuple):
        rules = [_select(condition, *pair) for pair in zip(first, second, strict=True)]
        result = types.BaseTuple.from_types([member for member, _ in rules])

        def emit_members(code: Code, flag: Any, *choices: Any) -> Any:
            members = [
                emit(code, flag, *(code.builder.extract_value(choice, index) for choice in choices))
                for index, (_, emit) in enumerate(rules)
            ]
            return code.context.make_tuple(code.builder, result, members)

        return result, emit_members
    shared = common_type(first, second) if isinstance(first, Number) else first
    return shared, lambda code, flag, x, y: code.builder.select(
        code.convert(flag, condition, types.boolean),
        code.convert(x, first, shared),
        code.convert(y, second, shared),
    )


def convert_number(code: Code, value: Any, source: NumbaType, dtype: DType) -> Any:
    """Convert as PyTorch does, to the type that `dtype` has once loaded."""
    target = value_type(dtype)
    if isinstance(source, types.Complex) and not dtype.is_complex:
        parts = [code.builder.extract_value(value, index) for index in range(2)]
        source = source.underlying_float
        if dtype.kind == "b":
            return code.builder.or_(*(convert_number(code, part, source, dtype) for part in parts))
        value = parts[0]
    if isinstance(source, Float) and dtype.is_integer and dtype.name not in ("int32", "uint64"):
        wide = types.int32 if dtype.itemsize < 4 else types.int64  # so that narrow types wrap
        value, source = code.convert(value, source, wide), wide
    if source == types.boolean and dtype.is_complex:
        value, source = code.convert(value, source, types.float32), types.float32
    return code.convert(value, source, target)


@implements(lang.cast)
def _cast(source: NumbaType, like: Any) -> Any:
    dtype = dtype_of(like)

    def emit(code: Code, value: Any, _: Any) -> Any:
        value = convert_number(code, value, source, dtype)
        return halves.widen(code, halves.narrow(code, value, dtype), dtype) if dtype.is_half else value

    return value_type(dtype), emit


@implements(lang.weak_like)
def _weak_like(x: NumbaType, *arguments: NumbaType) -> Any:
    are_constants = all(each == weak_float or isinstance(each, types.IntegerLiteral) for each in arguments)
    return weak_float if are_constants and x == types.float64 else x, lambda code, value, *_: value


@implements(lang.to_bits)
def _to_bits(x: NumbaType) -> Any:
    return types.Integer.from_bitwidth(x.bitwidth), lambda code, value: code.builder.bitcast(
        value, ir.IntType(x.bitwidth)
    )


@implements(lang.from_bits)
def _from_bits(bits: NumbaType) -> Any:
    result = {32: types.float32, 64: types.float64}[bits.bitwidth]
    return result, lambda code, value: code.builder.bitcast(value, code.context.get_value_type(result))


def _limit(highest: bool, like: Any) -> Any:
    dtype = dtype_of(like)
    low, high = (-math.inf, math.inf) if dtype.is_float else (dtype.min, dtype.max)
    result = value_type(dtype)
    return result, lambda code, _: code.context.get_constant(result, high if highest else low)


RULES[lang.highest] = functools.partial(_limit, True)
RULES[lang.lowest] = functools.partial(_limit, False)
