"""Operators that pick elements by index or by mask."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import BINARY, COLUMN, ONE_ARRAY, ROW, Inputs


def _selection(make: Inputs, dim: int) -> tuple[Any, ...]:
    return make.array(), dim, make.indices(make.shape[dim], (make.shape[dim],))


def _take(x: Any, axis: int, index: Any) -> Any:
    return x.take(index, axis)


def _fill(x: Any, mask: Any, value: float) -> Any:
    return np.where(mask, x.dtype.type(value), x)


def _elements(make: Inputs, dim: int) -> tuple[Any, ...]:
    return make.array(), dim, make.indices(make.shape[dim], make.shape)


def _middle(make: Inputs) -> tuple[Any, ...]:
    x = make.cube()
    return x, 1, make.indices(x.shape[1], x.shape[1:2])


def _with_updates(arguments: tuple[Any, ...], make: Inputs) -> tuple[Any, ...]:
    return *arguments, make.plain(arguments[0].shape)


def _scatter(x: Any, axis: int, index: Any, src: Any) -> Any:
    result = x.copy("K")
    np.put_along_axis(result, index, src, axis)
    return result


def _scatter_add(x: Any, axis: int, index: Any, src: Any) -> Any:
    """`add.at` is fast only on vectors."""
    result, (rows, columns) = x.copy(), x.shape
    flat = index + np.arange(0, x.size, columns)[:, None] if axis else index * columns + np.arange(columns)
    np.add.at(result.reshape(rows * columns), flat.ravel(), src.ravel())
    return result


def _index_add_(x: Any, axis: int, index: Any, source: Any) -> Any:
    subscript: Any = (*(slice(None),) * axis, index)
    np.add.at(x, subscript, source)
    return x


def _put_rows(make: Inputs) -> tuple[Any, ...]:
    x, _, index = _selection(make, 0)
    return x, (index,), make.plain(x.shape)


def _put_elements(make: Inputs) -> tuple[Any, ...]:
    x = make.array()
    return x, tuple(make.indices(size, (x.size // 4,)) for size in x.shape), make.plain((x.size // 4,))


def _put_masked(make: Inputs) -> tuple[Any, ...]:
    x, mask = make.array(), make.mask()
    return x, (mask,), make.plain((int(mask.sum()),))


def _put(x: Any, indices: tuple[Any, ...], values: Any) -> Any:
    result = x.copy("K")
    result[indices] = values
    return result


def _lookup(make: Inputs) -> tuple[Any, ...]:
    weight, _, index = _selection(make, 0)
    return index, weight


def _compress(x: Any, mask: Any) -> Any:
    return np.compress(np.broadcast_to(mask, x.shape).ravel(), x)


def _half_zeros(make: Inputs) -> tuple[Any, ...]:
    x = make.array()
    x[x < 0] = 0
    return (x,)


def _along(dim: int, axis: str) -> list[Case]:
    def elements(make: Inputs) -> tuple[Any, ...]:
        return _with_updates(_elements(make, dim), make)

    def slices(make: Inputs) -> tuple[Any, ...]:
        return _with_updates(_selection(make, dim), make)

    return [
        Case("index_select", lambda make: _selection(make, dim), _take, variant=axis),
        Case(
            "gather",
            lambda make: _elements(make, dim),
            lambda x, axis, index: np.take_along_axis(x, index, axis),
            variant=axis,
        ),
        Case("scatter", elements, _scatter, variant=axis),
        Case("scatter_add", elements, _scatter_add, variant=axis),
        Case("index_add", slices, lambda x, *rest: _index_add_(x.copy("K"), *rest), variant=axis),
    ]


_MASKED = *ONE_ARRAY, ROW, COLUMN

FAMILIES["indexing"] = [
    *_along(0, "first axis"),
    *_along(1, "last axis"),
    Case("index_select", _middle, _take, variant="middle axis"),
    Case("index_add_", lambda make: _with_updates(_selection(make, 0), make), _index_add_, ONE_ARRAY),
    Case("index_put", _put_rows, _put, ONE_ARRAY, "rows"),
    Case("index_put", _put_elements, _put, ONE_ARRAY, "elements"),
    Case("index_put", _put_masked, _put, ONE_ARRAY, "mask"),
    Case("embedding", _lookup, lambda index, weight: weight.take(index, 0), ONE_ARRAY),
    Case("masked_select", lambda make: (make.array(), make.mask()), _compress, BINARY),
    Case("nonzero", _half_zeros, lambda x: np.nonzero(x != 0)),
    Case("masked_fill", lambda make: (make.array(), make.mask(), 0.5), _fill, _MASKED),
    Case(
        "masked_fill_",
        lambda make: (make.array(), make.mask(), 0.5),
        lambda x, mask, value: np.copyto(x, value, "unsafe", mask),
        _MASKED,
    ),
]


def _subscript(x: Any, indices: tuple[Any, ...]) -> Any:
    return x[tuple([slice(None) if index is None else index for index in indices])]


def _index_case(variant: str, indices: Callable[[Inputs], tuple[Any, ...]]) -> Case:
    return Case("index", lambda make: (make.array(), indices(make)), _subscript, ONE_ARRAY, variant)


FAMILIES["indexing"] += [
    _index_case("first axis", lambda make: (make.indices(make.shape[0], make.shape[:1]),)),
    _index_case("last axis", lambda make: (None, make.indices(make.shape[1], make.shape[1:]))),
    _index_case("both axes", lambda make: tuple([make.indices(size, make.shape) for size in make.shape])),
    _index_case("mask of rows", lambda make: (make.indices(2, make.shape[:1]) > 0,)),
]
