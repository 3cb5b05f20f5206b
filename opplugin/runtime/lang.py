"""The words that formulas and kernels are written in. Importing them does not import numba.

Kernel code is plain Python that numba compiles on a cache miss, with these differences from `@njit`:

- Plain functions call each other, and are always inlined.
- Arithmetic keeps its type, as in NumPy 2: `float32 * 0.5` is float32, `int8 + int8` wraps in int8.
- float16 and bfloat16 exist only in memory: a load gives float32 and a store rounds it.
- `if is_float(x):` and its siblings choose a branch at compile time, when `x` is a parameter.
- Dtypes, functions and other objects from the enclosing scope are compile-time constants.
"""

from collections.abc import Callable, Iterable
from typing import Any, NamedTuple, TypeVar

from opplugin.dtypes import INT64, DType

Value = Any
"""A number inside a kernel; one formula serves several types."""
Pointer = Any
"""Typed memory: `p[i]` loads, `p[i] = x` converts and stores, `p + n` moves by n elements."""
Call = Callable[..., Any]
Function = TypeVar("Function", bound=Callable[..., Any])
Record = TypeVar("Record", bound=tuple[Any, ...])


POWER = "__power_for__"
"""The global that marks an author's function. It chooses what `**` calls, given any constant exponent."""


def primitive(function: Function) -> Function:
    """Declare a word that `compiler/` implements in LLVM instructions."""
    return function


def macro(function: Callable[..., Any]) -> Callable[..., Any]:
    """Declare a function that runs at compile time, to handle tuples of mixed types.

    It receives `call` and then its arguments: constants as themselves, tuples as tuples, and numbers
    as opaque symbols. `call(f, *symbols)` adds a call of `f` to the kernel and returns its result.
    """
    function.is_macro = True  # type: ignore[attr-defined]
    return function


class Linked(NamedTuple):
    """A function that is called through its types alone, and joined to its caller only in LLVM.

    numba then lowers a driver's loop once for all the formulas that have these types.
    """

    macro: Callable[..., Any]
    constants: tuple[Any, ...]
    """Passed before the call's own arguments."""
    results: tuple[DType, ...]


# Types


@primitive
def is_bool(x: Value) -> bool:
    """Whether a number, or a pointer's element, is a bool."""


@primitive
def is_integer(x: Value) -> bool:
    """Whether it is a signed or unsigned integer."""


@primitive
def is_unsigned(x: Value) -> bool:
    """Whether it is an unsigned integer."""


@primitive
def is_float(x: Value) -> bool:
    """Whether it is float32 or float64."""


@primitive
def is_single(x: Value) -> bool:
    """Whether it is float32 or complex64."""


@primitive
def is_complex(x: Value) -> bool:
    """Whether it is complex."""


@primitive
def by_precision(x: Value, choices: tuple[Any, Any]) -> Any:
    """The first choice for a float32, the second for a float64. They may be tuples of unequal length."""


@primitive
def cast(x: Value, like: Value) -> Value:
    """Convert to a dtype, or to the type of another number. A half dtype rounds, and gives float32."""


@primitive
def weak_like(x: Value, *arguments: Value) -> Value:
    """`x`, as a constant that takes the type of the float that it meets, if the arguments are constants."""


@primitive
def to_bits(x: Value) -> Value:
    """A float's bits, as a signed integer of the same width."""


@primitive
def from_bits(bits: Value) -> Value:
    """The float that has these 32 or 64 bits."""


@primitive
def highest(like: Value) -> Value:
    """The largest value of a dtype or of a number's type: infinity for floats."""


@primitive
def lowest(like: Value) -> Value:
    """The smallest value of a dtype or of a number's type."""


# Arithmetic. The builtins `abs`, `min` and `max` work too; `min(x, y)` is `x if x < y else y`.


@primitive
def select(condition: Value, if_true: Value, if_false: Value) -> Value:
    """Choose without branching. The two choices may be tuples."""


@primitive
def fma(x: Value, y: Value, z: Value) -> Value:
    """`x * y + z`, rounded once where the CPU has the instruction."""


@primitive
def has_fma() -> bool:
    """Whether `fma` is sure to round once. A branch on it costs nothing at run time."""


@primitive
def exact_fma(x: Value, y: Value, z: Value) -> Value:
    """`x * y + z`, always rounded once: a libm call on a CPU without the instruction."""


@primitive
def sqrt(x: Value) -> Value:
    """The square root of a float."""


@primitive
def floor(x: Value) -> Value:
    """Round a float down, to a float."""


@primitive
def ceil(x: Value) -> Value:
    """Round a float up, to a float."""


