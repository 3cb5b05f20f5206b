"""The decorator, and the caches that spare a call its tracing and its planning."""

import functools
from collections.abc import Callable, Hashable, Sequence
from typing import Any, NamedTuple, ParamSpec, TypeVar

import numpy as np

from opplugin.fusion.purity import CONSTANT_TYPES, Proof
from opplugin.fusion.tracing import Trace, Traced, mapped
from opplugin.meta.graph import API, FAMILY, Graph, as_tuple
from opplugin.meta.intake import MISSING
from opplugin.meta.schema import Described, Kind, Parameter, Schema
from opplugin.router import foreign
from opplugin.router.operator import Operator

Parameters = ParamSpec("Parameters")
Result = TypeVar("Result")

_MAX_REPLAYS, _MAX_GRAPHS = 256, 64


class _GraphSchema(Schema):
    def _register(self) -> None:
        """Graphs come and go, so no table lists them."""


class _GraphOperator(Operator):
    """A graph as one operator, whose arguments are the graph's arrays and numbers."""

    __slots__ = ("_graph",)

    def __init__(self, name: str, graph: Graph) -> None:
        parameters = tuple(Parameter(f"input {i}", Kind.OPERAND, False, MISSING) for i in range(graph.inputs))
        super().__init__(_GraphSchema(name, FAMILY, FAMILY, parameters, graph.infer, API))
        self._graph = graph

    def _run_legacy(self, described: Described, out: Any, arguments: Sequence[Any]) -> Any:
        return self._graph.run_one_by_one(arguments)


class _Replay(NamedTuple):
    """What tracing found, for any later call with the same key."""

    operator: Operator
    captured: tuple[Any, ...]
    """The graph's inputs that follow the call's arrays."""
    arrange: Callable[[Any], Any] | None
    """From the graph's results to the function's, unless they are the same."""


def _key_of(value: Any, arrays: list[Any]) -> tuple[Any, ...]:
    """All that tracing can learn from an argument. Its arrays are added to `arrays`."""
    kind = type(value)
    if kind in CONSTANT_TYPES or isinstance(value, np.number | np.bool_ | np.dtype):
        return kind, value if value and kind is not complex else repr(value)  # 0.0 == -0.0
    if kind is tuple or kind is list:
        return kind, *[_key_of(item, arrays) for item in value]
    if kind is Traced or not foreign.is_array(value):
        raise _UnkeyedError
    arrays.append(value)
    return kind, value.shape, value.dtype


class _UnkeyedError(Exception):
    """An argument could change without its key changing."""


class _Memory(NamedTuple):
    holds: Callable[[], bool]
    """Whether all that the function reads is as it was."""
    replays: dict[Hashable, _Replay] | None
    """None if the function must be traced on every call."""
    by_layout: bool
    """Whether the function asks for shapes or dtypes, which must then be in the keys."""


class _Fused:
    def __init__(self, function: Callable[..., Any]) -> None:
        self.function, self.name = function, getattr(function, "__name__", "fused")
        self.operator_for = functools.lru_cache(_MAX_GRAPHS)(functools.partial(_GraphOperator, self.name))
        self.memory = _Memory(lambda: False, None, False)

    def start_again(self) -> _Memory:
        proof = Proof(self.function)
        self.memory = _Memory(proof.holds, {} if proof.is_pure else None, False)
        return self.memory

    def trace(self, args: Any, kwargs: Any, memory: _Memory | None = None, key: Hashable = None) -> Any:
        trace, enclosing = Trace(self.operator_for), []

        def stand_in(value: Any) -> Any:
            if type(value) is Traced:
                enclosing.append(value)
            return Traced(trace, trace.input(value)) if foreign.is_array(value) else value

        traced_args, traced_kwargs = mapped(stand_in, (args, kwargs))
        if enclosing:  # called by another fused function, whose graph it joins
            return self.function(*args, **kwargs)
        given = len(trace.inputs)
        try:
            returned = self.function(*traced_args, **traced_kwargs)
        finally:
            trace.close()
        leaves: list[Any] = []
        mapped(leaves.append, returned)
        numbers = [leaf.number for leaf in leaves if trace.owns(leaf)]
        operator, values = trace.computed(numbers)
        are_new = len({number for number in numbers if number >= 0}) == len(leaves)
        if memory and operator is not None and are_new and not trace.read_values:
            replay = _Replay(operator, tuple(trace.inputs[given:]), _arranger(returned))
            self._remember(memory, key, replay, trace.read_layouts)
        return trace.with_values(returned, values)

    def _remember(self, memory: _Memory, key: Hashable, replay: _Replay, read_layouts: bool) -> None:
        assert memory.replays is not None
        if read_layouts and not memory.by_layout:
            self.memory = _Memory(memory.holds, {}, True)
        elif memory.holds():  # another thread may have changed a global while it was traced
            if len(memory.replays) >= _MAX_REPLAYS:
                memory.replays.clear()
            memory.replays[key] = replay


def _arranger(returned: Any) -> Callable[[Any], Any] | None:
    outline = mapped(lambda _: None, returned)
    if outline is None or (type(outline) is tuple and len(outline) == outline.count(None) > 1):
        return None

    def arrange(results: Any) -> Any:
        remaining = iter(as_tuple(results))
        return mapped(lambda _: next(remaining), outline)

    return arrange


def fuse(function: Callable[Parameters, Result]) -> Callable[Parameters, Result]:
    """Run a function of arrays and numbers as one plan, merging its operators into as few kernels as can be.

    Write it with opplugin's operators and Python's, which inside it mean opplugin's.
    """
    if not callable(function):
        raise TypeError(f"fuse() takes a function, not {type(function).__name__}")
    state, ndarray = _Fused(function), np.ndarray

    def fused(*args: Any, **kwargs: Any) -> Any:
        holds, replays, by_layout = memory = state.memory
        if not holds():
            _, replays, by_layout = memory = state.start_again()
        if replays is None:
            return state.trace(args, kwargs)
        arrays: list[Any] = []
        parts: list[Hashable] = [*kwargs]
        for argument in (*args, *kwargs.values()) if kwargs else args:
            if (kind := type(argument)) is ndarray:
                arrays.append(argument)
                parts.append((argument.shape, argument.dtype) if by_layout else None)
            elif kind is float and argument:
                parts.append(argument)
            else:
                try:
                    parts.append(_key_of(argument, arrays))
                except _UnkeyedError:
                    break
        else:
            if (replay := replays.get(key := tuple(parts))) is None:
                return state.trace(args, kwargs, memory, key)
            operator, captured, arrange = replay
            results = operator.call(None, *arrays, *captured)
            return results if arrange is None else arrange(results)
        return state.trace(args, kwargs)

    functools.update_wrapper(fused, function)
    vars(fused)["made_from"] = fused.__code__, (function,)
    return fused
