"""Exact operations on floats that the formulas share. A pair of constants is for float32, then float64."""

from opplugin.runtime.lang import Value, by_precision, cast, fma, from_bits, has_fma, lowest, to_bits

FRACTION_BITS = (23, 52)
EXPONENT_BIAS = (127.0, 1023.0)
SMALLEST_NORMAL = (2.0**-126, 2.0**-1022)
LARGEST = ((2 - 2.0**-23) * 2.0**127, (2 - 2.0**-52) * 2.0**1023)
ROUNDER = (1.5 * 2.0**23, 1.5 * 2.0**52)
"""Adding it rounds a small float to a whole number, which the sum holds as an integer in its low bits."""

_UPPER_HALF = (-(1 << 12), -(1 << 27))
_SIGN_POSITION = (31, 63)


def power_of_two(biased_exponent: Value) -> Value:
    """The float whose exponent field is the low bits of this integer."""
    return from_bits(biased_exponent << cast(by_precision(biased_exponent, FRACTION_BITS), biased_exponent))


def _halves(x: Value) -> tuple[Value, Value]:
    bits = to_bits(x)
    upper = from_bits(bits & cast(by_precision(x, _UPPER_HALF), bits))
    return upper, x - upper


def cancelling_fma(x: Value, y: Value, z: Value) -> Value:
    """`x * y + z` where `z` cancels most of the product, whose low half is kept even without FMA."""
    if has_fma():
        return fma(x, y, z)
    x_upper, x_lower = _halves(x)
    y_upper, y_lower = _halves(y)
    product = x * y
    lost = x_upper * y_upper - product + x_upper * y_lower + x_lower * y_upper + x_lower * y_lower
    return product + z + lost


def sum_and_error(larger: Value, smaller: Value) -> tuple[Value, Value]:
    """The rounded sum and what the rounding lost. `larger` may also be zero."""
    total = larger + smaller
    return total, larger - total + smaller


def sign_of_parity(shifted: Value) -> Value:
    """An integer that is negative if the whole number that was added to `ROUNDER` is odd."""
    bits = to_bits(shifted)
    return bits << cast(by_precision(shifted, _SIGN_POSITION), bits)


def flip_sign(x: Value, sign: Value) -> Value:
    """`-x` if the integer `sign` is negative, otherwise `x`."""
    return from_bits(to_bits(x) ^ (sign & lowest(sign)))
