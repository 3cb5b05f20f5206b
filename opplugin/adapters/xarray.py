"""`DataArray`s broadcast by name, take dimension names, and keep their labels."""

import functools
from collections.abc import Callable, Collection, Hashable, Sequence
from typing import Any

import numpy as np
import xarray as xr

from opplugin.adapters.deferred import Deferred, as_graph, replay, run_fused
from opplugin.adapters.families import (
    NO_WRITING,
    Arguments,
    Pattern,
    blank,
    by_name,
    is_reduced,
    operand_names,
    pattern_of,
)
from opplugin.meta import checks, intake
from opplugin.meta.loss import class_dim
from opplugin.meta.schema import Schema
from opplugin.router.operator import Operator

Run = Callable[[Arguments], Any]
"""Calls the operator on arguments without labels."""
Labeller = Callable[[Run, Arguments], Any]


def _is_labelled(value: Any) -> bool:
    return isinstance(value, xr.DataArray)


def _data(argument: Any) -> Any:
    """What is inside, which may be a Dask array."""
    return argument.data if _is_labelled(argument) else argument


def _leading(arguments: Arguments) -> Any:
    """The first argument, whose dimensions the others are read by."""
    name, array = next(iter(arguments.items()))
    if not _is_labelled(array):
        raise TypeError(f"'{name}' must be a DataArray when another argument is, or labels would be lost")
    return array


def _axis(array: Any, dim: Any) -> int:
    if dim is intake.MISSING:
        raise TypeError("missing required argument 'dim'")
    if isinstance(dim, int | np.integer) and dim not in array.dims:
        return checks.wrap_dim(int(dim), array.ndim)
    if dim not in array.dims:
        raise ValueError(f"the array has no dimension {dim!r}; its dimensions are {array.dims}")
    return array.get_axis_num(dim)


def _axes(array: Any, dim: Any) -> Any:
    """None, one dimension or several, by number."""
    if isinstance(dim, tuple | list) and dim not in array.dims:
        return tuple(_axis(array, one) for one in dim)
    return None if dim is None else _axis(array, dim)


def _names(array: Any, axes: Any) -> list[Hashable]:
    return [array.dims[axis] for axis in (axes if type(axes) is tuple else (axes,)) if array.ndim]


def _coords(array: Any, without: Collection[Hashable] = ()) -> Any:
    """A dataset of the coordinates that do not lie along some dimensions."""
    return array.coords.to_dataset().drop_dims(without, errors="ignore")


def _labelled(results: Any, like: Any, dims: Sequence[Hashable], coords: Any) -> Any:
    if type(results) is tuple:
        return tuple(_labelled(result, like, dims, coords) for result in results)
    # Whether attributes survive depends on xarray's options and version.
    attrs = like.attrs and xr.apply_ufunc(lambda data: data, like, dask="allowed").attrs
    labelled = xr.DataArray(results, coords.coords, dims, attrs=attrs)
    labelled.name = like.name  # given None, the constructor would take a Dask array's key
    return labelled


def _broadcast(data: Any, arrays: Sequence[Any]) -> Any:
    """Label data as xarray labels a pointwise function of some arrays."""
    if len(arrays) == 1 and not (arrays[0].attrs or arrays[0].encoding):
        return arrays[0].copy(deep=False, data=data)
    return xr.apply_ufunc(lambda *_: data, *arrays, join="exact", dask="allowed")


def _lined_up(arguments: Arguments) -> tuple[Arguments, Any]:
    """Arguments whose axes line up by name, and a blank array with the labels of their broadcast."""
    arrays = [argument for argument in arguments.values() if _is_labelled(argument)]
    sizes = {dim: size for array in arrays for dim, size in array.sizes.items()}
    dims, plain = tuple(sizes), dict(arguments)
    for name, array in arguments.items():
        if _is_labelled(array):
            plain[name] = array.data
            if array.ndim and array.dims != dims:
                ordered = array.variable.transpose(*dims, missing_dims="ignore").data
                plain[name] = ordered[tuple(slice(None) if dim in array.dims else None for dim in dims)]
    return plain, _broadcast(blank(tuple(sizes.values())), arrays)


