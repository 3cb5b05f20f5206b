"""sin, cos and tan: subtract a whole number of quarter turns, then use a polynomial near zero."""

import math

from opplugin.l0.vmath.coefficients import COT, HALF_PI_PARTS, HALF_PI_SHORT_PARTS, SIN
from opplugin.l0.vmath.floats import ROUNDER, flip_sign, sign_of_parity
from opplugin.runtime.lang import (
    Call,
    Value,
    by_precision,
    fma,
    has_fma,
    macro,
    polynomial,
    select,
    to_bits,
)

_PER_HALF_TURN = 1 / math.pi

# The angles up to which the parts of pi / 2 leave an accurate remainder.
_FUSED_LIMIT = (2.0**17, 2.0**38)
_UNFUSED_LIMIT = (2.0**12, 2.0**26)


@macro
def _add_multiple(call: Call, x: Value, count: Value, parts: tuple[Value, ...]) -> Value:
    for part in parts:
        x = call(fma, count, part, x)
    return x


def _turn(x: Value, quarters: Value) -> Value:
    """`x + quarters * pi / 2`, where the two all but cancel."""
    if has_fma():
        return _add_multiple(x, quarters, by_precision(x, HALF_PI_PARTS))
    return _add_multiple(x, quarters, by_precision(x, HALF_PI_SHORT_PARTS))


def _sin_reduced(r: Value) -> Value:
    square = r * r
    sine = fma(r * square, polynomial(square, by_precision(r, SIN)), r)
    return min(1.0, max(-1.0, sine))


def is_unusual_angle(x: Value) -> Value:
    """Whether `x` is huge or infinite."""
    return abs(x) > select(has_fma(), by_precision(x, _FUSED_LIMIT), by_precision(x, _UNFUSED_LIMIT))


def sin_usual(x: Value) -> Value:
    rounder = by_precision(x, ROUNDER)
    shifted = fma(abs(x), _PER_HALF_TURN, rounder)
    half_turns_back = rounder - shifted
    sine = _sin_reduced(_turn(abs(x), half_turns_back + half_turns_back))
    return flip_sign(sine, sign_of_parity(shifted) ^ to_bits(x))


def cos_usual(x: Value) -> Value:
    # cos(x) = sin(pi / 2 - x)
    rounder = by_precision(x, ROUNDER)
    shifted = fma(abs(x), _PER_HALF_TURN, -0.5) + rounder
    quarters = fma(shifted - rounder, 2.0, 1.0)
    return flip_sign(_sin_reduced(_turn(-abs(x), quarters)), sign_of_parity(shifted))


def tan_usual(x: Value) -> Value:
    rounder = by_precision(x, ROUNDER)
    shifted = fma(abs(x), 2.0 * _PER_HALF_TURN, rounder)
    r = _turn(abs(x), rounder - shifted)
    square = r * r
    r_cot_r = fma(square, polynomial(square, by_precision(x, COT)), 1.0)
    parity = sign_of_parity(shifted)
    numerator, denominator = select(parity < 0, (r_cot_r, r), (r, r_cot_r))
    return flip_sign(numerator / denominator, parity ^ to_bits(x))


def sin(x: Value) -> Value:
    return math.sin(x) if is_unusual_angle(x) else sin_usual(x)


def cos(x: Value) -> Value:
    return math.cos(x) if is_unusual_angle(x) else cos_usual(x)


def tan(x: Value) -> Value:
    return math.tan(x) if is_unusual_angle(x) else tan_usual(x)
