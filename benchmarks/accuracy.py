"""The worst error of each elementary function, through the public operators, in ulp against a wider type."""

from collections.abc import Iterator, Sequence

import numpy as np
import torch

import opplugin
from benchmarks import tables
from opplugin.adapters.torch import to_array, to_tensor
from opplugin.dtypes import as_dtype
from opplugin.testing.calls import TIERS, on_tier
from tests import ulp

ELEMENTARY = (
    *("reciprocal", "sqrt", "rsqrt", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p"),
    *("sin", "cos", "tan", "asin", "acos", "atan", "sinh", "cosh", "tanh", "erf", "sigmoid"),
    *("pow", "atan2", "hypot"),
)
COMPOSITE = "elu", "gelu", "silu", "softplus", "logsigmoid"
DTYPES = "float16", "bfloat16", "float32", "float64"
TORCH = "torch"

_SAMPLES = 100_000  # from each region of a sweep
_MPMATH_SLOWDOWN = 50
_HALF_VALUES = 1 << 16


def arguments_for(name: str, dtype: str, count: int) -> tuple[ulp.Array, ...]:
    """Every value of a half type, with shuffled partners if it needs any; a sweep of a wider one."""
    if not as_dtype(dtype).is_half:
        needs_mpmath = dtype == "float64" and name in ("erf", "gelu")
        return ulp.sweep(name, dtype, count // _MPMATH_SLOWDOWN if needs_mpmath else count)
    values = np.arange(_HALF_VALUES, dtype=np.uint16).view(as_dtype(dtype).numpy)
    with np.errstate(invalid="ignore"):
        values[np.isnan(values)] = np.nan  # libm treats a signalling NaN differently
    if name not in ulp.BINARY:
        return (values,)
    first = np.tile(values, -(-10 * count // _HALF_VALUES))
    return first, np.random.default_rng(0).permutation(first)


def _results(contender: str, name: str, arguments: Sequence[ulp.Array]) -> ulp.Array:
    if contender == TORCH:
        return to_array(getattr(torch.nn.functional, name)(*map(to_tensor, arguments)))
    with on_tier(contender):
        return getattr(opplugin, name)(*arguments)


def _magnitude(name: str, x: ulp.Array, exact: ulp.Array) -> ulp.Array | None:
    """What the ulp is taken of, if not the result. `gelu` is `x / 2` plus a term that may cancel it."""
    if name == "gelu":
        return np.fmax(abs(exact), abs(x.astype(exact.dtype)) / 2)
    return exact if name in COMPOSITE else None  # which leaves a composite's zeros free to have either sign


def worst_errors(name: str, dtype: str, count: int, contenders: Sequence[str] = (*TIERS,)) -> list[float]:
    """For each tier, or for PyTorch."""
    arguments = arguments_for(name, dtype, count)
    with np.errstate(all="ignore"):
        exact = ulp.reference(name, *arguments)
        magnitude = _magnitude(name, arguments[0], exact)
    return [
        float(ulp.ulp_errors(_results(contender, name, arguments), exact, magnitude).max())
        for contender in contenders
    ]


def _table(names: Sequence[str], contenders: Sequence[str]) -> Iterator[str]:
    dtypes = [dtype for dtype in DTYPES if dtype != "float64" or ulp.HAS_LONG_DOUBLE]

    def cell(name: str, dtype: str) -> str:
        errors = worst_errors(name, dtype, _SAMPLES, contenders)
        return " / ".join(f"{error:.2f}" if error < 100 else f"{error:.0e}" for error in errors)

    if names:
        yield f"Worst error in ulp, as {' / '.join(contenders)}:"
        rows = [[f"`{name}`", *(cell(name, dtype) for dtype in dtypes)] for name in names]
        yield tables.table(["Operator", *dtypes], rows)


def report(only: Sequence[str] = ()) -> Iterator[str]:
    for names, contenders in (ELEMENTARY, (*TIERS,)), (COMPOSITE, (*TIERS, TORCH)):
        yield from _table([name for name in names if not only or name in only], contenders)
