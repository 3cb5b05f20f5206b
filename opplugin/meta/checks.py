"""Checks of shapes and arguments that many operators share. They raise what PyTorch raises."""

from collections.abc import Collection
from typing import Any

from opplugin import dtypes
from opplugin.dtypes import DType, DTypes
from opplugin.meta.tensor import Scalar, Shape, Tensor


def broadcast_shapes(first: Shape, second: Shape) -> Shape:
    if first == second or not second:
        return first
    rank = max(len(first), len(second))
    padded = [(1,) * (rank - len(shape)) + shape for shape in (first, second)]
    sizes = []
    for dim, (a, b) in enumerate(zip(*padded, strict=True)):
        if a != b and a != 1 and b != 1:
            raise RuntimeError(
                f"The size of tensor a ({a}) must match the size of tensor b ({b}) "
                f"at non-singleton dimension {dim}"
            )
        sizes.append(a if b == 1 else b)
    return tuple(sizes)


def integer(name: str, value: Any) -> int:
    if type(value) is not int:
        raise TypeError(f"argument '{name}' must be an int, not {type(value).__name__}")
    return value


def integers(name: str, given: Any) -> tuple[int, ...]:
    """A sequence of ints, or one int alone."""
    return tuple([integer(name, item) for item in (given if type(given) is tuple else (given,))])


def per_dim(name: str, given: Any, rank: int) -> Shape:
    """An int for each of some dims; a single one serves them all."""
    numbers = integers(name, given)
    if len(numbers) not in (1, rank):
        raise RuntimeError(f"expected {name} to be a single int or {rank} of them, but got {list(numbers)}")
    return numbers * (rank // len(numbers))


def real(name: str, value: Any) -> float:
    if not isinstance(value, int | float):
        raise TypeError(f"argument '{name}' must be a float, not {type(value).__name__}")
    return float(value)


def flag(name: str, value: Any) -> bool:
    if type(value) is not bool:
        raise TypeError(f"argument '{name}' must be a bool, not {type(value).__name__}")
    return value


def choice(name: str, value: Any, choices: Collection[str], error: type[Exception] = ValueError) -> str:
    """One of some lower-case words, typed in any case."""
    if not isinstance(value, str) or value.lower() not in choices:
        raise error(f"{value} is not a valid value for {name}; choose one of {', '.join(choices)}")
    return value.lower()


def wrap_dim(dim: Any, rank: int) -> int:
    """A dimension counted from 0. A 0-d array takes 0 and -1, as if it had one axis."""
    if isinstance(dim, str):
        raise TypeError(f"dim can be a name ({dim!r}) only when the input is an xarray.DataArray")
    rank = rank or 1
    if not -rank <= integer("dim", dim) < rank:
        raise IndexError(
            f"Dimension out of range (expected to be in range of [{-rank}, {rank - 1}], but got {dim})"
        )
    return dim % rank


def supported(dtype: DType, accepted: DTypes) -> DType:
    if dtype not in accepted:
        raise NotImplementedError(f"not implemented for {dtype}; it takes {dtypes.names(accepted)}")
    return dtype


def fill_value(value: Tensor, dtype: DType) -> Tensor:
    """A number or 0-d array to be written as `dtype`. As in PyTorch, -1 fills an unsigned array with ones."""
    if value.scalar is not None and value.stored is not dtype and not value.scalar.fits(dtype):
        wraps = (
            dtype.kind == "u" and value.stored.is_integer and Scalar(-value.scalar.value, True).fits(dtype)
        )
        if not wraps:
            raise RuntimeError(f"value cannot be converted to type {dtype} without overflow")
    return value.to(dtype)
