"""Finds the adapter for another library's arrays, without importing that library."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opplugin import loading

Adapter = Callable[[Any, tuple[Any, ...]], Any]
"""`dispatch(operator, (out, *arguments))`: unwraps another library's arrays and wraps the results."""

ADAPTERS = {
    "opplugin.Traced": "opplugin.fusion.tracing",
    "xarray.DataArray": "opplugin.adapters.xarray",
    "dask.Array": "opplugin.adapters.dask",
    "torch.Tensor": "opplugin.adapters.torch",
}
"""From a class, as its package and name, to the module that handles it. Earlier ones wrap later ones."""

_PLAIN = frozenset({np.ndarray, type(None), str, bool, int, float, complex})


@functools.cache
def _adapter_rank(kind: type) -> int | None:
    names = {f"{base.__module__.partition('.')[0]}.{base.__name__}" for base in kind.__mro__}
    return next((rank for rank, name in enumerate(ADAPTERS) if name in names), None)


@functools.cache
def _adapter(rank: int) -> Adapter:
    return loading.module(list(ADAPTERS.values())[rank]).dispatch


def is_array(value: Any) -> bool:
    """Whether it is NumPy's array, or one that an adapter takes."""
    return isinstance(value, np.ndarray) or _adapter_rank(value.__class__) is not None


def adapter_for(arguments: Sequence[Any]) -> Adapter | None:
    """The adapter for the first-ranked foreign array among the arguments, if there is one."""
    best = None
    for argument in arguments:
        if type(argument) not in _PLAIN:
            for kind in set(map(type, argument)) if isinstance(argument, list | tuple) else (type(argument),):
                rank = _adapter_rank(kind)
                if rank is not None and (best is None or rank < best):
                    best = rank
    return None if best is None else _adapter(best)
