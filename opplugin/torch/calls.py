"""One ATen overload's calls: on our operator if that gives PyTorch's answer, and on PyTorch's if not."""

import threading
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import torch

from opplugin import settings
from opplugin.adapters.torch import memory_of
from opplugin.errors import AclnnError, StrictError
from opplugin.meta import intake
from opplugin.meta.schema import Described
from opplugin.meta.tensor import Shape
from opplugin.router.call_sites import call_site
from opplugin.router.profiler import Event, Recorder
from opplugin.router.route import TORCH, Route
from opplugin.torch import layouts, rulings, table
from opplugin.torch.table import Declined

CPU = torch.device("cpu")
_MAX_VERDICTS = 1024
_MAX_COPIED_PER_RESULT = 32

Arguments = Sequence[Any]
Keywords = dict[str, Any]
Runner = Callable[[Arguments, Keywords], Any]


def tensors_in(args: Arguments, kwargs: Keywords | None = None) -> Iterator[Any]:
    for argument in (*args, *kwargs.values()) if kwargs else args:
        if isinstance(argument, torch.Tensor):
            yield argument
        elif isinstance(argument, list | tuple):
            yield from tensors_in(argument)


def is_on_cpu(args: Arguments, kwargs: Keywords) -> bool:
    return (kwargs.get("device") or CPU).type == "cpu" and all(
        each.is_cpu for each in tensors_in(args, kwargs)
    )


def dtype_names(tensors: Sequence[Any]) -> tuple[str, ...]:
    return tuple([str(tensor.dtype).removeprefix("torch.") for tensor in tensors])


def left_to_torch(op: Any, reason: str, args: Arguments, kwargs: Keywords) -> Any:
    """Run PyTorch's kernel, and tell any open profile."""
    scope = settings.scope()
    if not isinstance(scope.observer, Recorder) or not is_on_cpu(args, kwargs):
        return op._op(*args, **kwargs)
    tensors, route = list(tensors_in(args)), Route(TORCH, str(op), reason, soc=scope.settings.soc)
    shapes, names = (
        tuple([() if each.is_nested else tuple(each.shape) for each in tensors]),
        dtype_names(tensors),
    )
    site, thread, failure, start = call_site(), threading.get_native_id(), None, time.perf_counter()
    try:
        return op._op(*args, **kwargs)
    except BaseException as error:
        failure = type(error).__name__
        raise
    finally:
        seconds = time.perf_counter() - start
        scope.observer.record(
            Event(table.name_of(op), route, seconds, shapes, names, site, start, thread, failure)
        )


class _Verdict(NamedTuple):
    """What holds for all calls that share a plan."""

    results: tuple[tuple[Shape, Shape, Any], ...]
    """The shape, strides and dtype of each. Empty if the shape depends on the data."""
    assumes_float32: bool


