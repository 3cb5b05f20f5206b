"""An operator's parameters and aclnn APIs, and the step from real arguments to a `Call`."""

import enum
import functools
import itertools
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import numpy as np

from opplugin import dtypes, settings
from opplugin.dtypes import BOOL, COMPLEX64, COMPLEX128, FLOAT32, FLOAT64, INT64, UINT64
from opplugin.meta.call import Call, InPlace
from opplugin.meta.out import check_out
from opplugin.meta.tensor import Scalar, Tensor

# A number's dtype for promotion, and the one that its value is passed in.
_NUMBER_DTYPES = {
    bool: (BOOL, INT64),
    int: (INT64, INT64),
    float: (FLOAT32, FLOAT64),
    complex: (COMPLEX64, COMPLEX128),
}


class Kind(enum.Enum):
    ARRAY = enum.auto()
    OPERAND = enum.auto()
    """An array or a number. A new number needs no new plan."""
    ARRAYS = enum.auto()
    ATTRIBUTE = enum.auto()


ATTRIBUTE, ARRAYS = Kind.ATTRIBUTE, Kind.ARRAYS  # reading an enum's attribute is slow before Python 3.12


class Parameter(NamedTuple):
    name: str
    kind: Kind
    optional: bool
    default: Any


class Overloads(NamedTuple):
    """An operator that upstream splits into several APIs. `pick` gets the described arguments."""

    names: tuple[str, ...]
    pick: Callable[..., str]


class Borrowed(str):
    """The API of another operator, which upstream calls for this one too.

    Routes, chips and `disable` go by it, but the planner is registered under this overload's own name.
    """


def by_operand(position: int, tensor: str, scalar: str) -> Overloads:
    """One API for an array at this position, and another for a number."""
    return Overloads((tensor, scalar), lambda *arguments: scalar if arguments[position].is_number else tensor)


@functools.cache
def in_place_api(api: str) -> str:
    return "aclnnInplace" + api.removeprefix("aclnn").removeprefix("Inplace")


class Described(NamedTuple):
    """A call that has passed every check that its plan key can see."""

    api: str
    call: Call
    tensors: list[Tensor | None]
    """By slot, `out` first. Slot 0 and omitted arrays are None."""
    values: list[Any]
    """The real array or number in each slot."""
    has_out: bool

    def hazards(self) -> Iterator[tuple[Tensor, Tensor, bool]]:
        """Each `out` with each later array, and whether the two may be the very same memory."""
        first_input, allowed = len(self.call.results) + 1, self.call.in_place
        last_shared = (
            len(self.tensors) if allowed is InPlace.ANY else first_input * (allowed is InPlace.FIRST)
        )
        for out in self.call.results:
            layout = out.shape, out.strides, out.stored
            for other in self.tensors[out.slot + 1 :] if 0 not in out.shape else ():
                if other and 0 not in other.shape and not (other.scalar and other.scalar.is_number):
                    alike = layout == (other.shape, other.strides, other.stored)
                    yield out, other, alike and first_input <= other.slot <= last_shared

    def depends_on_values(self) -> bool:
        """Whether planning looked at the value of a 0-d array, which no plan key holds."""
        for tensor in self.tensors:
            if tensor and tensor.scalar and tensor.scalar.consulted and not tensor.scalar.is_number:
                return True
        return False


BY_API: dict[str, "Schema"] = {}


@dataclass(eq=False)
class Schema:
    name: str
    """What users call: `min`, `add_`."""
    overload: str
    """What the legacy tier knows it by: `min_dim`, `add`."""
    family: str
    parameters: tuple[Parameter, ...]
    infer: Callable[..., Call]
    api: str | Overloads
    in_place: bool = False
    apis: tuple[str, ...] = field(init=False)
    attribute_positions: list[int] = field(init=False)
    number: int = field(init=False, default_factory=itertools.count().__next__)
    """Tells its plan keys from those of other operators."""

    def __post_init__(self) -> None:
        names = (self.api,) if isinstance(self.api, str) else self.api.names
        self.attribute_positions = [at for at, each in enumerate(self.parameters) if each.kind is ATTRIBUTE]
        self.apis = tuple(map(in_place_api, names)) if self.in_place else names
        self._register()

    def _register(self) -> None:
        for api in self.apis:
            settings.API_NAMES[api.lower()] = api
            if (self.in_place or api not in BY_API) and not isinstance(self.api, Borrowed):
                BY_API[api] = self

    def describe(self, out: Any, arguments: Sequence[Any]) -> Described:
        """Check a call whose arguments are plain arrays, numbers and attributes."""
        outs = out if isinstance(out, (tuple, list)) else (out,)
        values: list[Any] = [None, *outs]
        described = []
        tensors: list[Any] = [None, None] if out is None else [None, *map(describe, outs, itertools.count(1))]
        for parameter, argument in zip(self.parameters, arguments, strict=True):
            if parameter.kind is ATTRIBUTE:
                described.append(argument)
            elif parameter.kind is ARRAYS:
                described.append(tuple(map(describe, argument, itertools.count(len(values)))))
                tensors += described[-1]
                values += argument
            else:
                described.append(describe(argument, len(values)))
                tensors.append(described[-1])
                values.append(argument)
        call = self.infer(*described)
        if out is None:
            for slot, result in enumerate(call.results, len(values)):
                result.slot = slot
        else:
            if call.dtype_from_out and outs:
                call = self.infer(*described[:-1], dtypes.from_numpy(outs[0].dtype))
            call.results = _checked_outs(call, out, outs, tensors)
        api = self.api if isinstance(self.api, str) else self.api.pick(*described)
        return Described(in_place_api(api) if self.in_place else api, call, tensors, values, out is not None)


def describe(value: Any, slot: int = -1) -> Any:
    """The `Tensor` for an array or a Python number; None for None."""
    if isinstance(value, np.ndarray):
        dtype, shape = dtypes.from_numpy(value.dtype), value.shape
        return Tensor(
            shape, value.strides, dtype, dtype, slot, 0, None if shape else Scalar(value.item(), False)
        )
    if value is None:
        return None
    dtype, stored = _NUMBER_DTYPES[type(value)]
    if dtype is INT64 and not INT64.min <= value <= INT64.max:
        if not 0 < value <= UINT64.max:
            raise OverflowError("int too big to convert: it does not fit 64 bits")
        dtype = stored = UINT64
    return Tensor((), (), dtype, stored, slot, 0, Scalar(value, True))


def _checked_outs(call: Call, out: Any, outs: Sequence[Any], tensors: list[Any]) -> tuple[Tensor, ...]:
    count = len(call.results)
    if len(outs) != count or (count == 1 and out is outs):
        raise TypeError(f"out must be {'an array' if count == 1 else f'a tuple of {count} arrays'}")
    for array, tensor, result in zip(outs, tensors[1:], call.results, strict=False):
        shape = (*(tensor.shape or (0,))[:1], *result.shape[1:]) if call.counts else result.shape
        check_out(tensor, array.flags.writeable, shape, result.dtype, call.casts_out)
    return tuple([tensor.to(result.dtype) for tensor, result in zip(tensors[1:], call.results, strict=False)])
