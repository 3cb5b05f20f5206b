"""The legacy versions of the operators, by overload name, and how a described call reaches one."""

from collections.abc import Callable
from typing import Any

import numpy as np

from opplugin import errors
from opplugin.legacy.commands import Array, command
from opplugin.legacy.op_command import OpCommand
from opplugin.meta.out import check_out_shape
from opplugin.meta.schema import Described
from opplugin.meta.tensor import Tensor
from opplugin.registry import Registry

Version = Callable[..., None]
"""`version(*results, *arguments)`: an operator's `Call`, with real arrays of the dtypes that it names.

In place of a `Counted` result comes an `Allocate`.
"""
Allocate = Callable[[int], Array]
"""From a result's length to the array to write it to."""

VERSIONS: Registry[Version] = Registry("opplugin.legacy")


def legacy(*overloads: str) -> Callable[[Version], Version]:
    def register(version: Version) -> Version:
        VERSIONS.update(dict.fromkeys(overloads, version))
        return version

    return register


def run_command(name: str, outputs: Array | tuple[Array, ...], *inputs: Any, **attributes: Any) -> None:
    builder = OpCommand().name(name)
    for value in inputs:
        builder.input(value)
    for output in outputs if isinstance(outputs, tuple) else (outputs,):
        builder.output(output)
    for key, value in attributes.items():
        builder.attr(key, value)
    builder.run()


def uses_command(overload: str, name: str, *attributes: str, **fixed: Any) -> None:
    """Declare a version that is one command: its last arguments are these attributes, the rest inputs."""

    @legacy(overload)
    def version(out: Array, *arguments: Any) -> None:
        split = len(arguments) - len(attributes)
        run_command(
            name, out, *arguments[:split], **dict(zip(attributes, arguments[split:], strict=True)), **fixed
        )


def command_ufunc(overload: str, name: str, ufunc: Any, moves_data: bool = False) -> None:
    """Declare a command that is one ufunc, and the version that runs it."""

    def unary(x: Array, *, out: Array) -> Any:
        return _into(out, ufunc, x)

    def binary(x: Array, y: Array, *, out: Array) -> Any:
        return _into(out, ufunc, x, y)

    command(name, moves_data=moves_data, elementwise=True)(unary if ufunc.nin == 1 else binary)
    uses_command(overload, name)


def _into(out: Array, ufunc: Any, *inputs: Array) -> Any:
    """A ufunc would broadcast or cast to a wrong `out`; left a new array, `OpCommand` refuses it."""
    dtype = ufunc.resolve_dtypes((*[array.dtype for array in inputs], None))[-1]
    return ufunc(*inputs, out=out if (out.shape, out.dtype) == (np.broadcast(*inputs).shape, dtype) else None)


def run(version: Version, described: Described) -> list[Array]:
    """Return the results: new arrays, or the call's `out`, which must overlap no argument but as allowed."""
    call, values = described.call, described.values
    if call.warning is not None:
        errors.warn(call.warning)
    if call.counts:
        return _run_counting(version, described)
    results = [
        values[result.slot]
        if described.has_out and result.stored is result.dtype
        else _allocate(result, described)
        for result in call.results
    ]
    with np.errstate(all="ignore"):
        version(*results, *[_real(argument, values) for argument in call.arguments])
        for tensor, result in zip(call.results if described.has_out else (), results, strict=False):
            if result is not values[tensor.slot]:
                np.copyto(values[tensor.slot], result, casting="unsafe")
    return results


def _run_counting(version: Version, described: Described) -> list[Array]:
    (result,), values, results = described.call.results, described.values, []

    def allocate(length: int) -> Array:
        shape = length, *result.shape[1:]
        results.append(values[result.slot] if described.has_out else np.empty(shape, result.dtype.numpy))
        check_out_shape(results[0].shape, shape)
        return results[0]

    with np.errstate(all="ignore"):
        version(allocate, *_real(described.call.arguments, values))
    return results


def _allocate(result: Tensor, described: Described) -> Array:
    if described.has_out:
        return np.empty_like(described.values[result.slot], result.dtype.numpy)
    return np.ndarray(result.shape, result.dtype.numpy, strides=result.strides)


def _real(argument: Any, values: list[Any]) -> Any:
    if type(argument) is tuple:
        return tuple([_real(item, values) for item in argument])
    if type(argument) is not Tensor:
        return argument
    array = np.asarray(values[argument.slot], argument.stored.numpy)
    if argument.stored.is_complex and 0 < argument.dtype.category < 3:
        array = array.real
    return array.astype(argument.dtype.numpy, copy=False)
