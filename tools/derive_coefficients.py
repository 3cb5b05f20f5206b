"""Derive the vector math's polynomials and split constants, and write `opplugin/l0/vmath/coefficients.py`.

Run `python tools/derive_coefficients.py`. It prints the error of each polynomial, with its coefficients
rounded, in units of 2**-24 or 2**-53: roughly the most that it adds to a result, in ulp.
"""

import itertools
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import NamedTuple

import mpmath as mp

OUTPUT = Path(__file__).parent.parent / "opplugin" / "l0" / "vmath" / "coefficients.py"
SINGLE, DOUBLE = 24, 53
GRID_POINTS = 600
mp.mp.prec = 300

Curve = Callable[[mp.mpf], mp.mpf]


class Fit(NamedTuple):
    """Minimise the largest `|weight(x) * (P(x) - target(x))|` between `low` and `high`."""

    target: Curve
    weight: Curve
    low: mp.mpf
    high: mp.mpf


def rounded(x: mp.mpf, bits: int) -> float:
    with mp.workprec(bits):
        return float(+mp.mpf(x))


def horner(coefficients: list[mp.mpf], x: mp.mpf) -> mp.mpf:
    total = mp.mpf(0)
    for coefficient in reversed(coefficients):
        total = total * x + coefficient
    return total


def alternating_peaks(errors: list[mp.mpf], count: int) -> list[int]:
    runs = itertools.groupby(range(len(errors)), key=lambda index: errors[index] > 0)
    peaks = [max(run, key=lambda index: abs(errors[index])) for _, run in runs]
    while len(peaks) > count:
        peaks.pop(0 if abs(errors[peaks[0]]) < abs(errors[peaks[-1]]) else -1)
    return peaks


def remez(fit: Fit, terms: int, bits: int) -> tuple[tuple[float, ...], float]:
    """The minimax coefficients over a dense grid, rounded to `bits`, and their largest error."""
    # These nodes miss the ends and the middle, where several targets are 0 / 0.
    angles = (mp.pi * (index + 0.5) / GRID_POINTS for index in range(GRID_POINTS))
    grid = [fit.low + (fit.high - fit.low) * (1 - mp.cos(angle)) / 2 for angle in angles]
    samples = [(x, fit.target(x), abs(fit.weight(x))) for x in grid]

    def errors_of(coefficients: list[mp.mpf]) -> list[mp.mpf]:
        return [weight * (horner(coefficients, x) - target) for x, target, weight in samples]

    peaks = [int((index + 0.5) * GRID_POINTS / (terms + 1)) for index in range(terms + 1)]
    for _ in range(50):
        chosen = [samples[peak] for peak in peaks]
        rows = [
            [x**power for power in range(terms)] + [(-1) ** row / weight]
            for row, (x, _, weight) in enumerate(chosen)
        ]
        *coefficients, level = mp.lu_solve(rows, [target for _, target, _ in chosen])
        errors = errors_of(coefficients)
        if max(map(abs, errors)) < 1.001 * abs(level):
            stored = [rounded(coefficient, bits) for coefficient in coefficients]
            return tuple(stored), float(max(map(abs, errors_of(stored))))
        peaks = alternating_peaks(errors, terms + 1)
    raise ArithmeticError("the Remez exchange did not converge")


def split(x: mp.mpf, *widths: int) -> tuple[float, ...]:
    """Parts that add up to `x`, with these many significant bits."""
    parts: list[float] = []
    for width in widths:
        parts.append(rounded(x - mp.fsum(parts), width))
    return tuple(parts)


def odd_series(function: Curve, high: mp.mpf, known: tuple[mp.mpf, ...] = (1,)) -> Fit:
    """`function(x) = x * (known[0] + known[1] * z + ... + z**len(known) * P(z))`, with `z = x * x`."""

    def ratio(z: mp.mpf) -> mp.mpf:
        return function(mp.sqrt(z)) / mp.sqrt(z)

    return Fit(
        lambda z: (ratio(z) - horner(list(known), z)) / z ** len(known),
        lambda z: z ** len(known) / ratio(z),
        mp.mpf(0),
        mp.mpf(high) ** 2,
    )