def _with_data(like: Any, data: Any) -> Any:
    if data.shape != like.shape:
        raise ValueError(
            f"an array without labels broadcasts the result to {list(data.shape)}, beyond {dict(like.sizes)}"
        )
    return like.copy(deep=False, data=data)


def _matched(array: Any, other: Any, dims: Sequence[Hashable], free: Collection[Hashable] = ()) -> Any:
    """The data of an operand that must have just these dimensions, and `array`'s labels but along `free`."""
    if not _is_labelled(other):
        return other
    if set(other.dims) != set(dims):
        raise ValueError(f"expected an operand with the dimensions {tuple(dims)}, but got {other.dims}")
    xr.align(array, other, join="exact", copy=False, exclude=free)
    return other.variable.transpose(*dims).data


def _pointwise(run: Run, arguments: Arguments) -> Any:
    plain, like = _lined_up(arguments)
    return _with_data(like, run(plain))


def _reduction(run: Run, arguments: Arguments) -> Any:
    plain, like = _lined_up(arguments)
    reduced, axes = list(like.dims), _axes(like, arguments.get("dim"))
    if axes is not None:
        plain["dim"], reduced = axes, _names(like, axes) or reduced
    results = run(plain)
    if axes == () and getattr(results, "shape", None) == like.shape:
        reduced = []  # `any` and `all` take an empty tuple literally
    dims = [dim for dim in like.dims if arguments.get("keepdim") or dim not in reduced]
    return _labelled(results, like, dims, _coords(like, reduced))


def _total(result: Any, like: Any) -> Any:
    return _labelled(result, like, (), _coords(like, like.dims))


def _loss(run: Run, arguments: Arguments) -> Any:
    plain, like = _lined_up(arguments)
    for name in "input", "target", "weight":  # broadcasting by name is no mistake to warn of or refuse
        if _is_labelled(arguments.get(name)) and plain[name].shape != like.shape:
            plain[name] = np.broadcast_to(plain[name], like.shape)
    result = run(plain)
    return _total(result, like) if is_reduced(arguments) else _with_data(like, result)


def _class_loss(run: Run, arguments: Arguments) -> Any:
    """The classes lie along the dimension that a labelled target lacks, or else where PyTorch has them."""
    array, target = _leading(arguments), arguments["target"]
    lacking = [dim for dim in array.dims if _is_labelled(target) and dim not in target.dims]
    position = class_dim(array.ndim)
    classes = lacking if len(lacking) == 1 else list(array.dims[position : position + 1])
    samples = [dim for dim in array.dims if dim not in classes]
    dims = [*samples[:position], *classes, *samples[position:]]
    result = run(
        {
            **arguments,
            "input": _matched(array, array, dims),
            "target": _matched(array, target, samples if lacking else dims),
            "weight": _matched(array, arguments["weight"], classes),
        }
    )
    if is_reduced(arguments):
        return _total(result, array)
    return _labelled(result, array, samples, _coords(array, classes))


def _unlabelled(arguments: Arguments) -> tuple[Any, Arguments]:
    """The first argument, and the arguments with its data in its place and dimensions by number."""
    array = _leading(arguments)
    plain = {**arguments, next(iter(arguments)): array.data}
    plain.update({name: _axes(array, plain[name]) for name in ("dim", "dims") if name in plain})
    return array, plain


def _in_place_of_input(run: Run, arguments: Arguments) -> Any:
    """Each result has the labels of the element in its place."""
    array, plain = _unlabelled(arguments)
    for name in "weight", "bias":
        if name in plain and _is_labelled(parameter := plain[name]):
            dims = array.dims[1:2] if "num_groups" in plain else array.dims[array.ndim - parameter.ndim :]
            plain[name] = _matched(array, parameter, dims)
    return _labelled(run(plain), array, array.dims, _coords(array))


def _ordering(run: Run, arguments: Arguments) -> Any:
    array, plain = _unlabelled(arguments)
    return _labelled(run(plain), array, array.dims, _coords(array, _names(array, plain["dim"] or 0)))


