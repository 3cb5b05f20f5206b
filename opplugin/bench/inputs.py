"""Seeded arrays of one dtype, size and layout."""

from typing import Any

import numpy as np

from opplugin.dtypes import as_dtype

Shape = tuple[int, ...]

# No side is a power of two, as real arrays' sides seldom are.
TINY, SMALL, LARGE, HUGE = (8, 8), (120, 136), (1000, 1050), (4000, 4200)

CONTIGUOUS, TRANSPOSED, STRIDED, THREES, OUT = "contiguous", "transposed", "strided", "rows of 3", "out="
ROW, COLUMN = "row broadcast", "column broadcast"
ONE_ARRAY = CONTIGUOUS, TRANSPOSED, STRIDED, THREES
UNARY = *ONE_ARRAY, OUT
BINARY = *UNARY, ROW, COLUMN


class Inputs:
    """The first array made is the transposed or strided one, and later ones are the broadcast ones."""

    def __init__(self, dtype: str, shape: Shape, layout: str) -> None:
        self.dtype, self.layout = as_dtype(dtype).numpy, layout
        self.shape = (shape[0] * shape[1] // 3, 3) if layout == THREES else shape
        self.random = np.random.default_rng(0)
        self._made = 0

    def array(self, low: float = -3, high: float = 3, shape: Shape | None = None, dtype: Any = None) -> Any:
        """Uniform values, in the layout under test."""
        shape, is_first = shape or self.shape, self._made == 0
        self._made += 1
        if not is_first and self.layout in (ROW, COLUMN):
            shape = shape[-1:] if self.layout == ROW else (*shape[:-1], 1)
        if is_first and self.layout == TRANSPOSED:
            return self.plain(shape[::-1], low, high, dtype).T
        if is_first and self.layout == STRIDED:
            return self.plain((*shape[:-1], 2 * shape[-1]), low, high, dtype)[..., ::2]
        return self.plain(shape, low, high, dtype)

    def plain(self, shape: Shape, low: float = -3, high: float = 3, dtype: Any = None) -> Any:
        """Uniform values, contiguous whatever the layout."""
        values = self.random.random(shape, np.float32) * np.float32(high - low) + np.float32(low)
        return values.astype(dtype or self.dtype)

    def mask(self) -> Any:
        return self.array(0, 2, dtype=np.uint8).view(np.bool_)

    def cube(self, low: float = -3, high: float = 3) -> Any:
        """A 3-d array of about the same size, for work along a middle axis."""
        rows, columns = self.shape
        first = 1 << (rows.bit_length() - 1) // 2
        return self.array(low, high, (first, rows // first, columns))

    def indices(self, size: int, shape: Shape) -> Any:
        return self.random.integers(0, size, shape)
