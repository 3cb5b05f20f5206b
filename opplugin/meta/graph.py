"""A graph of operators, and its meaning: that of each operator in turn."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opplugin.dtypes import DType
from opplugin.meta.call import Call
from opplugin.meta.schema import Kind
from opplugin.meta.tensor import Scalar, Tensor

API, FAMILY = "aclnnFused", "fused"
_FIRST_INPUT_SLOT = 2  # after the null slot and `out`


class Operation(NamedTuple):
    """Values are named by number: `~i` is input i, and results count up from 0."""

    operator: Any
    arguments: tuple[Any, ...]
    """For each parameter, None, a value's number, a tuple of those, or an attribute with its repr."""
    results: range

    def filled(self, value_of: Callable[[int], Any]) -> list[Any]:
        """The operator's arguments, given what each number stands for."""
        filled: list[Any] = []
        for parameter, argument in zip(self.operator.schema.parameters, self.arguments, strict=True):
            if parameter.kind is Kind.ATTRIBUTE:
                filled.append(argument[0])
            elif parameter.kind is Kind.ARRAYS:
                filled.append(tuple(map(value_of, argument)))
            else:
                filled.append(None if argument is None else value_of(argument))
        return filled

    def reads(self) -> list[int]:
        numbers: list[int] = []
        self.filled(numbers.append)
        return numbers


class Uncomputed(Scalar):
    """A 0-d result. A meta function that asks for its value gets a harmless one, and is noticed."""

    __slots__ = ("dtype",)

    def __init__(self, dtype: DType) -> None:
        self.dtype, self.is_number, self.consulted = dtype, False, False

    @property
    def value(self) -> int:
        self.consulted = True
        return 1


def as_tuple(results: Any) -> tuple[Any, ...]:
    return results if type(results) is tuple else (results,)


class Inferred(NamedTuple):
    operation: Operation
    api: str
    call: Call


def infer_operation(operation: Operation, tensors: dict[int, Tensor]) -> Inferred:
    """Check an operation on the tensors known so far, and add its results to them."""
    schema, arguments = operation.operator.schema, operation.filled(tensors.__getitem__)
    try:
        call = schema.infer(*arguments)
    except Exception as error:
        error.add_note(f"raised by {schema.name}({', '.join(map(repr, arguments))})")
        raise
    for number, result in enumerate(call.results, operation.results.start):
        result.scalar = None if result.shape else Uncomputed(result.dtype)
        tensors[number] = result
    return Inferred(
        operation, schema.api if isinstance(schema.api, str) else schema.api.pick(*arguments), call
    )


class Graph(NamedTuple):
    inputs: int
    operations: tuple[Operation, ...]
    outputs: tuple[int, ...]

    def infer(self, *inputs: Tensor) -> Call:
        """The graph's meta function. Intermediates get slots that no call has, after the workspace's."""
        tensors = {~index: tensor for index, tensor in enumerate(inputs)}
        slots = {number: slot for slot, number in enumerate(self.outputs, _FIRST_INPUT_SLOT + len(inputs))}
        workspace_slot = _FIRST_INPUT_SLOT + len(inputs) + len(slots)
        inferred = []
        for operation in self.operations:
            inferred.append(infer_operation(operation, tensors))
            for number in operation.results:
                tensors[number].slot = slots.get(number, workspace_slot + 1 + number)
        warnings = dict.fromkeys(each.call.warning for each in inferred if each.call.warning)
        results = tuple([tensors[number] for number in self.outputs])
        arguments = inferred, inputs, workspace_slot
        return Call(inferred[0].call.dtype, results, arguments, warning="\n".join(warnings) or None)

    def run_one_by_one(self, inputs: Sequence[Any]) -> Any:
        """Call each operator as if there were no graph, freeing each result after its last use."""
        values = {~index: value for index, value in enumerate(inputs)}
        last_reader = {number: operation for operation in self.operations for number in operation.reads()}
        for operation in self.operations:
            results = operation.operator.call(None, *operation.filled(values.__getitem__))
            values.update(enumerate(as_tuple(results), operation.results.start))
            for number in set(operation.reads()).difference(self.outputs):
                if last_reader[number] is operation:
                    del values[number]
        outputs = tuple([values[number] for number in self.outputs])
        return outputs if len(outputs) > 1 else outputs[0]
