"""float16 and bfloat16, which numba lacks: conversions between their 16 bits and float32."""

from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import types

from opplugin.dtypes import BFLOAT16, INT32, UINT16, DType
from opplugin.runtime.compiler.calls import Build, Code
from opplugin.runtime.compiler.kernel_types import Symbol
from opplugin.runtime.lang import Value, cast, from_bits, select, to_bits

_FLOAT16_REBIAS = (127 - 15) << 23


DOUBLE_TO_HALF = "__truncdfhf2"


def double_to_half(like: Any) -> Any:
    """The routine that LLVM calls when it has merged our two roundings, and that processes lack."""
    module = llvm.parse_assembly(f"""
        define hidden half @{DOUBLE_TO_HALF}(double %wide) nounwind {{
            %apart = alloca float
            %single = fptrunc double %wide to float
            store volatile float %single, ptr %apart
            %rounded = load volatile float, ptr %apart
            %narrow = fptrunc float %rounded to half
            ret half %narrow
        }}""")
    module.triple, module.data_layout = like.triple, like.data_layout
    return module


def widen(code: Code, bits: Any, dtype: DType) -> Any:
    if dtype is not BFLOAT16 and Build.target.converts_float16:
        return code.builder.fpext(code.builder.bitcast(bits, ir.HalfType()), ir.FloatType())
    routine = _from_bfloat16 if dtype is BFLOAT16 else _from_float16
    return code.invoke(routine, [Symbol(types.uint16, bits)]).value


def narrow(code: Code, single: Any, dtype: DType, exact: bool = False) -> Any:
    if dtype is not BFLOAT16 and Build.target.converts_float16:
        return code.builder.bitcast(code.builder.fptrunc(single, ir.HalfType()), ir.IntType(16))
    routine = _to_float16 if dtype is not BFLOAT16 else _top_half if exact else _to_bfloat16
    return code.invoke(routine, [Symbol(types.float32, single)]).value


def _from_bfloat16(bits: Value) -> Value:
    return from_bits(cast(bits, INT32) << 16)


def _top_half(x: Value) -> Value:
    return cast(to_bits(x) >> 16, UINT16)


def _to_bfloat16(x: Value) -> Value:
    """Round to nearest even. The CPU's own instruction would flush subnormals to zero."""
    bits = to_bits(x)
    return cast(select(x != x, 0x7FC00000, bits + 0x7FFF + ((bits >> 16) & 1)) >> 16, UINT16)


def _from_float16(half: Value) -> Value:
    bits = cast(half, INT32)
    shifted = (bits & 0x7FFF) << 13
    normal = shifted + select(shifted >= 0x0F800000, cast(2 * _FLOAT16_REBIAS, INT32), _FLOAT16_REBIAS)
    subnormal = to_bits(from_bits(shifted + _FLOAT16_REBIAS + 0x00800000) - 2.0**-14)
    return from_bits(select(shifted < 0x00800000, subnormal, normal) | ((bits & 0x8000) << 16))


def _to_float16(x: Value) -> Value:
    magnitude = to_bits(abs(x))
    normal = (magnitude - _FLOAT16_REBIAS + 0xFFF + ((magnitude >> 13) & 1)) >> 13
    subnormal = to_bits(abs(x) + 0.5) - 0x3F000000  # the addition rounds to a multiple of 2**-24
    half = select(abs(x) < 2.0**-14, subnormal, min(normal, 0x7C00))
    return cast(select(x != x, 0x7E00, half) | ((to_bits(x) >> 16) & 0x8000), UINT16)
