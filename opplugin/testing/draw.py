"""Seeded arguments for an operator, in the dtype and layout under test."""

import math
from collections.abc import Callable
from random import Random
from typing import Any

import numpy as np

from opplugin import dtypes
from opplugin.dtypes import DType
from opplugin.meta.tensor import Shape

Allocate = Callable[..., Any]

LAYOUTS = "contiguous", "fortran", "permuted", "strided", "reversed", "expanded"
SHAPES = (5, 7), (), (0, 3), (67,), (3, 1, 20), (37, 3), (19, 70), (2, 3, 4, 5), (1,), (3, 260)
_SIZES = 0, 1, 1, 2, 2, 3, 3, 4, 5, 7, 8, 15, 16, 17, 33, 64, 65, 130, 300, 1100, 9000
_MAX_ELEMENTS = 150_000
_SPECIALS = math.nan, math.inf, -math.inf, 0.0, -0.0, 1.0, -1.0, 0.5


def laid_out(values: Any, layout: str, random: Random, allocate: Allocate = np.empty) -> Any:
    """The same values in other memory. `expanded` repeats a slice, so it changes them."""
    shape, rank = values.shape, values.ndim
    if layout == "expanded" and values.size > 1:
        axis = random.randrange(rank)
        return np.broadcast_to(laid_out(values.take([0], axis), "contiguous", random, allocate), shape)
    order = list(range(rank))[:: -1 if layout == "fortran" else 1]
    if layout == "permuted":
        random.shuffle(order)
    choices = {"strided": (1, 2, 3, 5), "reversed": (1, -1, -1, -2)}.get(layout, (1,))
    steps = [
        random.choice(choices) if values.size * 8**rank < 10**7 or axis == rank - 1 else 1
        for axis in range(rank)
    ]
    room = allocate([max((shape[axis] - 1) * abs(steps[axis]) + 1, 0) for axis in order], values.dtype)
    array = room.transpose(np.argsort(order))[(*(slice(None, None, step) for step in steps), ...)]
    array[...] = values
    return array


class Draw:
    """`wild` adds what the fuzzer explores: any shape, mixed layouts and mixed dtypes."""

    def __init__(
        self,
        random: Random,
        dtype: DType,
        layout: str = "contiguous",
        shape: Shape | None = None,
        wild: bool = False,
        allocate: Allocate = np.empty,
    ) -> None:
        self.random, self.dtype, self.layout, self.wild, self.allocate = random, dtype, layout, wild, allocate
        self.numpy = np.random.default_rng(random.getrandbits(32))
        self.special_share = random.choice([0, 0, 0.02, 0.3])
        self._shape = shape

    def choice(self, *choices: Any) -> Any:
        return self.random.choice(choices)

    def shape(self, min_rank: int = 0, max_rank: int = 5, nonempty: bool = False) -> Shape:
        shape = self._shape
        while shape is None or math.prod(size or 1 for size in shape) > _MAX_ELEMENTS:
            shape = tuple(self.choice(*_SIZES) for _ in range(self.random.randrange(5)))
        shape = ((2,) * (min_rank - len(shape)) + shape)[-max_rank:] if max_rank else ()
        return tuple(size or 2 for size in shape) if nonempty else shape

    def dim(self, rank: int) -> int:
        return self.random.randrange(-(rank or 1), rank or 1)

    def array(
        self,
        shape: Shape,
        dtype: DType | None = None,
        low: float = -9,
        high: float = 9,
        specials: bool = True,
    ) -> Any:
        """Values in a range, with ties; and if `specials`, now and then NaN, infinities and extremes."""
        dtype = dtype or self.dtype
        if dtype.kind == "b":
            return self.place(self.numpy.random(shape) < self.choice(0.03, 0.5, 0.97))
        values = self._reals(shape, dtype, low, high, specials)
        if dtype.is_complex:
            values = self._reals(shape, dtype, low, high, False) + 1j * self._reals(
                shape, dtype, low, high, False
            )
        return self.place(np.asarray(values).astype(dtype.numpy))

    def _reals(self, shape: Shape, dtype: DType, low: float, high: Any, specials: bool) -> Any:
        extremes: Any
        if dtype.is_integer:
            values = np.array(
                self.numpy.integers(max(math.ceil(low), int(dtype.min)), high, shape, endpoint=True)
            )
            extremes = [dtype.min, min(dtype.max, dtypes.INT64.max), 0]
        else:
            values = np.array(self.numpy.uniform(low, high, shape))
            values = np.where(self.numpy.random(shape) < 0.2, np.clip(values.round(), low, high), values)
            extremes = _SPECIALS
        chosen = self.numpy.random(shape) < self.special_share * specials
        return np.where(chosen, self.numpy.choice(extremes, shape), values)

    def place(self, values: Any) -> Any:
        layout = self.choice(*LAYOUTS) if self.wild else self.choice(self.layout, self.layout, "contiguous")
        return laid_out(np.asarray(values), layout, self.random, self.allocate)

    def indices(self, size: int, shape: Shape, dtype: DType | None = None) -> Any:
        dtype = dtype or self.choice(dtypes.INT64, dtypes.INT64, dtypes.INT32)
        return self.place(self.numpy.integers(0, max(size, 1), shape).astype(dtype.numpy))

    def smaller(self, shape: Shape) -> Shape:
        """A shape that broadcasts to this one; often itself."""
        if self.random.random() < 0.5:
            return shape
        return tuple(self.choice(size, size, 1) for size in shape[self.random.randrange(len(shape) + 1) :])

    def number(self, low: float = -9, high: float = 9) -> float:
        """A Python number of the dtype's category."""
        if self.dtype.kind == "b":
            return self.choice(True, False)
        if self.dtype.is_integer:
            return self.random.randint(max(math.ceil(low), int(self.dtype.min)), math.floor(high))
        return self.random.randint(math.ceil(4 * low), math.floor(4 * high)) / 4

    def operand(
        self, shape: Shape, low: float = -9, high: float = 9, numbers: bool = True, specials: bool = True
    ) -> Any:
        """A second operand: the same shape, a broadcast one or a number; when wild, of any dtype."""
        if numbers and self.random.random() < 0.2:
            return self.number(low, high)
        mixes = self.wild and self.dtype in TORCH_DTYPES and self.random.random() < 0.25
        return self.array(
            self.smaller(shape), self.choice(*TORCH_DTYPES) if mixes else None, low, high, specials
        )


ALL_DTYPES = sorted(
    dtypes.ALL - dtypes.EXTENDED, key=lambda dtype: (dtype.category, dtype.itemsize, dtype.name)
)
WIDE_UNSIGNED = dtypes.UINT16, dtypes.UINT32, dtypes.UINT64
TORCH_DTYPES = [dtype for dtype in ALL_DTYPES if dtype not in WIDE_UNSIGNED]
