"""Decides which of a graph's operators share a kernel, and splices their expressions together.

Each operator has been planned on its own, as a `Part`. One that only stores an expression can be
inlined into a part that reads it element for element. It is stored only if something else needs it.
"""

import copy
import itertools
from collections.abc import Hashable, Iterable, Iterator, Sequence
from typing import NamedTuple

from opplugin.aclnn.executor import Executor, Request
from opplugin.chips import AICORE
from opplugin.l0.drivers.tiling import MAX_OPERANDS
from opplugin.l0.expression import Expression, Flattened, Node, converted
from opplugin.meta.tensor import Shape, Tensor

_MAX_LEAVES = MAX_OPERANDS - 8  # room for a reduction's outputs and partial states
_MAX_COST = 200  # bounds compile time, and the depth that expressions are walked to
_WORTH_STORING = 16
"""Work, in float32 additions, beyond which a value is stored sooner than computed in several kernels."""
_LOAD_COST = 2


def _memory_of(leaf: Tensor) -> tuple[object, ...]:
    return type(leaf), leaf.slot, leaf.offset, leaf.shape, leaf.strides, leaf.stored


def _is_corner(leaf: Tensor, whole: Tensor) -> bool:
    """Whether it is the first elements along some dims, which is how a variance finds its centre."""
    return _memory_of(leaf) == _memory_of(whole.view(leaf.shape, whole.strides)) and all(
        size in (1, full) for size, full in zip(leaf.shape, whole.shape, strict=True)
    )


def _corner(expression: Expression, shape: Shape, made: dict[Expression, Expression]) -> Expression:
    """An expression, evaluated at only the first coordinates that `shape` leaves."""
    if expression in made:
        return made[expression]
    if isinstance(expression, Node):
        arguments = tuple([_corner(argument, shape, made) for argument in expression.arguments])
        made[expression] = Node(expression.op, expression.dtype, arguments)
    else:
        made[expression] = leaf = copy.copy(expression) if expression.shape else expression
        leaf.shape = tuple(map(min, leaf.shape, shape[len(shape) - leaf.ndim :]))
    return made[expression]


class Part:
    """One operator's launches, and its place among the others."""

    def __init__(self, index: int, executor: Executor, results: Sequence[Tensor], sources: list["Part"]):
        self.index, self.executor, self.results, self.sources = index, executor, results, sources
        self.requests = executor.requests if len(executor.requests) == len(executor.launches) else []
        """Empty if it has a driver of its own, into which nothing merges."""
        self.stores = self._only_store()
        self.inlines = [source for source in sources if self._reads_in_step(source)]
        self._measure()
        if not _fit_one_kernel([self]):
            self.inlines = []
            self._measure()
        self.level: int = max((each.level + (each not in self.inlines) for each in sources), default=0)
        """How many passes over memory must finish before it can start."""
        self.readers: list[Part] = []
        self.is_stored = False
        self.kernels: set[Hashable] = set()
        """The kernels that evaluate it; none if nothing needs it."""

    def _only_store(self) -> Tensor | None:
        """Where it stores its expression, if that is all it does."""
        if len(self.requests) != 1 or self.requests[0].reduction or len(self.results) != 1:
            return None
        out, result = self.requests[0].outputs[0], self.results[0]
        fills_result = len(self.requests[0].outputs) == 1 and (out.slot, out.size) == (
            result.slot,
            result.size,
        )
        return out if fills_result and out.size else None

    def _reads_in_step(self, source: "Part") -> bool:
        """Whether it reads the source's elements at their own coordinates, so that it could compute them."""
        if (stored := source.stores) is None or not self.requests:
            return False
        for request in self.requests:
            may_peek = request.reduction is not None and source.cost_to_repeat() <= _WORTH_STORING
            for leaf in (leaf for leaf in request.code.leaves if leaf.slot == stored.slot):
                is_whole = _memory_of(leaf) == _memory_of(stored)
                if request.shape != stored.shape or not (is_whole or (may_peek and _is_corner(leaf, stored))):
                    return False
            checks = tuple([node.check.invalid for node in request.code.nodes if node.check])
            if any(leaf.slot == stored.slot for leaf in Flattened(checks).leaves):
                return False  # the check's callback reads the array, to say what is wrong with it
        return True

    def _measure(self) -> None:
        inlined_slots = {source.results[0].slot for source in self.inlines}
        own = [leaf for request in self.requests for leaf in request.code.leaves]
        self.cost = sum(request.code.cost for request in self.requests) or 1
        self.upstream: set[Part] = {self}.union(*(source.upstream for source in self.inlines))
        self.leaves: dict[Hashable, Tensor] = {
            (_memory_of(leaf), leaf.dtype): leaf for leaf in own if leaf.slot not in inlined_slots
        }
        for source in self.inlines:
            self.leaves.update(source.leaves)
            if any(
                leaf.slot == source.results[0].slot and leaf.size < source.results[0].size for leaf in own
            ):
                self.leaves.update({("corner", key): leaf for key, leaf in source.leaves.items()})

    def cost_to_repeat(self) -> int:
        loads = sum(leaf.size == self.results[0].size for leaf in self.leaves.values())
        return sum(part.cost for part in self.upstream) + _LOAD_COST * loads


