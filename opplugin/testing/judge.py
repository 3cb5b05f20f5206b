"""Judges opplugin's answer to a call by a reference's answer to the same call."""

import functools
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from opplugin import dtypes

TOLERANCES = {"float16": 1e-3, "bfloat16": 8e-3, "float32": 1e-6, "float64": 1e-14}
"""Relative. Absolute error is allowed only by `scale`, for results that cancel."""

_SMALLEST_NORMAL = {"float16": 2.0**-14, "bfloat16": 2.0**-126, "float32": 2.0**-126, "float64": 2.0**-1022}


def require(condition: object, complaint: str) -> None:
    """An `assert` that `python -O` keeps."""
    if not condition:
        raise AssertionError(complaint)


def mapped(function: Callable[[Any], Any], kind: Any, value: Any) -> Any:
    """Apply a function to everything of one kind in nested arguments."""
    if isinstance(value, kind):
        return function(value)
    if isinstance(value, dict):
        return {name: mapped(function, kind, item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(mapped(function, kind, item) for item in value)
    return value


def listed(results: Any) -> list[Any]:
    return list(results) if isinstance(results, tuple | list) else [results]


def error_class(theirs: type[BaseException]) -> type[BaseException]:
    """PyTorch reports a missing dtype as RuntimeError or as its subclass NotImplementedError, by chance."""
    return RuntimeError if theirs is NotImplementedError else theirs


class Judge:
    """What a reference returns or raises. Make it before our call, which may write to its arguments."""

    error: Exception | None = None
    results: list[Any]

    def __init__(self, call: Any, slack: float, scale: float) -> None:
        self.call, self.slack, self.scale = call, slack, scale

    def arrays(self, results: Any) -> list[Any]:
        return listed(results)

    def in_double(self) -> list[Any]:
        """The true results, which decide where the reference's own rounding is the larger error."""
        return self.results

    def check(self, run: Callable[[], Any]) -> Any:
        """`run()` must raise what the reference raised, or return what it returned. Returns our results."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)
                results = run()
        except Exception as error:
            if self.error is None or not isinstance(error, error_class(type(self.error))):
                raise
            return None
        require(self.error is None, f"the reference raises {self.error!r}")
        for position, (ours, theirs) in enumerate(zip(self.arrays(results), self.results, strict=True)):
            require(isinstance(ours, np.ndarray), f"got a {type(ours).__name__} for an array")
            if (ours.dtype, ours.shape) != (theirs.dtype, theirs.shape):
                raise AssertionError(f"got {ours.dtype} {ours.shape} for {theirs.dtype} {theirs.shape}")
            wrong = ~self._agrees(ours, theirs)
            if wrong.any() and dtypes.from_numpy(ours.dtype).is_inexact:
                with np.errstate(all="ignore"):
                    wrong &= ~self._agrees(ours, self.in_double()[position].astype(ours.dtype))
            if wrong.any():
                where = tuple(np.argwhere(wrong)[0].tolist())
                raise AssertionError(
                    f"{wrong.sum()} of {wrong.size} differ; at {where}, "
                    f"{ours[where]!r} for {theirs[where]!r}; call: {self.call}"
                )
        return results

    def _agrees(self, ours: Any, theirs: Any) -> Any:
        dtype = dtypes.from_numpy(ours.dtype)
        with np.errstate(all="ignore"):
            equal = np.asarray(ours == theirs)
        if not dtype.is_inexact or equal.all():
            return equal
        relative = TOLERANCES[dtype.real.name] * self.slack
        absolute = TOLERANCES[dtype.compute.real.name] * self.slack * self.scale
        absolute += relative * _SMALLEST_NORMAL[dtype.real.name]
        wide = np.complex128 if dtype.is_complex else np.float64
        ours, theirs = ours[~equal].astype(wide), theirs[~equal].astype(wide)
        close = functools.partial(np.isclose, rtol=relative, atol=absolute, equal_nan=True)
        with np.errstate(all="ignore"):
            agrees = close(ours, theirs)
            if dtype.is_complex:  # beside an infinite part, `isclose` wants the other one exactly
                agrees |= close(ours.real, theirs.real) & close(ours.imag, theirs.imag)
        equal[~equal] = agrees
        return equal
