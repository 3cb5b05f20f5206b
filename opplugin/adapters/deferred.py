"""Pointwise work that waits for its consumer, so that a fused function stays fused under an adapter."""

import functools
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from opplugin import loading
from opplugin.meta.graph import Graph, Operation, as_tuple
from opplugin.meta.schema import Kind
from opplugin.router.operator import Operator


@dataclass(eq=False)
class Deferred:
    operator: Operator
    arguments: Sequence[Any]
    like: Any = None
    """An array without data, in the result's image."""


def as_graph(values: Sequence[Any]) -> tuple[Graph, list[Any]]:
    """The graph that gives these values, and its inputs: whatever is not deferred, in order of first use."""
    inputs: list[Any] = []
    operations: list[Operation] = []
    numbers: dict[int, int] = {}
    waiting = list(reversed(values))
    while waiting:  # not by recursion, as a loop in a fused function makes a long chain
        value = waiting.pop()
        if id(value) in numbers:
            continue
        if not isinstance(value, Deferred):
            inputs.append(value)
            numbers[id(value)] = -len(inputs)
            continue
        kinds = [parameter.kind for parameter in value.operator.schema.parameters]
        pairs = list(zip(kinds, value.arguments, strict=True))
        operands = [each for kind, each in pairs if kind is not Kind.ATTRIBUTE and each is not None]
        if unknown := [each for each in operands if id(each) not in numbers]:
            waiting += value, *reversed(unknown)
            continue
        recorded = [
            (each, repr(each)) if kind is Kind.ATTRIBUTE else None if each is None else numbers[id(each)]
            for kind, each in pairs
        ]
        number = numbers[id(value)] = len(operations)
        operations.append(Operation(value.operator, tuple(recorded), range(number, number + 1)))
    return Graph(len(inputs), tuple(operations), tuple(numbers[id(value)] for value in values)), inputs


def run_fused(graph: Graph, inputs: Sequence[Any], then: Callable[..., Any] | None = None) -> Any:
    """A graph's results, or what `then` makes of them with operators, as one plan."""
    if then is None and len(graph.operations) <= 1:
        return graph.run_one_by_one(inputs)

    def whole(*traced: Any) -> Any:
        results = graph.run_one_by_one(traced)
        return results if then is None else then(*as_tuple(results))

    return _fused_apply()(whole, *inputs)


def fused(function: Callable[..., Any], *arguments: Any) -> Any:
    return function(*arguments)


@functools.cache
def _fused_apply() -> Callable[..., Any]:
    """One fused function for every graph, so that they share its cache of plans."""
    return loading.module("opplugin.fusion.function").fuse(fused)


def replay(
    operator: Operator,
    inputs: Sequence[Any],
    apply: Callable[[Operator, list[Any]], Any],
    force: Callable[[Any], Any],
) -> Any:
    """Run a fused function's operator step by step. `apply` may defer its result, until `force` gets it."""
    graph: Graph = operator.schema.infer.__self__  # type: ignore[attr-defined]
    values = {~index: value for index, value in enumerate(inputs)}
    for operation in graph.operations:
        results = apply(operation.operator, operation.filled(values.__getitem__))
        values.update(enumerate(as_tuple(results), operation.results.start))
    outputs = tuple([force(values[number]) for number in graph.outputs])
    return outputs if len(outputs) > 1 else outputs[0]
