"""Pointers, atomics and C calls, as LLVM instructions."""

import functools
import operator
from typing import Any

from llvmlite import ir
from numba.core import cgutils, errors, types
from numba.core.imputils import lower_builtin
from numba.core.typing import signature
from numba.core.typing.templates import AbstractTemplate, infer_global

from opplugin.dtypes import DType
from opplugin.runtime import lang
from opplugin.runtime.compiler import halves
from opplugin.runtime.compiler.arithmetic import convert_number
from opplugin.runtime.compiler.calls import RULES, Build, Code, implements
from opplugin.runtime.compiler.kernel_types import BYTE, WORD, NumbaType, PointerType, dtype_of, value_type

_CACHE_LINE = 64
_INT = ir.IntType(32)


def constant(given: NumbaType) -> Any:
    if not isinstance(given, types.Literal):
        raise errors.TypingError("this argument must be a constant in the function that uses it")
    return given.literal_value


def _stored_type(code: Code, dtype: DType) -> Any:
    if dtype.is_half or not dtype.is_inexact:
        return ir.IntType(8 * dtype.itemsize)
    return code.context.get_value_type(value_type(dtype))


def _element(code: Code, dtype: DType, base: Any, index: Any, index_type: NumbaType) -> Any:
    typed = code.builder.bitcast(base, _stored_type(code, dtype).as_pointer())
    return code.builder.gep(typed, [code.convert(index, index_type, types.int64)], inbounds=True)


@implements(lang.pointer)
def _pointer(address: NumbaType, dtype: DType) -> Any:
    return PointerType(dtype), lambda code, value, _: code.builder.inttoptr(value, BYTE.as_pointer())


@implements(lang.address)
def _address(memory: NumbaType) -> Any:
    return types.int64, lambda code, value: code.builder.ptrtoint(value, WORD)


@implements(lang.shifted)
def _shifted(memory: NumbaType, offset: NumbaType) -> Any:
    return memory, lambda code, base, count: code.builder.gep(
        base, [code.convert(count, offset, types.int64)]
    )


@implements(lang.stack)
def _stack(like: Any, count: NumbaType) -> Any:
    dtype, length = dtype_of(like), constant(count)

    def emit(code: Code, *_: Any) -> Any:
        with code.builder.goto_entry_block():
            room = code.builder.alloca(ir.ArrayType(_stored_type(code, dtype), length))
        room.align = _CACHE_LINE
        return code.builder.bitcast(room, BYTE.as_pointer())

    return PointerType(dtype), emit


@implements(lang.load)
def _load(memory: NumbaType, index: NumbaType) -> Any:
    dtype = memory.dtype

    def emit(code: Code, base: Any, position: Any) -> Any:
        raw = code.builder.load(_element(code, dtype, base, position, index), align=dtype.real.itemsize)
        if dtype.kind == "b":  # a view can put any byte in a bool array
            return code.builder.icmp_unsigned("!=", raw, BYTE(0))
        return halves.widen(code, raw, dtype) if dtype.is_half else raw

    return value_type(dtype), emit


def _store(exact: bool, memory: NumbaType, index: NumbaType, source: NumbaType) -> Any:
    dtype = memory.dtype

    def emit(code: Code, base: Any, position: Any, value: Any) -> None:
        value = convert_number(code, value, source, dtype)
        if dtype.kind == "b":
            value = code.builder.zext(value, BYTE)
        elif dtype.is_half:
            value = halves.narrow(code, value, dtype, exact)
        code.builder.store(value, _element(code, dtype, base, position, index), align=dtype.real.itemsize)

    return types.none, emit


RULES[lang.store] = functools.partial(_store, False)
RULES[lang.store_exact] = functools.partial(_store, True)


def _subscript_as(function: Any, word: Any, arity: int) -> None:
    """Make `p[i]` and `p[i] = x` mean `load` and `store`."""

    @infer_global(function)
    class Template(AbstractTemplate):
        def generic(self, arguments: tuple[NumbaType, ...], keywords: Any) -> Any:
            if isinstance(arguments[0], PointerType):
                return signature(RULES[word](*arguments)[0], *arguments)
            return None

    @lower_builtin(function, PointerType, *[types.Any] * (arity - 1))
    def lower(context: Any, builder: Any, found: Any, values: Any) -> Any:
        return RULES[word](*found.args)[1](Code(context, builder), *values)


_subscript_as(operator.getitem, lang.load, 2)
_subscript_as(operator.setitem, lang.store, 3)


