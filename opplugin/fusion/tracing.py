"""Stand-ins for arrays, which record the operators that they meet."""

import functools
from collections.abc import Callable, Iterable, Iterator
from typing import Any, NoReturn

import numpy as np

from opplugin import dtypes
from opplugin.meta import intake
from opplugin.meta.graph import Graph, Operation, as_tuple, infer_operation
from opplugin.meta.schema import Kind, describe
from opplugin.meta.tensor import Shape, Tensor, empty
from opplugin.ops.declare import PUBLIC
from opplugin.router import foreign
from opplugin.router.operator import Operator

_NUMBERS = frozenset({bool, int, float, complex})
_result_counts: dict[Operator, int] = {}
_DEPENDS_ON_VALUES = 0
_AN_ARRAY = np.empty(0)
_IN_PLACE = "a fused function cannot write to an array; compute a new one (`x = x + y`) and return it"

# Python's name for each of its operators, then NumPy's, then ours.
_ARITHMETIC = (
    ("add", "add", "add"),
    ("sub", "subtract", "sub"),
    ("mul", "multiply", "mul"),
    ("truediv", "divide", "div"),
    ("floordiv", "floor_divide", "floor_divide"),
    ("mod", "remainder", "remainder"),
    ("pow", "power", "pow"),
    ("and", "bitwise_and", "bitwise_and"),
    ("or", "bitwise_or", "bitwise_or"),
    ("xor", "bitwise_xor", "bitwise_xor"),
)
_COMPARISONS = (
    ("lt", "less", "lt"),
    ("le", "less_equal", "le"),
    ("gt", "greater", "gt"),
    ("ge", "greater_equal", "ge"),
    ("eq", "equal", "eq"),
    ("ne", "not_equal", "ne"),
)
_FOR_UFUNC = {ufunc: ours for _, ufunc, ours in _ARITHMETIC + _COMPARISONS}


def mapped(function: Callable[[Any], Any], value: Any) -> Any:
    """Apply a function to the leaves of nested tuples, lists and dicts."""
    kind = type(value)
    if kind is tuple or kind is list:
        return kind([mapped(function, item) for item in value])
    if kind is dict:
        return {name: mapped(function, item) for name, item in value.items()}
    if isinstance(value, tuple) and hasattr(kind, "_make"):
        return kind._make([mapped(function, item) for item in value])
    return function(value)


