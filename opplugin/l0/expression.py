"""Expressions of L0 formulas. A single operator is an expression of one node."""

import operator
from collections.abc import Callable
from typing import Any, NamedTuple

from opplugin.dtypes import INT32, INT64, DType
from opplugin.meta.tensor import Shape, Tensor


class Node:
    """An L0 op applied to other nodes and tensors. With no op, it converts its argument to `dtype`."""

    __slots__ = ("arguments", "check", "dtype", "op")

    def __init__(self, op: Any, dtype: DType, arguments: tuple["Expression", ...]) -> None:
        self.op = op
        self.dtype = dtype
        self.arguments = arguments
        self.check: Check | None = None

    def unless(self, invalid: "Expression", fail: Callable[..., Any]) -> "Node":
        """Have `fail` called, before anything is written, if any element of `invalid` is true."""
        self.check = Check(invalid, fail)
        return self


Expression = Node | Tensor


class Check(NamedTuple):
    invalid: Expression
    fail: Callable[..., Any]
    """Raises the error. It gets the objects in the call's slots, from slot 1."""


class Position(Tensor):
    """Integers that are computed, not stored: `offset` plus each coordinate times its stride."""

    __slots__ = ()


class Source(Tensor):
    """A tensor whose formula gets a pointer to each element, so that it can read at an offset from it."""

    __slots__ = ()


def position(shape: Shape, strides: Shape, start: int = 0) -> Position:
    reach = abs(start) + sum(map(operator.mul, shape, map(abs, strides)))
    dtype = INT32 if reach <= INT32.max else INT64
    return Position(shape, strides, dtype, dtype, 0, start)


def source(tensor: Tensor, shape: Shape, strides: Shape) -> Source:
    return Source(shape, strides, tensor.stored, tensor.stored, tensor.slot, tensor.offset)


def converted(expression: Expression, dtype: DType) -> Expression:
    return expression if expression.dtype is dtype else Node(None, dtype, (expression,))


Instruction = tuple[Any, DType, tuple[int, ...]]
"""An op, or None for a conversion; its result's dtype; and the positions of its arguments."""


class Flattened:
    """Expressions as straight-line code. An instruction of no arguments is the next leaf."""

    __slots__ = ("_seen", "cost", "instructions", "leaves", "nodes", "results")

    def __init__(self, expressions: tuple[Expression, ...]) -> None:
        self.leaves: list[Tensor] = []
        self.nodes: list[Node] = []
        self.instructions: list[Instruction] = []
        self.cost = 0
        self._seen: dict[Expression, int] = {}
        self.results = tuple(map(self._visit, expressions))

    def _visit(self, expression: Expression) -> int:
        if expression in self._seen:
            return self._seen[expression]
        instructions = self.instructions
        if isinstance(expression, Tensor):
            self.leaves.append(expression)
            instructions.append((None, expression.stored, ()))
            if expression.dtype is not expression.stored:
                instructions.append((None, expression.dtype, (len(instructions) - 1,)))
        else:
            arguments = tuple(map(self._visit, expression.arguments))
            instructions.append((expression.op, expression.dtype, arguments))
            if expression.op is not None:
                self.nodes.append(expression)
                self.cost += expression.op.cost
        self._seen[expression] = index = len(instructions) - 1
        return index
