"""The two kinds of L0 op that drivers run, and their registry."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from opplugin.dtypes import REALS, DType, DTypes
from opplugin.l0.expression import Expression, Node
from opplugin.registry import Registry

Formula = Callable[..., Any]

OP_TYPES: Registry[list["OpType"]] = Registry("opplugin.l0")
"""By upstream's name. Attributes that change the arithmetic give one name several formulas."""


@dataclass(eq=False)
class OpType:
    name: str
    aicore: DTypes = REALS
    """What the host profile runs on AICore; other dtypes go to AICPU. Ascend's lists are in `chips/`."""
    cost: int = 1
    """Time for one element, in float32 additions. It decides when threads pay."""

    def __post_init__(self) -> None:
        OP_TYPES.setdefault(self.name, []).append(self)


@dataclass(eq=False, kw_only=True)
class Elementwise(OpType):
    formula: Formula
    result: DType | None = None
    """The first argument's dtype if None."""
    exact: bool = False
    """The result is a value that its dtype holds, such as one of the arguments, so it needs no rounding."""
    shortcut: tuple[Formula, Formula] | None = None
    """A faster formula, and a test for arguments that it gets wrong. A tile with none of them uses it."""
    locate: Formula | None = None
    """For an op that only loads from its first argument, a `Source`: the address that it loads from."""

    def __call__(self, *arguments: Expression, dtype: DType | None = None) -> Node:
        return Node(self, dtype or self.result or arguments[0].dtype, arguments)


def elementwise(name: str, **traits: Any) -> Callable[[Formula], Elementwise]:
    """Register a formula for one element. Calling the result builds an expression."""
    return lambda formula: Elementwise(name, formula=formula, **traits)


def _same_dtypes(*dtypes: DType) -> tuple[DType, ...]:
    return dtypes


def _state_itself(state: Any) -> Any:
    return state


@dataclass(eq=False, kw_only=True)
class Reduction(OpType):
    """A fold whose state is a tuple of numbers. Partial states are combined in any order."""

    start: Formula
    """From the state's dtypes to the state that has seen nothing."""
    combine: Formula
    """From two states to one."""
    step: Formula | None = None
    """From a state and a tuple of values, later along one dim, to the next state; `combine` if None."""
    finish: Formula = _state_itself
    """From a state, then the launch's parameters as float64, to a tuple of results."""
    state: Callable[..., tuple[DType, ...]] = _same_dtypes
    """From the values' compute dtypes to the state's."""
    rounds: bool = True
    """Whether combining floats loses bits. If so, long runs are combined pairwise."""
    settled: Formula | None = None
    """From a state to whether no later value can change the result, so that the rest need not be read."""