def _flip(run: Run, arguments: Arguments) -> Any:
    array, plain = _unlabelled(arguments)
    flipped, backwards = run(plain), dict.fromkeys(_names(array, plain["dims"]), slice(None, None, -1))
    return _labelled(flipped, array, array.dims, _coords(array).isel(backwards, missing_dims="ignore"))


def _index_select(run: Run, arguments: Arguments) -> Any:
    index = _data(arguments["index"])
    if not _is_labelled(arguments["input"]):
        return run({**arguments, "index": index})
    array, plain = _unlabelled(arguments)
    picked, along = run({**plain, "index": index}), _names(array, plain["dim"])
    if hasattr(index, "__dask_graph__"):  # its values are not known yet
        return _labelled(picked, array, array.dims, _coords(array, along))
    selection = dict.fromkeys(along, intake.plain_array(index).astype(np.int64).reshape(-1))
    return _labelled(picked, array, array.dims, _coords(array).isel(selection, missing_dims="ignore"))


def _indexed(arguments: Arguments) -> tuple[Any, Arguments]:
    """Likewise `_unlabelled`. Operands of the input's rank line up with it, except along `dim`."""
    array, plain = _unlabelled(arguments)
    along = _names(array, plain["dim"] or 0)
    for name, other in plain.items():
        if _is_labelled(other):
            is_vector = other.ndim < array.ndim or array.ndim == 1
            plain[name] = other.data if is_vector else _matched(array, other, array.dims, along)
    return array, plain


def _gather(run: Run, arguments: Arguments) -> Any:
    array, plain = _indexed(arguments)
    picked, index = run(plain), arguments["index"]
    if _is_labelled(index) and index.ndim == array.ndim == 1:
        return _labelled(picked, array, index.dims, _coords(index))
    first = {dim: slice(size) for dim, size in zip(array.dims, picked.shape, strict=False)}
    coords = _coords(array, _names(array, plain["dim"])).isel(first, missing_dims="ignore")
    coords = coords.assign_coords(index.coords) if _is_labelled(index) else coords
    return _labelled(picked, array, array.dims, coords)


def _scatter(run: Run, arguments: Arguments) -> Any:
    array, plain = _indexed(arguments)
    return _labelled(run(plain), array, array.dims, _coords(array))


def _embedding(run: Run, arguments: Arguments) -> Any:
    index, table = _leading(arguments), arguments["weight"]
    rows = run({name: _data(argument) for name, argument in arguments.items()})
    if not _is_labelled(table):
        return _labelled(rows, index, (*index.dims, f"dim_{index.ndim}"), _coords(index))
    coords = _coords(index).assign_coords(_coords(table, table.dims[:1]).coords)
    return _labelled(rows, table, (*index.dims, table.dims[1]), coords)


def _joined(run: Run, arguments: Arguments, is_new: bool) -> Any:
    """As `xr.concat` does, `stack` puts its new dimension first."""
    arrays, dim = arguments["tensors"], arguments["dim"]
    if not isinstance(arrays, list | tuple) or not all(map(_is_labelled, arrays)):
        raise TypeError("takes a list of DataArrays only, or of none, as labels would be lost")
    first = arrays[0]
    if is_new and (not isinstance(dim, str) or dim in first.dims):
        raise TypeError(f"dim must be a name for the new dimension of the DataArrays, not {dim!r}")
    axis = 0 if is_new else _axis(first, dim)
    along = [dim] if is_new else _names(first, axis)
    joined = run({"tensors": [_matched(first, array, first.dims, along) for array in arrays], "dim": axis})
    labels = xr.concat(map(_coords, arrays), along[0], coords="different", compat="equals", join="exact")
    return _labelled(joined, first, (*along * is_new, *first.dims), labels)


_BY_PATTERN: dict[Pattern | None, Labeller] = {
    Pattern.POINTWISE: _pointwise,
    Pattern.REDUCTION: _reduction,
    Pattern.LOSS: _loss,
    Pattern.CLASS_LOSS: _class_loss,
    Pattern.ROWS: _in_place_of_input,
    Pattern.ORDERING: _ordering,
    Pattern.INDEX_SELECT: _index_select,
}
_BY_OVERLOAD: dict[str, Labeller] = {
    **dict.fromkeys(("roll", "tril", "triu"), _in_place_of_input),
    **dict.fromkeys(("scatter", "scatter_add", "index_add"), _scatter),
    "flip": _flip,
    "gather": _gather,
    "embedding": _embedding,
    "cat": functools.partial(_joined, is_new=False),
    "stack": functools.partial(_joined, is_new=True),
}