def exponential(base: mp.mpf) -> Fit:
    reach = mp.log(2, base) * 0.5002
    return Fit(lambda r: (base**r - 1) / r, lambda r: r / base**r, -reach, reach)


def exponential_minus_one() -> Fit:
    reach = mp.ln2 * 0.5002
    return Fit(lambda r: (mp.expm1(r) - r) / r**2, lambda r: r**2 / mp.expm1(r), -reach, reach)


def log_ratio(u: mp.mpf) -> mp.mpf:
    """`log(1 + f)` as a function of `u = f / (1 + f / 2)`, in which it is odd."""
    return 2 * mp.atanh(u / 2)


def sine_reaching_one(slack: float, bits: int) -> Fit:
    """Leans up by a rounding error at pi / 2, where the formula clamps it, so that cos(0) is exactly 1."""
    return odd_series(lambda r: mp.sin(r) * (1 + mp.ldexp((2 * r / mp.pi) ** 8, -bits)), mp.pi / 2 + slack)


def error_function(high: float, bits: int) -> Fit:
    # The floor keeps the exponent roughly right where erf is all but 1.
    return Fit(
        lambda x: -mp.log(mp.erfc(x)) / x - 1,
        lambda x: x * max(mp.erfc(x), mp.ldexp(4, -bits)) / mp.erf(x),
        mp.mpf(0),
        mp.mpf(high),
    )


def normal_tail(high: float, bits: int) -> Fit:
    """Weighted for a small error relative to the distribution function at `x`, with the same floor."""
    return Fit(
        lambda x: mp.log(2 * mp.ncdf(-x), 2) / x,
        lambda x: x * mp.ln2 * max(mp.ncdf(-x), mp.ldexp(2, -bits)) / mp.ncdf(x),
        mp.mpf(0),
        mp.mpf(high),
    )


def error_function_tail(high: float, pivot: float) -> Fit:
    def scaled(t: mp.mpf) -> mp.mpf:
        x = pivot * (0.5 + t) / (0.5 - t)
        return mp.erfc(x) * mp.exp(x * x) * (1 + 2 * x)

    return Fit(
        lambda t: (scaled(t) - 1) / (t + 0.5),
        lambda t: (t + 0.5) / scaled(t),
        mp.mpf(-0.5),
        mp.mpf(high) / (high + pivot) - 0.5,
    )


ERF_LIMIT = (4.0, 6.0)
ERFC_LIMIT = (10.25, 27.25)
ERFC_PIVOT = (2.0, 4.0)
NORMAL_LIMIT = (5.5, 8.4)
LOG_REACH = 2 * (mp.sqrt(2) - 1) / (mp.sqrt(2) + 1) * 1.0001
# A rounded quotient leaves the reduced angle a little beyond its ideal range.
ANGLE_SLACK = (0.006, 0.0001)


