"""Operators that move elements without changing them."""

from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import CONTIGUOUS, ONE_ARRAY, Inputs


def _halves(make: Inputs, dim: int) -> tuple[Any, ...]:
    shape = make.shape[0] // 2, make.shape[1]
    first = make.array(shape=shape)
    return [first, first.copy("K")], dim


def _many(make: Inputs, dim: int) -> tuple[Any, ...]:
    """Four arrays from each row: thousands of small ones."""
    rows, columns = make.shape
    return [part.copy() for part in make.plain((4 * rows, columns // 4))], dim


def _flip(x: Any, dims: tuple[int, ...]) -> Any:
    return np.flip(x, dims).copy("K")


def _zero_above(x: Any) -> None:
    np.copyto(x, 0, "unsafe", ~np.tri(x.shape[-2], x.shape[-1], dtype=np.bool_))


def _zero_below(x: Any) -> None:
    np.copyto(x, 0, "unsafe", np.tri(x.shape[-2], x.shape[-1], -1, np.bool_))


def _small_matrices(make: Inputs) -> tuple[Any, ...]:
    return (make.plain((make.shape[0] * make.shape[1] // 16, 4, 4)),)


_PLAIN = (CONTIGUOUS,)

FAMILIES["layout"] = [
    Case("cat", lambda make: _halves(make, 0), np.concatenate, variant="first axis"),
    Case("cat", lambda make: _halves(make, 1), np.concatenate, ONE_ARRAY, "last axis"),
    Case("cat", lambda make: _many(make, 0), np.concatenate, _PLAIN, "many arrays"),
    Case("stack", lambda make: _halves(make, 0), np.stack, ONE_ARRAY, "first axis"),
    Case("stack", lambda make: _halves(make, 2), np.stack, ONE_ARRAY, "last axis"),
    Case("stack", lambda make: _many(make, 1), np.stack, _PLAIN, "many arrays"),
    Case("flip", lambda make: (make.array(), (0,)), _flip, ONE_ARRAY, "first axis"),
    Case("flip", lambda make: (make.array(), (1,)), _flip, ONE_ARRAY, "last axis"),
    Case("roll", lambda make: (make.array(), 5), np.roll, ONE_ARRAY, "flattened"),
    Case("roll", lambda make: (make.array(), 5, 0), np.roll, ONE_ARRAY, "first axis"),
    Case("roll", lambda make: (make.array(), 5, 1), np.roll, ONE_ARRAY, "last axis"),
    Case("tril", lambda make: (make.array(),), np.tril),
    Case("tril", _small_matrices, np.tril, _PLAIN, "small matrices"),
    Case("triu", lambda make: (make.array(),), np.triu),
    Case("tril_", lambda make: (make.array(),), _zero_above, ONE_ARRAY),
    Case("triu_", lambda make: (make.array(),), _zero_below, ONE_ARRAY),
]