def _labeller(schema: Schema) -> Labeller:
    if (labeller := _BY_OVERLOAD.get(schema.overload) or _BY_PATTERN.get(pattern_of(schema))) is None:
        raise TypeError("it does not take a DataArray, whose labels would be lost; pass its .values")
    return labeller


def _forced(value: Any) -> Any:
    if not isinstance(value, Deferred):
        return value
    graph, inputs = as_graph([value])
    return _pointwise(lambda plain: run_fused(graph, list(plain.values())), _numbered(inputs))


def _numbered(inputs: Sequence[Any]) -> Arguments:
    return {str(number): value for number, value in enumerate(inputs)}


def _step(operator: Operator, arguments: list[Any]) -> Any:
    """One operator of a fused function. Pointwise ones wait to be run with the next."""
    pattern, named = pattern_of(operator.schema), by_name(operator.schema, arguments)
    operands = [named[name] for name in operand_names(operator.schema)]
    by_label = [isinstance(operand, Deferred | xr.DataArray) for operand in operands]
    by_position = any(
        getattr(operand, "shape", ()) for operand, skip in zip(operands, by_label, strict=True) if not skip
    )
    if pattern is Pattern.POINTWISE and any(by_label) and not by_position:
        return Deferred(operator, arguments)
    if pattern is Pattern.REDUCTION and [type(operand) for operand in operands] == [Deferred]:
        graph, inputs = as_graph(operands)
        attributes = dict(list(named.items())[1:])

        def run(plain: Arguments) -> Any:
            rest = [plain.pop(name) for name in attributes]
            return run_fused(graph, list(plain.values()), lambda terms: operator.call(None, terms, *rest))

        return _reduction(run, {**_numbered(inputs), **attributes})
    forced = [tuple(map(_forced, each)) if type(each) is tuple else _forced(each) for each in arguments]
    return operator.call(None, *forced)


def dispatch(operator: Operator, arguments: tuple[Any, ...]) -> Any:
    schema, out, given = operator.schema, arguments[0], arguments[1:]
    if pattern_of(schema) is Pattern.FUSED:
        return replay(operator, given, _step, _forced)
    named = by_name(schema, given)
    items = [item for each in given for item in (each if isinstance(each, list | tuple) else (each,))]
    if out is not None and not any(map(_is_labelled, items)):
        operator.call(_target(out, None), *given)
        return out
    if "tensors" not in named and sum(map(_is_labelled, items)) > sum(map(_is_labelled, given)):
        raise TypeError("got a list of DataArrays, whose labels would be lost; pass their .values")
    if out is None:
        return _labeller(schema)(lambda plain: operator.call(None, *plain.values()), named)
    calls: list[Arguments] = []

    def rehearse(plain: Arguments) -> Any:
        """Results without data, whose labels say how to line `out` up."""
        calls.append(plain)
        described = schema.describe(None, intake.plain_arguments(schema, list(plain.values())))
        blanks = [blank(result.shape) for result in described.call.results]
        return tuple(blanks) if len(blanks) > 1 else blanks[0]

    if any(_is_labelled(item) and item.chunks is not None for item in items):
        raise TypeError(NO_WRITING)
    target = _target(out, _labeller(schema)(rehearse, named))
    operator.call(target, *calls[0].values())
    return out


def _target(out: Any, like: Any) -> Any:
    if isinstance(out, tuple | list):
        likes = like if type(like) is tuple and len(like) == len(out) else [None] * len(out)
        return tuple(map(_target, out, likes))
    if _is_labelled(out) and out.chunks is None:
        out.load()  # or a file's array would be read into a copy, and the copy written to
    return _matched(like, out, like.dims) if _is_labelled(like) else _data(out)
