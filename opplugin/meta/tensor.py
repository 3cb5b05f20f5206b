"""Arrays and numbers as planning sees them: described, with no data."""

import math
import sys
from collections.abc import Sequence
from typing import Any

from opplugin.dtypes import NOTABLE_NUMBERS, DType

Shape = tuple[int, ...]
Number = bool | int | float | complex


class Scalar:
    """The value of a number or a 0-d array. A plan may depend only on what the methods tell of it."""

    __slots__ = ("consulted", "is_number", "value")

    def __init__(self, value: Any, is_number: bool) -> None:
        self.value = value
        self.is_number = is_number
        self.consulted = False

    def notable(self) -> float | None:
        """The value of a Python int or float that is one of `NOTABLE_NUMBERS`."""
        is_keyed = self.is_number and type(self.value) in (int, float)
        return float(self.value) if is_keyed and self.value in NOTABLE_NUMBERS else None

    def fits(self, dtype: DType) -> bool:
        """Whether the value is in a dtype's range. Infinities and NaN fit floats; anything fits bool."""
        self.consulted = True
        if dtype.kind == "b":
            return True
        if isinstance(self.value, int):
            return dtype.min <= self.value <= dtype.max
        number = complex(self.value)
        parts_fit = all(
            float(dtype.min) <= part <= float(dtype.max) or (dtype.is_inexact and not math.isfinite(part))
            for part in (number.real, number.imag)
        )
        return parts_fit and (dtype.is_complex or number.imag == 0)


class Tensor:
    """A view of one slot of a call. Strides and offset are in bytes.

    Memory holds `stored`, and the operator sees `dtype`: kernels convert as they load and store.
    """

    __slots__ = ("dtype", "offset", "scalar", "shape", "slot", "stored", "strides")

    def __init__(
        self,
        shape: Shape,
        strides: Shape,
        dtype: DType,
        stored: DType,
        slot: int = -1,
        offset: int = 0,
        scalar: Scalar | None = None,
    ) -> None:
        self.shape = shape
        self.strides = strides
        self.dtype = dtype
        self.stored = stored
        self.slot = slot
        self.offset = offset
        self.scalar = scalar

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> int:
        return math.prod(self.shape)

    @property
    def is_number(self) -> bool:
        """Whether the caller passed a Python number."""
        return self.scalar is not None and self.scalar.is_number

    def to(self, dtype: DType) -> "Tensor":
        """The same memory, read as another dtype."""
        if dtype is self.dtype:
            return self
        return Tensor(self.shape, self.strides, dtype, self.stored, self.slot, self.offset, self.scalar)

    def view(self, shape: Shape, strides: Shape, offset: int = 0) -> "Tensor":
        return Tensor(shape, strides, self.dtype, self.stored, self.slot, self.offset + offset, self.scalar)

    def unsqueeze(self, *dims: int) -> "Tensor":
        """Insert axes of size 1, so that they end up at these ascending positions."""
        shape, strides = list(self.shape), list(self.strides)
        for dim in dims:
            shape.insert(dim, 1)
            strides.insert(dim, 0)
        return self.view(tuple(shape), tuple(strides))

    def narrow(self, dim: int, start: int, length: int) -> "Tensor":
        return self.view(replaced(self.shape, dim, length), self.strides, start * self.strides[dim])

    def split(self, dim: int, groups: int) -> "Tensor":
        """A dim as two: equal groups, and the members of each."""
        shape, strides, members = self.shape, self.strides, self.shape[dim] // groups
        return self.view(
            (*shape[:dim], groups, members, *shape[dim + 1 :]),
            (*strides[:dim], members * strides[dim], *strides[dim:]),
        )

    def strides_in(self, shape: Shape) -> Shape:
        """The strides once broadcast to a shape."""
        if self.shape == shape:
            return self.strides
        strides = [0] * (len(shape) - len(self.shape))
        for dim, size in enumerate(self.shape):
            strides.append(0 if size == 1 else self.strides[dim])
        return tuple(strides)

    def extent(self) -> tuple[int, int]:
        """The lowest byte that it touches and the one past the highest, from its address."""
        low, high = 0, self.stored.itemsize
        for size, stride in zip(self.shape, self.strides, strict=True):
            if stride < 0:
                low += (size - 1) * stride
            else:
                high += (size - 1) * stride
        return low, high


class Counted(Tensor):
    """A new result in C order whose length depends on the data. Until that is counted, its length is 0."""

    __slots__ = ()


def counted(row_shape: Shape, dtype: DType) -> Counted:
    layout = empty((0, *row_shape), dtype)
    return Counted(layout.shape, layout.strides, dtype, dtype)


def replaced(shape: Shape, dim: int, value: int) -> Shape:
    return (*shape[:dim], value, *shape[dim + 1 :])


def empty(shape: Shape, dtype: DType, like: Sequence[int] | None = None) -> Tensor:
    """A dense result, whose axes lie in memory in the order of the strides `like`; C order without them."""
    axes: Sequence[int] = range(len(shape) - 1, -1, -1)
    if like is not None and len(shape) > 1 and 0 not in like:
        axes = sorted(axes, key=list(map(abs, like)).__getitem__)
    strides, step = [0] * len(shape), dtype.itemsize
    for axis in axes:
        strides[axis] = step
        step *= shape[axis] or 1
    if step > sys.maxsize:
        raise ValueError(f"a {dtype} result of shape {list(shape)} is too big for any memory")
    return Tensor(shape, tuple(strides), dtype, dtype)


def channels_last_order(rank: int) -> Shape:
    """For `empty`: dim 1 is the innermost."""
    return rank, 1, *range(rank - 1, 1, -1)