@primitive
def trunc(x: Value) -> Value:
    """Round a float toward zero, to a float."""


@primitive
def rint(x: Value) -> Value:
    """Round a float to the nearest whole float, ties to even."""


@primitive
def copysign(magnitude: Value, sign: Value) -> Value:
    """The first float's magnitude with the second one's sign."""


@primitive
def quotient(x: Value, y: Value) -> Value:
    """Integer division toward zero. Dividing by 0, or the lowest integer by -1, ends the process."""


@macro
def polynomial(call: Call, x: Value, coefficients: tuple[Value, ...]) -> Value:
    """`c[0] + c[1] * x + c[2] * x**2 + ...`, by Horner's rule."""
    total = coefficients[-1]
    for coefficient in reversed(coefficients[:-1]):
        total = call(fma, total, x, coefficient)
    return total


# Loops


@primitive
def simd(count: int, interleave: int = 0) -> Iterable[int]:
    """`range(count)`, promising that no iteration reads what another writes, so that it vectorises.

    `interleave`, a constant, is how many vectors to work on at once; LLVM chooses by default.
    """


@primitive
def lanes(width: int) -> Iterable[int]:
    """`simd(width)` as one vector operation. `width` is a constant power of two, 64 at most."""


@macro
def repeat(call: Call, function: Call, constants: tuple[int, ...], *arguments: Any) -> None:
    """An unrolled loop: `function(constant, *arguments)` for each constant. LLVM unrolls none itself."""
    for constant in constants:
        call(function, constant, *arguments)


# Memory


@primitive
def pointer(address: int, dtype: DType) -> Pointer:
    """View an address as elements of a dtype."""


def words_at(address: int) -> Pointer:
    return pointer(address, INT64)


@primitive
def address(memory: Pointer) -> int:
    """The address that a pointer holds."""


@primitive
def shifted(memory: Pointer, offset: int) -> Pointer:
    """A pointer moved by some bytes."""


@primitive
def stack(like: Value, count: int) -> Pointer:
    """Uninitialised room for a constant count of a dtype, or of a number's type, for this call only."""


@primitive
def load(memory: Pointer, index: int) -> Value:
    """`memory[index]`."""


@primitive
def store(memory: Pointer, index: int, x: Value) -> None:
    """`memory[index] = x`."""


@primitive
def store_exact(memory: Pointer, index: int, x: Value) -> None:
    """`store`, promising that the dtype holds `x` exactly, which spares the rounding to bfloat16."""


@primitive
def copy_bytes(target: int, source: int, count: int) -> None:
    """Copy between two addresses whose ranges do not overlap."""


@primitive
def prefetch(address: int) -> None:
    """Start loading a cache line. Any address is safe."""


@primitive
def transpose_block(
    target: Pointer, target_stride: int, source: Pointer, source_stride: int, side: int
) -> None:
    """Transpose a square in vector registers. Strides are in bytes; `side` is a constant power of two."""


# Tuples and records


@macro
def each(call: Call, function: Call, *arguments: Any) -> tuple[Any, ...]:
    """Map a function over tuples of equal length; an argument that is no tuple goes to every call."""
    count = next(len(argument) for argument in arguments if isinstance(argument, tuple))
    columns = [argument if isinstance(argument, tuple) else (argument,) * count for argument in arguments]
    return tuple(call(function, *row) for row in zip(*columns, strict=True))


@macro
def record(call: Call, layout: Any, words: Pointer) -> Any:
    """Read a `NamedTuple` of integers from consecutive int64 words, as Python packed it."""
    return layout(*(call(load, words, index) for index in range(len(layout._fields))))


# Calls and atomics, for drivers and the runtime. All arguments and results are 64-bit words.


@primitive
def call_address(function: int, *words: int) -> int:
    """Call a compiled function, or any C function of words."""


@primitive
def call_symbol(name: str, *words: int) -> int:
    """Call a C function of this process by name. Only the low half of a C `int` result is defined."""


@primitive
def atomic_load(words: Pointer, index: int) -> int:
    """Read a word that other threads write."""


@primitive
def atomic_add(words: Pointer, index: int, amount: int) -> int:
    """Add to a word, and return what it held."""


@primitive
def atomic_swap(words: Pointer, index: int, new: int) -> int:
    """Replace a word, and return what it held."""


@primitive
def atomic_replace(words: Pointer, index: int, expected: int, new: int) -> bool:
    """Replace a word only if it holds `expected`, and say whether it did."""


@primitive
def pause() -> None:
    """Tell the CPU that this is a spin loop."""