class Translation:
    """An overload that has one of our operators."""

    def __init__(self, op: Any, binding: table.Binding) -> None:
        self.op = op
        self.operator, self._bind = binding
        self._in_place = self.operator.schema.in_place
        self._outs = [argument.name for argument in op._schema.arguments if argument.is_out]
        self._layout = layouts.rule_for(op)
        self._arranged = table.ARRANGED.get(table.name_of(op))
        self._verdicts: dict[bytes | None, _Verdict | str] = {}

    def describe(self, args: Arguments, kwargs: Keywords) -> Described:
        """The call as the router would see it. Raises `Declined`."""
        return self._described(self._bind(*args, **kwargs))

    def _described(self, arguments: Arguments) -> Described:
        schema = self.operator.schema
        try:
            plain = intake.plain_arguments(schema, arguments)
            described = schema.describe(plain[0] if self._in_place else None, plain)
        except Exception as error:  # PyTorch raises its own, or takes more than we do
            raise Declined(f"opplugin does not take it: {error}") from None
        if len(described.call.results) != len(self.op._schema.returns) and not self._arranged:
            raise Declined("opplugin's operator has other results")
        return described

    def _judge(self, arguments: Arguments, tensors: Sequence[Any]) -> _Verdict | str:
        schema, described = self.operator.schema, self._described(arguments)
        named = {parameter.name: each for parameter, each in zip(schema.parameters, arguments, strict=True)}
        verdict: _Verdict | str | None = rulings.difference(schema, described, named)
        if verdict is None and _is_mostly_copying(arguments, described):
            verdict = "a large argument is not aligned, and would be copied on each call"
        if verdict is None:
            made = () if self._in_place or described.call.counts else described.call.results
            results = [
                (each.shape, self._layout(each.shape, tensors), getattr(torch, each.dtype.name))
                for each in made
            ]
            verdict = _Verdict(tuple(results), rulings.assumes_float32(described))
        if (key := self.operator.known_key(arguments)) is not None and not described.depends_on_values():
            if len(self._verdicts) >= _MAX_VERDICTS:
                self._verdicts.clear()
            self._verdicts[key] = verdict
        return verdict

    def run(self, args: Arguments, kwargs: Keywords) -> Any:
        operator = self.operator
        try:
            arguments = self._bind(*args, **kwargs)
            verdict = self._verdicts.get(operator.known_key(arguments))
            if verdict is None:
                verdict = self._judge(arguments, list(tensors_in(args)))
            if isinstance(verdict, str):
                raise Declined(verdict)
            results, assumes_float32 = verdict
            if assumes_float32 and not rulings.default_is_float32():
                raise Declined("the default dtype is not float32")
            if self._in_place:
                _check_apart(arguments[0], arguments[1:])
                operator.call(arguments[0], *arguments)
                return args[0]
            if self._outs:
                return self._run_into([kwargs[name] for name in self._outs], results, arguments)
            # Torch allocates, as memory that it borrowed could never be resized.
            if len(results) == 1:
                shape, strides, dtype = results[0]
                result = torch.empty_strided(shape, strides, dtype=dtype, device=CPU)
                operator.call(memory_of(result), *arguments)
                return result
            if not results:
                return self._copied(operator.call(None, *arguments))
            made = [torch.empty_strided(*layout[:2], dtype=layout[2], device=CPU) for layout in results]
            operator.call(tuple(map(memory_of, made)), *arguments)
            return self._arranged(made, args) if self._arranged else tuple(made)
        except (AclnnError, StrictError):
            raise
        # Values are checked before anything is written, so PyTorch can still raise its own error.
        except (Declined, IndexError, ValueError, RuntimeError) as error:
            reason = str(error)
        return left_to_torch(self.op, reason, args, kwargs)

    def _run_into(self, outs: list[Any], results: Sequence[Any], arguments: Arguments) -> Any:
        if self._arranged or [(out.shape, out.dtype) for out in outs] != [
            (shape, dtype) for shape, _, dtype in results
        ]:
            raise Declined("out would be resized or cast to")
        targets = tuple(map(table.array_of, outs))
        for target in targets:
            _check_apart(target, arguments)
        self.operator.call(targets if len(outs) > 1 else targets[0], *arguments)
        return tuple(outs) if len(outs) > 1 else outs[0]

    def _copied(self, array: Any) -> Any:
        dtype = getattr(torch, array.dtype.name)
        result = torch.empty_strided(array.shape, self._layout(array.shape, ()), dtype=dtype, device=CPU)
        np.copyto(memory_of(result), array)
        return result


def _is_mostly_copying(arguments: Arguments, described: Described) -> bool:
    """Weights that are mapped from a safetensors file can lie at any address."""
    copied = sum(each.size for each in arguments if type(each) is np.ndarray and not each.flags.aligned)
    return copied > _MAX_COPIED_PER_RESULT * max(described.call.results[0].size, 1024)


def _check_apart(target: Any, arguments: Arguments) -> None:
    """We would read every input first, where PyTorch raises or reads what it has written."""
    for argument in arguments:
        if type(argument) is list:
            _check_apart(target, argument)
        elif type(argument) is np.ndarray and np.may_share_memory(target, argument):
            raise Declined("an input overlaps the output")


def runner_for(op: Any) -> Runner:
    """For an overload that computes something, and is not to be decomposed."""
    if (binding := table.binding_for(op)) is not None:
        return Translation(op, binding).run
    reason = (
        "random numbers stay with PyTorch"
        if torch.Tag.nondeterministic_seeded in op.tags
        else "opplugin lacks it"
    )
    return lambda args, kwargs: left_to_torch(op, reason, args, kwargs)