class Trace:
    """One run of a function on stand-ins."""

    def __init__(self, operator_for: Callable[[Graph], Operator]) -> None:
        self.operator_for = operator_for
        self.read_values = False
        """Whether part of it had to be run for tracing to go on."""
        self.read_layouts = False
        self.inputs: list[Any] = []
        self.operations: list[Operation] = []
        self.is_open = True
        self._results = 0
        self._captured: dict[int, tuple[Any, int]] = {}
        self._locked: list[Any] = []
        self._tensors: dict[int, Tensor] = {}
        self._inferred = 0

    def input(self, value: Any) -> int:
        self.inputs.append(value)
        return -len(self.inputs)

    def owns(self, value: Any) -> bool:
        return type(value) is Traced and value.trace is self

    def close(self) -> None:
        self.is_open = False
        for array in self._locked:
            array.flags.writeable = True

    def _check_open(self) -> None:
        if not self.is_open:
            raise RuntimeError("a traced array was kept after its fused function returned; return it instead")

    def record(self, operator: Operator, arguments: tuple[Any, ...]) -> Any:
        self._check_open()
        recorded: list[Any] = []
        for parameter, argument in zip(operator.schema.parameters, arguments, strict=True):
            if parameter.kind is Kind.ATTRIBUTE:
                attribute = intake.plain_argument(parameter, argument, ())
                if foreign.adapter_for((attribute,)) is dispatch:
                    raise TypeError(f"argument '{parameter.name}' must be a number in a fused function")
                recorded.append((attribute, repr(attribute)))  # as 1 == 1.0 == True, and 0.0 == -0.0
            elif parameter.kind is Kind.ARRAYS and isinstance(argument, list | tuple):
                recorded.append(
                    tuple([self._number_of(item, parameter._replace(kind=Kind.ARRAY)) for item in argument])
                )
            else:
                recorded.append(self._number_of(argument, parameter))
        first = self._results
        if (count := _result_counts.get(operator)) is None:
            count = _result_counts[operator] = self._count_results(operator, tuple(recorded))
        operation = Operation(operator, tuple(recorded), range(first, first + count))
        if count == _DEPENDS_ON_VALUES:
            return self.run_now(operator.call, None, *operation.filled(functools.partial(Traced, self)))
        self._results += count
        self.operations.append(operation)
        return (
            Traced(self, first) if count == 1 else tuple([Traced(self, each) for each in operation.results])
        )

    def computed(self, numbers: Iterable[int]) -> tuple[Operator | None, dict[int, Any]]:
        """Run what these values need. Returns the graph's operator, and the values and inputs by number."""
        values = {~index: value for index, value in enumerate(self.inputs)}
        if not (outputs := tuple(dict.fromkeys([number for number in numbers if number >= 0]))):
            return None, values
        operator = self.operator_for(Graph(len(self.inputs), tuple(self.operations), outputs))
        values.update(zip(outputs, as_tuple(operator.call(None, *self.inputs)), strict=True))
        return operator, values

    def run_now(self, function: Callable[..., Any], *arguments: Any) -> "Traced":
        """For what no plan can hold: it ends one plan, and its result is an input of the next."""
        self._check_open()
        self.read_values = True
        _, values = self.computed(each.number for each in _traced_in(arguments))
        result = function(*self.with_values(arguments, values))
        return Traced(self, self.input(np.asarray(result) if isinstance(result, np.generic) else result))

    def with_values(self, nested: Any, values: dict[int, Any]) -> Any:
        return mapped(lambda leaf: values[leaf.number] if self.owns(leaf) else leaf, nested)

    def _number_of(self, value: Any, parameter: Any) -> int | None:
        if type(value) is Traced and parameter.kind is not Kind.ARRAYS:
            if value.trace is not self:
                raise RuntimeError(
                    "got traced arrays from two calls; pass each to the function as an argument"
                )
            return value.number
        if parameter.kind is Kind.ARRAYS or not foreign.is_array(value):
            if value is parameter.default and type(value) in _NUMBERS:  # one input serves every `alpha=1`
                return self._captured.get(id(value), (None, 0))[1] or self._capture(value, value)
            if type(value) not in _NUMBERS or parameter.kind is not Kind.OPERAND:
                value = intake.plain_argument(parameter, value, (_AN_ARRAY,))
            return None if value is None else self.input(value)
        if id(value) not in self._captured or not self._is_steady(value):
            return self._capture(value, self._steadied(value))
        return self._captured[id(value)][1]

    def _capture(self, original: Any, value: Any) -> int:
        number = self.input(value)
        self._captured[id(original)] = original, number
        return number

    @staticmethod
    def _is_steady(array: Any) -> bool:
        return isinstance(array, np.ndarray) and not array.flags.writeable

    def _steadied(self, array: Any) -> Any:
        """An array from outside the arguments is read after the function returns, so it must not change."""
        if self._is_steady(array):
            return array
        if type(array) is np.ndarray and array.flags.owndata:  # others cannot always be unlocked
            array.flags.writeable = False
            self._locked.append(array)
            return array
        return array.clone() if hasattr(array, "clone") else array.copy()

    def _count_results(self, operator: Operator, arguments: tuple[Any, ...]) -> int:
        operation = Operation(operator, arguments, range(0))
        try:
            self._catch_up()
            call = infer_operation(operation, dict(self._tensors)).call
        except (TypeError, RuntimeError, IndexError):
            if not any(hasattr(value, "dims") for value in self.inputs):
                raise
            # Only their adapter can read dimension names and broadcast by them, so part of it is run.
            _, values = self.computed(operation.reads())
            if any(hasattr(values[number], "dims") for number in operation.reads()):
                return len(as_tuple(operator.call(None, *operation.filled(values.__getitem__))))
            call = infer_operation(
                operation, {read: _described(values[read]) for read in operation.reads()}
            ).call
        return _DEPENDS_ON_VALUES if call.counts else len(call.results)

    def tensor(self, number: int) -> Tensor:
        """A value's shape and dtype. They are worked out only for a function that asks."""
        self.read_layouts = True
        self._catch_up()
        return self._tensors[number]

    def _catch_up(self) -> None:
        for index, value in enumerate(self.inputs):
            if ~index not in self._tensors:
                self._tensors[~index] = _described(value)
        for operation in self.operations[self._inferred :]:
            infer_operation(operation, self._tensors)
            self._inferred += 1


def _described(value: Any) -> Tensor:
    if isinstance(value, np.ndarray) or type(value) in _NUMBERS:
        return describe(value)
    return empty(tuple(value.shape), dtypes.as_dtype(value.dtype))


