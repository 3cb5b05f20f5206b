"""One small valid call for each API of each operator, in any dtype."""

import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from opplugin import dtypes
from opplugin.bench.cases import cases_of
from opplugin.bench.inputs import CONTIGUOUS, TINY, Inputs
from opplugin.dtypes import FLOAT32, INT32, DType
from opplugin.meta.intake import MISSING
from opplugin.meta.schema import Described, Kind, Parameter, Schema
from opplugin.ops.declare import OVERLOADS, PUBLIC
from opplugin.router.explain import first_call
from opplugin.router.operator import Operator

INVALID_CALL = TypeError, ValueError, IndexError, RuntimeError, OverflowError
"""What a meta function raises."""

# Attributes that select another API, with a value that does.
_OTHER_VALUES: dict[str, Any] = {"dim": 0, "decimals": 1, "rounding_mode": "floor", "approximate": "tanh"}


class Example(NamedTuple):
    operator: Operator
    api: str
    arguments: tuple[Any, ...]
    dtype: DType
    """That of the data among the arguments, as opposed to masks and indices."""

    def call(self, dtype: DType) -> tuple[Any, list[Any]]:
        """`out` and new arguments, with the data in another dtype."""
        schema = self.operator.schema
        arguments = [
            argument if parameter.kind is Kind.ATTRIBUTE else self._converted(argument, dtype)
            for parameter, argument in zip(schema.parameters, self.arguments, strict=True)
        ]
        if not _takes_data(schema):
            arguments[[parameter.name for parameter in schema.parameters].index("dtype")] = dtype.numpy
        return arguments[0] if schema.in_place else None, arguments

    def describe(self, dtype: DType) -> Described:
        return self.operator.schema.describe(*self.call(dtype))

    def _converted(self, value: Any, dtype: DType) -> Any:
        """Integers come out positive, so that they suit any dtype and any division."""
        if isinstance(value, list):
            return [self._converted(item, dtype) for item in value]
        if isinstance(value, np.ndarray):
            if dtypes.from_numpy(value.dtype) is not self.dtype:
                return value.copy()
            return np.array(value if dtype.is_inexact else np.abs(value) + 1).astype(dtype.numpy)
        if type(value) in (int, float) and not dtype.is_inexact:  # a float would promote the data
            return True if dtype.kind == "b" else int(min(max(value, 1), dtypes.INT8.max))
        return value


def _takes_data(schema: Schema) -> bool:
    """If not, as `arange`, it is told its `dtype`."""
    return any(parameter.kind is not Kind.ATTRIBUTE for parameter in schema.parameters)


def examples(op: str) -> list[Example]:
    """For each API that an operator can call, where a valid call is found."""
    overloads = [operator for operator in OVERLOADS if operator.schema.name == op]
    seeds = list(_seeds(op.removesuffix("_")))
    found: list[Example] = []
    for operator in overloads:
        by_api: dict[str, Example] = {}
        for example in _valid_calls(operator, seeds):
            by_api.setdefault(example.api, example)
            if by_api.keys() >= set(operator.schema.apis):
                break
        found += [by_api[api] for api in dict.fromkeys(operator.schema.apis) if api in by_api]
    return found


class _Seed(NamedTuple):
    overload: str | None
    named: dict[str, Any]
    dtype: DType


def _seeds(op: str) -> Iterator[_Seed]:
    """The benchmark's calls, and then no arguments at all, for an operator that it does not time."""
    for case in cases_of([op]):
        dtype = INT32 if case.integers else FLOAT32
        arguments = case.arguments(Inputs(dtype.name, TINY, CONTIGUOUS))
        call = first_call(PUBLIC[op], *arguments, **case.keywords)
        given = [dtypes.from_numpy(each.dtype) for each in call.arguments if isinstance(each, np.ndarray)]
        if given and dtype not in given:  # the logical operators are timed on masks
            dtype = given[0]
        names = [parameter.name for parameter in call.operator.schema.parameters]
        yield _Seed(call.operator.schema.overload, dict(zip(names, call.arguments, strict=True)), dtype)
    yield from (_Seed(None, {}, dtype) for dtype in (FLOAT32, INT32))


def _valid_calls(operator: Operator, seeds: Sequence[_Seed]) -> Iterator[Example]:
    schema = operator.schema
    for seed in sorted(seeds, key=lambda seed: seed.overload != schema.overload):
        choices = [_choices(parameter, seed) for parameter in schema.parameters]
        for arguments in itertools.product(*choices):
            if _takes_data(schema) and not any(isinstance(each, np.ndarray | list) for each in arguments):
                continue
            if schema.in_place and not isinstance(arguments[0], np.ndarray):
                continue
            try:
                if schema.in_place:  # the array written to cannot be a broadcast one
                    shape = schema.describe(None, arguments).call.results[0].shape
                    arguments = (np.broadcast_to(arguments[0], shape).copy(), *arguments[1:])
                example = Example(operator, "", arguments, seed.dtype)
                yield example._replace(api=example.describe(seed.dtype).api)
            except INVALID_CALL:
                continue


def _choices(parameter: Parameter, seed: _Seed) -> list[Any]:
    """Values to try for a parameter, the likeliest first."""
    given = seed.named.get(parameter.name, parameter.default)
    first = [] if given is MISSING else [given]
    if parameter.kind is Kind.ATTRIBUTE:
        return [*first, _OTHER_VALUES[parameter.name]] if parameter.name in _OTHER_VALUES else first or [1]
    array = np.ones(TINY, seed.dtype.numpy)
    if parameter.kind is Kind.OPERAND:
        return [*first, array, 2, np.ones((), seed.dtype.numpy)]
    return first or [[array, array] if parameter.kind is Kind.ARRAYS else array]
