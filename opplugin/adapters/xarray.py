"""`DataArray`s broadcast by name, take dimension names, and keep their labels."""

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np
import xarray as xr

from opplugin.meta import checks, intake
from opplugin.router.operator import Operator

Arguments = dict[str, Any]
Run = Callable[[Arguments], Any]
"""Calls the operator on plain arguments, by parameter name."""


def _axis(array: Any, dim: Any) -> int:
    if isinstance(dim, int | np.integer) and dim not in array.dims:
        return checks.wrap_dim(int(dim), array.ndim)
    if dim not in array.dims:
        raise ValueError(f"the array has no dimension {dim!r}; its dimensions are {array.dims}")
    return array.get_axis_num(dim)


def _values(argument: Any) -> Any:
    if not isinstance(argument, xr.DataArray):
        return argument
    if argument.chunks is not None:
        raise TypeError("got a DataArray of Dask chunks, which would all be loaded; call .compute() first")
    return argument.values


def _aligned(arguments: Arguments) -> tuple[Arguments, list[Any]]:
    """Plain arguments whose axes line up by name, and the labelled ones among them."""
    names = [name for name, argument in arguments.items() if isinstance(argument, xr.DataArray)]
    labelled = xr.align(*(arguments[name] for name in names), join="exact", copy=False)
    dims = list(dict.fromkeys(dim for array in labelled for dim in array.dims))
    lined_up = {
        name: _values(
            array.expand_dims([dim for dim in dims if dim not in array.dims]).transpose(*dims)
            if array.ndim
            else array
        )
        for name, array in zip(names, labelled, strict=True)
    }
    return {**arguments, **lined_up}, list(labelled)


def _pointwise(run: Run, arguments: Arguments) -> Any:
    plain, labelled = _aligned(arguments)
    result = run(plain)
    return xr.apply_ufunc(lambda *_: result, *labelled)


def _loss(run: Run, arguments: Arguments) -> Any:
    if str(arguments["reduction"]).lower() == "none":
        return _pointwise(run, arguments)
    return xr.DataArray(run(_aligned(arguments)[0]))


def _along(array: Any, data: Any, dims: list[Hashable], changed: set[Hashable]) -> Any:
    """Label a result with the coordinates that do not lie along a changed dimension."""
    coords = {name: coord for name, coord in array.coords.items() if not changed & set(coord.dims)}
    return xr.DataArray(data, coords, dims, array.name)


def _reduction(run: Run, arguments: Arguments) -> Any:
    array, dim = arguments["input"], arguments.get("dim")
    plain = {**arguments, "input": _values(array)}
    reduced = set(array.dims)
    if dim is not None:
        several = isinstance(dim, tuple | list) and dim not in array.dims
        axes = tuple(_axis(array, one) for one in (dim if several else [dim]))
        plain["dim"] = axes if several else axes[0]
        reduced = {array.dims[axis] for axis in axes if array.ndim} or reduced
    results = run(plain)
    if plain.get("dim") == () and getattr(results, "shape", None) == array.shape:
        reduced = set()  # `any` and `all` take an empty tuple literally
    dims = [name for name in array.dims if arguments.get("keepdim") or name not in reduced]
    if type(results) is tuple:
        return tuple(_along(array, result, dims, reduced) for result in results)
    return _along(array, results, dims, reduced)


def _scan(run: Run, arguments: Arguments) -> Any:
    array = arguments["input"]
    totals = run({**arguments, "input": _values(array), "dim": _axis(array, arguments["dim"])})
    return _along(array, totals, list(array.dims), set())


def _index_select(run: Run, arguments: Arguments) -> Any:
    array, index = arguments["input"], _values(arguments["index"])
    if not isinstance(array, xr.DataArray):
        return run({**arguments, "index": index})
    axis = _axis(array, arguments["dim"])
    picked = run({"input": _values(array), "dim": axis, "index": index})
    selection = {array.dims[axis]: np.asarray(index, np.int64).reshape(-1)} if array.ndim else {}
    coords = array.coords.to_dataset().isel(selection, missing_dims="ignore").coords
    return xr.DataArray(picked, coords, array.dims, array.name)


_BY_FAMILY = {
    **dict.fromkeys(("unary", "binary", "ternary", "activation"), _pointwise),
    "reduction": _reduction,
    "scan": _scan,
    "loss": _loss,
}
_BY_OVERLOAD = {"custom_pointwise": _pointwise, "masked_fill": _pointwise, "index_select": _index_select}


def dispatch(operator: Operator, arguments: tuple[Any, ...]) -> Any:
    schema, out = operator.schema, arguments[0]
    named = dict(zip((parameter.name for parameter in schema.parameters), arguments[1:], strict=True))
    if not any(isinstance(argument, xr.DataArray) for argument in arguments[1:]) and out is not None:
        operator.call(_target(out, None), *arguments[1:])
        return out
    labeller = _BY_OVERLOAD.get(schema.overload) or _BY_FAMILY.get(schema.family)
    if labeller is None:
        raise TypeError("it does not take a DataArray, whose labels would be lost; pass its .values")
    if out is None:
        return labeller(lambda plain: operator.call(None, *plain.values()), named)
    calls: list[list[Any]] = []

    def rehearse(plain: Arguments) -> Any:
        """Results without data, whose labels say how to line `out` up."""
        calls.append(intake.plain_arguments(schema, list(plain.values())))
        blanks = [
            np.broadcast_to(False, result.shape) for result in schema.describe(None, calls[0]).call.results
        ]
        return tuple(blanks) if len(blanks) > 1 else blanks[0]

    target = _target(out, labeller(rehearse, named))
    operator.call(target, *calls[0])
    return out


def _target(out: Any, like: Any) -> Any:
    if isinstance(out, tuple | list):
        return tuple(_target(item, like and like[index]) for index, item in enumerate(out))
    if isinstance(out, xr.DataArray) and isinstance(like, xr.DataArray) and set(out.dims) == set(like.dims):
        xr.align(out, like, join="exact", copy=False)
        out = out.transpose(*like.dims)
    return _values(out)
