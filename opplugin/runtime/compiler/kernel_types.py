"""The numba types that the kernel language adds, and its rule for mixing numbers."""

from dataclasses import dataclass
from typing import Any

from llvmlite import ir
from numba.core import types
from numba.core.datamodel import models
from numba.core.imputils import lower_cast, lower_constant
from numba.core.typeconv import Conversion
from numba.extending import register_model, typeof_impl

from opplugin.dtypes import DType, as_dtype

NumbaType = Any
BYTE = ir.IntType(8)
WORD = ir.IntType(64)


@dataclass
class Symbol:
    """A value in the kernel being compiled. `value` is None while only types are being worked out."""

    type: NumbaType
    value: Any = None


class WeakFloat(float):
    """A float written in the source."""


class WeakFloatType(types.Type):
    """Takes the type of the float that it meets, and is float64 otherwise."""

    bitwidth = 64

    def unify(self, context: Any, other: NumbaType) -> NumbaType:
        return common_type(self, other) if isinstance(other, Number) else None

    def can_convert_to(self, context: Any, other: NumbaType) -> Any:
        if isinstance(other, types.Float | types.Complex):
            return Conversion.promote if other == types.float64 else Conversion.safe
        return None


class PointerType(types.Type):
    def __init__(self, dtype: DType) -> None:
        self.dtype = dtype
        super().__init__(f"pointer_{dtype}")


weak_float = WeakFloatType("weak_float")
Float = types.Float | WeakFloatType
Number = types.Number | types.Boolean | WeakFloatType
typeof_impl.register(WeakFloat)(lambda value, context: weak_float)


@lower_constant(WeakFloatType)
def _weak_constant(context: Any, builder: Any, numba_type: NumbaType, value: float) -> Any:
    return ir.DoubleType()(float(value))


@lower_cast(WeakFloatType, types.Number)
@lower_cast(WeakFloatType, types.Boolean)
def _from_weak(context: Any, builder: Any, source: NumbaType, target: NumbaType, value: Any) -> Any:
    return context.cast(builder, value, types.float64, target)


@register_model(WeakFloatType)
class _WeakFloatModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: NumbaType) -> None:
        super().__init__(manager, numba_type, ir.DoubleType())


@register_model(PointerType)
class _PointerModel(models.PrimitiveModel):
    def __init__(self, manager: Any, numba_type: NumbaType) -> None:
        super().__init__(manager, numba_type, BYTE.as_pointer())


def value_type(dtype: DType) -> NumbaType:
    """The type that elements of a dtype have once loaded."""
    return getattr(types, "boolean" if dtype.kind == "b" else dtype.compute.name)


def dtype_of(described: Any) -> DType:
    """The dtype that a constant names, that a pointer points at, or that a number has."""
    if isinstance(described, DType):
        return described
    if isinstance(described, PointerType):
        return described.dtype
    return as_dtype("float64" if described == weak_float else str(types.unliteral(described)))


def common_type(first: NumbaType, second: NumbaType) -> NumbaType:
    """The type that two numbers are combined in. Constants yield to variables, integers to floats."""
    for constant, other in ((first, second), (second, first)):
        if constant == weak_float and isinstance(other, types.Float | types.Complex):
            return other
        if isinstance(constant, types.IntegerLiteral) and type(other) is types.Integer:
            return other if other.minval <= constant.literal_value <= other.maxval else types.int64
    first, second = types.unliteral(first), types.unliteral(second)
    if first == second:
        return first
    narrow, wide = sorted((dtype_of(first), dtype_of(second)), key=lambda d: (d.category, d.itemsize))
    if wide.is_complex and narrow.is_float and narrow.itemsize > wide.real.itemsize:
        return types.complex128
    if wide.is_integer and narrow.is_integer and narrow.kind != wide.kind:
        return types.int64
    return value_type(wide)