@implements(lang.copy_bytes)
def _copy_bytes(*_: NumbaType) -> Any:
    def emit(code: Code, target: Any, source: Any, count: Any) -> None:
        ends = (code.builder.inttoptr(end, BYTE.as_pointer()) for end in (target, source))
        cgutils.raw_memcpy(code.builder, *ends, count, 1)

    return types.none, emit


@implements(lang.prefetch)
def _prefetch(address: NumbaType) -> Any:
    def emit(code: Code, value: Any) -> None:
        line = code.builder.inttoptr(value, BYTE.as_pointer())
        for_reading, into_every_level, as_data = _INT(0), _INT(3), _INT(1)
        code.intrinsic("llvm.prefetch.p0", ir.VoidType(), line, for_reading, into_every_level, as_data)

    return types.none, emit


@implements(lang.transpose_block)
def _transpose_block(
    target: NumbaType, _: NumbaType, source: NumbaType, __: NumbaType, side: NumbaType
) -> Any:
    count = constant(side)
    row_type = ir.VectorType(ir.IntType(8 * source.dtype.itemsize), count)
    half = count // 2

    def emit(code: Code, to: Any, to_stride: Any, start: Any, stride: Any, _: Any) -> None:
        builder = code.builder

        def row(base: Any, step: Any, index: int) -> Any:
            return builder.bitcast(builder.gep(base, [builder.mul(step, WORD(index))]), row_type.as_pointer())

        def zipped(first: Any, second: Any, offset: int) -> Any:
            order = [offset + lane // 2 + count * (lane % 2) for lane in range(count)]
            return builder.shuffle_vector(first, second, ir.Constant(ir.VectorType(_INT, count), order))

        rows = [builder.load(row(start, stride, index), align=1) for index in range(count)]
        for _round in range(half.bit_length()):  # log2(side) perfect shuffles make a transpose
            rows = [zipped(rows[i], rows[i + half], offset) for i in range(half) for offset in (0, half)]
        for index, vector in enumerate(rows):
            builder.store(vector, row(to, to_stride, index), align=1)

    return types.none, emit


def _as_words(code: Code, values: tuple[Any, ...], given: tuple[NumbaType, ...]) -> list[Any]:
    return [code.convert(value, source, types.int64) for value, source in zip(values, given, strict=True)]


@implements(lang.call_address)
def _call_address(function: NumbaType, *given: NumbaType) -> Any:
    callee = ir.FunctionType(WORD, [WORD] * len(given)).as_pointer()
    return types.int64, lambda code, address, *values: code.builder.call(
        code.builder.inttoptr(address, callee), _as_words(code, values, given)
    )


@implements(lang.call_symbol)
def _call_symbol(name: NumbaType, *given: NumbaType) -> Any:
    return types.int64, lambda code, _, *values: code.intrinsic(
        constant(name), WORD, *_as_words(code, values, given)
    )


@implements(lang.atomic_load)
def _atomic_load(words: NumbaType, index: NumbaType) -> Any:
    return types.int64, lambda code, base, position: code.builder.load_atomic(
        _element(code, words.dtype, base, position, index), "seq_cst", 8
    )


def _atomic_update(operation: str, words: NumbaType, index: NumbaType, _: NumbaType) -> Any:
    return types.int64, lambda code, base, position, value: code.builder.atomic_rmw(
        operation, _element(code, words.dtype, base, position, index), value, "seq_cst"
    )


RULES[lang.atomic_add] = functools.partial(_atomic_update, "add")
RULES[lang.atomic_swap] = functools.partial(_atomic_update, "xchg")


@implements(lang.atomic_replace)
def _atomic_replace(words: NumbaType, index: NumbaType, *_: NumbaType) -> Any:
    def emit(code: Code, base: Any, position: Any, expected: Any, new: Any) -> Any:
        word = _element(code, words.dtype, base, position, index)
        return code.builder.extract_value(code.builder.cmpxchg(word, expected, new, "seq_cst", "seq_cst"), 1)

    return types.boolean, emit


@implements(lang.pause)
def _pause() -> Any:
    def emit(code: Code) -> None:
        if Build.target.is_x86:
            code.intrinsic("llvm.x86.sse2.pause", ir.VoidType())
        elif Build.target.is_arm:
            code.intrinsic("llvm.aarch64.isb", ir.VoidType(), _INT(15))

    return types.none, emit
