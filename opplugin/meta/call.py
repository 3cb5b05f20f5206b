"""A meta function's answer, which either tier then carries out."""

import enum
from dataclasses import dataclass
from typing import Any

from opplugin.dtypes import DType
from opplugin.meta.tensor import Tensor


class InPlace(enum.Enum):
    """Which argument a result may be written straight over, if it has that argument's exact layout.

    Any other overlap is computed into a new array and then copied.
    """

    NEVER = enum.auto()
    FIRST = enum.auto()
    ANY = enum.auto()


@dataclass(slots=True)
class Call:
    dtype: DType
    """The promoted dtype of the data as it was given. Chip profiles route by it."""
    results: tuple[Tensor, ...]
    arguments: tuple[Any, ...]
    """What a tier receives after the results: tensors in the dtypes to read them as, and attributes."""
    casts_out: bool = False
    """Whether `out` may have another dtype, of the same or a higher category."""
    in_place: InPlace = InPlace.NEVER
    warning: str | None = None
    dtype_from_out: bool = False
    """Whether `out` stands in for the last argument, an omitted `dtype`, as it does in PyTorch's sums."""
    counts: bool = False
    """Whether its only result is `Counted`. A tier checks the length of `out`, once it has counted."""