def _fit_one_kernel(parts: Sequence[Part]) -> bool:
    leaves = {key for part in parts for key in part.leaves}
    cost = sum(part.cost for part in {each for part in parts for each in part.upstream})
    return len(leaves) + len(parts) <= _MAX_LEAVES and cost <= _MAX_COST


def _choose_what_to_store(parts: Sequence[Part], output_slots: set[int]) -> None:
    """From last to first, so that the kernels of a part's readers are known."""
    for part in reversed(parts):
        is_output = any(result.slot in output_slots for result in part.results)
        if not is_output and not part.readers:
            continue
        part.kernels = {kernel for reader in part.readers for kernel in reader.kernels}
        part.is_stored = (
            is_output
            or any(part not in reader.inlines for reader in part.readers)
            or (len(part.kernels) > 1 and part.cost_to_repeat() > _WORTH_STORING)
        )
        if part.is_stored and part.stores:
            part.kernels = {(part.level, part.stores.shape)}
        elif part.is_stored:
            part.kernels = set(itertools.product([part], range(len(part.executor.launches))))
        for source in part.sources:
            source.readers.append(part)


def _groups(parts: Iterable[Part]) -> list[list[Part]]:
    """Stored parts in running order. Stores of one level and shape share a kernel, and run first."""
    groups: list[list[Part]] = []
    latest: dict[Hashable, list[Part]] = {}
    for part in sorted(parts, key=lambda part: (part.level, part.stores is None)):
        kernel = next(iter(part.kernels)) if part.stores else part
        if kernel not in latest or not _fit_one_kernel([*latest[kernel], part]):
            latest[kernel] = []
            groups.append(latest[kernel])
        latest[kernel].append(part)
    return groups


class _Splicer:
    """Rewrites a group's expressions so that they compute what they would have read."""

    def __init__(self, group: Sequence[Part]) -> None:
        members, waiting = set(group), list(group)
        while waiting:
            fresh = [part for part in waiting.pop().inlines if not part.is_stored and part not in members]
            members.update(fresh)
            waiting += fresh
        self.members = sorted(members, key=lambda part: part.index)
        self._values: dict[int, tuple[Shape, Expression]] = {}
        self._spliced: dict[Hashable, Expression] = {}
        for part in self.members:
            if part.stores:
                value, dtype = self.spliced(part.requests[0].expressions[0]), part.stores.stored
                # A half value keeps its extra bits only where no other kernel could see it rounded.
                rounds = dtype.is_half and (part.is_stored or len(part.kernels) > 1)
                value = converted(_rounded(value) if rounds else value, dtype)
                self._values[part.stores.slot] = part.stores.shape, value

    def spliced(self, expression: Expression) -> Expression:
        key = (_memory_of(expression), expression.dtype) if isinstance(expression, Tensor) else expression
        if key not in self._spliced:
            self._spliced[key] = self._splice(expression)
        return self._spliced[key]

    def _splice(self, expression: Expression) -> Expression:
        if isinstance(expression, Tensor):
            if expression.slot not in self._values:
                return expression
            shape, value = self._values[expression.slot]
            whole = expression.shape == shape
            return converted(value if whole else _corner(value, expression.shape, {}), expression.dtype)
        arguments = tuple(map(self.spliced, expression.arguments))
        if not expression.dtype.is_inexact:  # a comparison sees the values that it would see unfused
            arguments = tuple(map(_rounded, arguments))
        node = Node(expression.op, expression.dtype, arguments)
        node.check = expression.check
        return node


def _rounded(value: Expression) -> Expression:
    is_wide = isinstance(value, Node) and value.op is not None and value.dtype.is_half
    return Node(None, value.dtype, (value,)) if is_wide else value


class Merged(NamedTuple):
    """Launches that run back to back."""

    executor: Executor
    on_aicore: bool
    writes: list[Tensor]
    reads: set[int]
    """Slots."""


def _merged(group: Sequence[Part]) -> Merged:
    splicer, last = _Splicer(group), group[-1]
    members, executor = splicer.members, last.executor
    if len(members) > 1:
        executor = last.executor.emptied()
        names = [part.executor.launches[0].op for part in members if part.stores]
        if last.stores:
            stores = [part.requests[0] for part in group]
            expressions = [splicer.spliced(store.expressions[0]) for store in stores]
            executor.store([store.outputs[0] for store in stores], *expressions, name="+".join(names))
        else:
            for request, launch in zip(last.requests, last.executor.launches, strict=True):
                _ask_again(executor, request, splicer, "+".join([*names, launch.op]))
    pointwise = [launch for part in members if part.stores for launch in part.executor.launches]
    return Merged(
        executor,
        all(launch.core == AICORE for launch in (*pointwise, *last.executor.launches[:1]))
        or len(members) == 1,
        [result for part in group for result in part.results],
        {result.slot for part in members for source in part.sources for result in source.results},
    )


def _ask_again(executor: Executor, request: Request, splicer: _Splicer, name: str) -> None:
    expressions = tuple(map(splicer.spliced, request.expressions))
    if request.reduction is None:
        executor.store(request.outputs, *expressions, name=name)
    else:
        op, dims, parameters = request.reduction
        executor.reduce(request.outputs, op, expressions, dims, parameters, name, request.shape)


def merge(parts: Sequence[Part], output_slots: set[int]) -> Iterator[Merged]:
    _choose_what_to_store(parts, output_slots)
    return map(_merged, _groups(part for part in parts if part.is_stored))