def _refusal(message: str, error: type[Exception] = TypeError) -> Callable[..., NoReturn]:
    def refuse(*_: Any, **__: Any) -> NoReturn:
        raise error(message)

    return refuse


class Traced:
    """An array inside a fused function: it has a shape and a dtype, but no values yet."""

    __slots__ = ("number", "trace")

    def __init__(self, trace: Trace, number: int) -> None:
        self.trace, self.number = trace, number

    def __repr__(self) -> str:
        return f"<traced {self.trace.tensor(self.number)}>"

    @property
    def shape(self) -> Shape:
        return self.trace.tensor(self.number).shape

    @property
    def dtype(self) -> np.dtype[Any]:
        return self.trace.tensor(self.number).dtype.numpy

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return self.trace.tensor(self.number).size

    def __len__(self) -> int:
        if not self.shape:
            raise TypeError("len() of a 0-d array")
        return self.shape[0]

    def __getitem__(self, index: Any) -> "Traced":
        return self.trace.run_now(lambda array, where: array[where], self, index)

    def reshape(self, *shape: Any) -> "Traced":
        return self.trace.run_now(lambda array: array.reshape(*shape), self)

    @property
    def T(self) -> "Traced":
        return self.trace.run_now(lambda array: array.T, self)

    def __neg__(self) -> Any:
        return PUBLIC["neg"](self)

    def __pos__(self) -> Any:
        return self

    def __abs__(self) -> Any:
        return PUBLIC["abs"](self)

    def __invert__(self) -> Any:
        return PUBLIC["bitwise_not"](self)

    def __getattr__(self, name: str) -> NoReturn:
        advice = (
            f"write opplugin.{name}(x)" if name in PUBLIC else "use it before or after the fused function"
        )
        raise AttributeError(f"an array in a fused function has no attribute {name!r}; {advice}")

    def __array_ufunc__(self, ufunc: np.ufunc, method: str, *inputs: Any, **keywords: Any) -> Any:
        """NumPy comes here for `array + traced`, and for `np.exp(traced)`."""
        if "out" in keywords:
            raise TypeError(_IN_PLACE)
        if ufunc.__name__ not in _FOR_UFUNC or method != "__call__" or keywords:
            self.__array_function__(ufunc)
        return PUBLIC[_FOR_UFUNC[ufunc.__name__]](*inputs)

    def __array_function__(self, function: Any, *_: Any) -> NoReturn:
        name = function.__name__
        advice = (
            f"write opplugin.{name}" if name in PUBLIC else "use opplugin's operators, or call it outside"
        )
        raise TypeError(f"numpy.{name} cannot take an array in a fused function; {advice}")

    __bool__ = _refusal(
        "a fused function cannot branch on an array's value, which is not known until it returns; write "
        "opplugin.where(condition, a, b) for `if`, `&` `|` `~` for `and` `or` `not`, "
        "and opplugin.minimum or opplugin.maximum for min() or max()"
    )
    __float__ = __int__ = __complex__ = __index__ = __array__ = _refusal(
        "an array in a fused function has no values until the function returns; "
        "use opplugin's operators on it (opplugin.exp, not math.exp), or return it and convert it outside"
    )
    __setitem__ = _refusal(_IN_PLACE)


def _method(name: str, reflected: bool) -> Callable[[Traced, Any], Any]:
    if reflected:
        return lambda self, other: PUBLIC[name](other, self)
    return lambda self, other: PUBLIC[name](self, other)


for _python, _, _ours in _ARITHMETIC + _COMPARISONS:
    setattr(Traced, f"__{_python}__", _method(_ours, False))
for _python, _, _ours in _ARITHMETIC:
    setattr(Traced, f"__r{_python}__", _method(_ours, True))
    setattr(Traced, f"__i{_python}__", _refusal(_IN_PLACE))


def _traced_in(arguments: Any) -> Iterator[Traced]:
    for argument in arguments:
        if type(argument) is Traced:
            yield argument
        elif isinstance(argument, list | tuple):
            yield from _traced_in(argument)


def dispatch(operator: Operator, arguments: tuple[Any, ...]) -> Any:
    """The router's adapter for traced arrays."""
    if arguments[0] is not None:
        raise TypeError(_IN_PLACE)
    first = arguments[1] if type(arguments[1]) is Traced else next(_traced_in(arguments))
    return first.trace.record(operator, arguments[1:])
