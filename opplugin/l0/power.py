"""Powers: of floats, of integers, of complex numbers, and by the exponents that have cheaper formulas."""

import cmath

from opplugin.dtypes import COMPLEX128, DType
from opplugin.l0 import vmath
from opplugin.l0.division import divide
from opplugin.l0.op_types import Elementwise, Formula
from opplugin.runtime.lang import Call, Value, cast, is_complex, macro, select, sqrt

_SMALL_EXPONENT_BITS = 6


def _next_bit(product: Value, square: Value, bits: Value) -> tuple[Value, Value, Value]:
    return select((bits & 1) != 0, product * square, product), square * square, bits >> 1


def _integer_power(x: Value, y: Value) -> Value:
    if y < 0:  # the true power, rounded toward zero
        return select(abs(x) == 1, select((y & 1) != 0, x, cast(1, x)), cast(0, x))
    product = cast(1, x)
    while y != 0:
        product, x, y = _next_bit(product, x, y)
    return product


@macro
def _small_integer_power(call: Call, x: Value, y: Value) -> Value:
    """A fixed number of steps, so that it vectorises."""
    state = call(cast, 1, x), x, y
    for _ in range(_SMALL_EXPONENT_BITS):
        state = call(_next_bit, *state)
    return state[0]


def _is_large_exponent(x: Value, y: Value) -> bool:
    return (y >> _SMALL_EXPONENT_BITS) != 0


def _complex_power(x: Value, y: Value) -> Value:
    return cmath.exp(cast(y, COMPLEX128) * cmath.log(cast(x, COMPLEX128)))


_BY_CATEGORY = (
    Elementwise("Pow", formula=lambda x, y: x >= y),
    Elementwise("Pow", cost=4, formula=_integer_power, shortcut=(_small_integer_power, _is_large_exponent)),
    Elementwise("Pow", cost=12, formula=vmath.pow, shortcut=(vmath.pow_usual, vmath.is_unusual_power)),
    Elementwise("Pow", formula=_complex_power),
)


def of(dtype: DType) -> Elementwise:
    return _BY_CATEGORY[dtype.category]


def _root(x: Value) -> Value:
    if is_complex(x):
        return cmath.sqrt(x)
    return sqrt(x)


def _inverse(x: Value) -> Value:
    return divide(cast(1, x), x)


_FORMULAS: dict[float, Formula] = {
    -2: lambda x: _inverse(x * x),
    -1: _inverse,
    -0.5: lambda x: _inverse(_root(x)),
    0: lambda x: cast(1, x),
    0.5: _root,
    1: lambda x: x,
    2: lambda x: x * x,
    3: lambda x: x * x * x,
}
BY_EXPONENT = {
    exponent: Elementwise("Pow", cost=1 if exponent in (0, 1, 2, 3) else 2, formula=formula)
    for exponent, formula in _FORMULAS.items()
}