def polynomials() -> Iterator[tuple[str, str, list[Fit], tuple[int, int]]]:
    """Each name, meaning, fit and number of terms, for float32 and for float64."""
    yield "EXP", "exp(r) = 1 + r * P(r)", [exponential(mp.e)] * 2, (5, 10)
    yield "EXP2", "2**r = 1 + r * P(r)", [exponential(mp.mpf(2))] * 2, (5, 10)
    yield "EXP2_PRECISE", "2**r = 1 + r * P(r)", [exponential(mp.mpf(2))] * 2, (6, 11)
    yield "EXPM1", "exp(r) = 1 + r + r**2 * P(r)", [exponential_minus_one()] * 2, (5, 10)
    log = "2 * atanh(u / 2) = u + u**3 * P(u**2)"
    yield (
        "LOG",
        f"{log}, for 1 + f within a factor sqrt(2) of 1",
        [odd_series(log_ratio, LOG_REACH)] * 2,
        (3, 7),
    )
    yield "LOG_TO_TWO", f"{log}, for 1 + f from 1 to 2", [odd_series(log_ratio, mp.mpf(2) / 3)] * 2, (4, 9)
    sine = list(map(sine_reaching_one, ANGLE_SLACK, (SINGLE, DOUBLE)))
    yield "SIN", "sin(r) = r + r**3 * P(r**2)", sine, (4, 8)
    cotangent = [odd_series(lambda r: r * r * mp.cot(r), mp.pi / 4 + slack) for slack in ANGLE_SLACK]
    yield "COT", "r * cot(r) = 1 + r**2 * P(r**2)", cotangent, (4, 9)
    yield "ASIN", "asin(x) = x + x**3 * P(x**2), up to 1/2", [odd_series(mp.asin, 0.5)] * 2, (5, 12)
    yield "ATAN", "atan(x) = x + x**3 * P(x**2), up to 1", [odd_series(mp.atan, 1)] * 2, (8, 19)
    erf = list(map(error_function, ERF_LIMIT, (SINGLE, DOUBLE)))
    yield "ERF", "erf(x) = -expm1(-x - x * P(x)), up to ERF_LIMIT", erf, (9, 22)
    erfc = list(map(error_function_tail, ERFC_LIMIT, ERFC_PIVOT))
    meaning = "erfc(x) * exp(x**2) * (1 + 2 * x) = 1 + u * P(u - 1/2), with u = x / (x + ERFC_PIVOT)"
    yield "ERFC", meaning, erfc, (9, 22)
    normal = list(map(normal_tail, NORMAL_LIMIT, (SINGLE, DOUBLE)))
    yield "NORMAL", "erfc(x / sqrt(2)) = 2**(x * P(x)), up to NORMAL_LIMIT", normal, (7, 21)
    tail = odd_series(log_ratio, LOG_REACH, (1, mp.mpf(1) / 12))
    yield "POW_LOG", "2 * atanh(u / 2) = u + u**3 / 12 + u**5 * P(u**2)", [tail] * 2, (3, 7)


def constants() -> Iterator[tuple[str, str, object]]:
    short = "whose first part times an exponent is exact"
    yield "LN_2_PARTS", f"log(2), {short}", (split(mp.ln2, 15, SINGLE), split(mp.ln2, 41, DOUBLE))
    log10_2 = mp.log10(2)
    yield "LOG10_2_PARTS", f"log10(2), {short}", (split(log10_2, 15, SINGLE), split(log10_2, 41, DOUBLE))
    fused = split(mp.pi / 2, *[SINGLE] * 3), split(mp.pi / 2, *[DOUBLE] * 3)
    yield "HALF_PI_PARTS", "pi / 2, for a CPU with FMA", fused
    unfused = split(mp.pi / 2, 12, 12, 12, SINGLE), split(mp.pi / 2, 27, 27, 27, DOUBLE)
    yield "HALF_PI_SHORT_PARTS", "pi / 2, in parts whose multiples are exact without FMA", unfused
    yield "ERF_LIMIT", "From here on, erf rounds to 1", ERF_LIMIT
    yield "ERFC_LIMIT", "From here on, erfc rounds to 0", ERFC_LIMIT
    yield "NORMAL_LIMIT", "From here on, the normal distribution function rounds to 1", NORMAL_LIMIT
    yield "ERFC_PIVOT", "The argument that ERFC's polynomial is centred on", ERFC_PIVOT


def fitted(name: str, fit: Fit, terms: int, bits: int) -> tuple[float, ...]:
    coefficients, error = remez(fit, terms, bits)
    print(f"{name:16} {bits} bits, {terms:2} terms: {error * 2**bits:.3g}")
    return coefficients


def as_source(value: object, indent: str = "") -> str:
    """A layout that `ruff format` keeps."""
    if not isinstance(value, tuple) or len(repr(value)) < 80:
        return repr(value)
    inner = indent + "    "
    return "(\n" + "".join(f"{inner}{as_source(item, inner)},\n" for item in value) + indent + ")"


def main() -> None:
    entries = list(constants())
    for name, meaning, fits, terms in polynomials():
        entries.append((name, meaning, tuple(map(fitted, [name] * 2, fits, terms, (SINGLE, DOUBLE)))))
    header = (
        '"""Written by `tools/derive_coefficients.py`; change that script, not this file.\n\n'
        'A pair holds the float32 entry, then the float64 one. Polynomials start at the constant term.\n"""\n'
    )
    body = "".join(f"\n# {meaning}\n{name} = {as_source(value)}\n" for name, meaning, value in entries)
    OUTPUT.write_text(header + body)


if __name__ == "__main__":
    main()
