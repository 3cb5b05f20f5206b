"""What phase one builds: tensors to allocate, a launcher list, and the size of the workspace."""

import functools
import struct
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opplugin.chips import AICORE, AICPU
from opplugin.chips.placement import Launch, Placement
from opplugin.dtypes import BOOL, FLOAT64, INT64, UINT8, DType
from opplugin.l0.drivers import pointwise, reduction
from opplugin.l0.expression import Expression, Flattened, Node, converted
from opplugin.l0.op_types import OpType, Reduction
from opplugin.meta.pointwise import broadcast_shape
from opplugin.meta.tensor import Shape, Tensor, empty
from opplugin.runtime.program import Step, contents_address

_ALIGNMENT = 64

Steps = Callable[[bool], list[Step]]
"""Compiles a launch, given whether it is on AICore and so vectorised."""


class Request(NamedTuple):
    """A launch as its planner asked for it, so that it can be asked for again with more merged into it."""

    shape: Shape
    outputs: Sequence[Tensor]
    expressions: tuple[Expression, ...]
    code: Flattened
    reduction: tuple[Reduction, Sequence[int], Sequence[float]] | None


class Executor:
    """Planners add launches to it. Nothing is compiled until `steps` is called."""

    def __init__(self, workspace_slot: int) -> None:
        self.launches: list[Launch] = []
        self.placement: Placement | None = None
        """What an Ascend profile says of the call."""
        self.requests: list[Request] = []
        """The launches that are made of expressions."""
        self.workspace_size = 0
        self.kept: list[Any] = []
        """Objects whose addresses the plan holds."""
        self._workspace_slot = workspace_slot
        self._builders: list[Steps] = []

    def constant(self, value: float, dtype: DType | None = None) -> Tensor:
        """A number that is part of the plan. Another value needs a new plan, but no new kernel."""
        stored = FLOAT64 if isinstance(value, float) else INT64
        packed = struct.pack("d" if stored is FLOAT64 else "q", value)
        self.kept.append(packed)
        dtype = dtype or (BOOL if isinstance(value, bool) else stored)
        return Tensor((), (), dtype, stored, 0, contents_address(packed))

    def temporary(self, layout: Tensor) -> Tensor:
        """Room in the workspace for a dense tensor, such as `meta.tensor.empty` describes."""
        offset = self.workspace_size
        self.workspace_size += aligned_size(layout)
        return Tensor(layout.shape, layout.strides, layout.dtype, layout.stored, self._workspace_slot, offset)

    def workspace(self, size: int) -> Tensor:
        return self.temporary(empty((size,), UINT8))

    def launch(self, op: OpType, dtype: DType, steps: Steps) -> None:
        """Add an op that has a driver of its own."""
        self._add(op.name, dtype, dtype in op.aicore, steps)

    def store(
        self, out: Tensor | Sequence[Tensor], *expressions: Expression, name: str | None = None
    ) -> None:
        """Evaluate an expression into `out`, or several into as many outputs of one shape."""
        outputs = (out,) if isinstance(out, Tensor) else out
        expressions = tuple(map(_as_result, expressions, outputs))
        code = Flattened(expressions)
        self.requests.append(Request(outputs[0].shape, outputs, expressions, code, None))
        self._add_code(name, code, None, functools.partial(pointwise.store_steps, code, outputs))

    def reduce(
        self,
        outputs: Sequence[Tensor],
        op: Reduction,
        values: tuple[Expression, ...],
        dims: Sequence[int] | None = None,
        parameters: Sequence[float] = (),
        name: str | None = None,
        shape: Shape | None = None,
    ) -> None:
        """Reduce expressions over ascending dims, or all of them. Outputs may keep or lack those dims.

        The expressions are broadcast to `shape`, if one is given.
        """
        code = Flattened(values)
        shape = broadcast_shape(code.leaves) if shape is None else shape
        dims = range(len(shape)) if dims is None else dims
        kept = [out if len(out.shape) == len(shape) else out.unsqueeze(*dims) for out in outputs]
        self.requests.append(Request(shape, outputs, values, code, (op, dims, parameters)))
        steps = functools.partial(
            reduction.reduce_steps, op, code, shape, dims, kept, parameters, self.workspace
        )
        self._add_code(name or op.name, code, op, steps)

    def emptied(self) -> "Executor":
        """An executor with this one's temporaries and none of its launches."""
        fresh = Executor(self._workspace_slot)
        fresh.workspace_size = self.workspace_size
        return fresh

    def adopt(self, other: "Executor", on_aicore: bool, adjust: Callable[[Step], Step]) -> None:
        """Add another executor's launches, passing each step through `adjust` once it is compiled."""

        def adjusted(build: Steps, vectorise: bool) -> list[Step]:
            return [adjust(step) for step in build(vectorise)]

        for launch, build in zip(other.launches, other._builders, strict=True):
            self.launches.append(launch if on_aicore else launch._replace(core=AICPU))
            self._builders.append(functools.partial(adjusted, build))

    def _add_code(self, name: str | None, code: Flattened, last: OpType | None, steps: Steps) -> None:
        dtype = code.leaves[0].dtype
        on_aicore = last is None or code.instructions[code.results[0]][1] in last.aicore
        checks = []
        for node in code.nodes:
            on_aicore &= node.arguments[0].dtype in node.op.aicore
            if node.check is not None:
                checks.append(node.check)

        def checked_steps(vectorise: bool) -> list[Step]:
            return [step for check in checks for step in pointwise.check_steps(check, vectorise)] + steps(
                vectorise
            )

        name = name or (code.nodes[-1].op.name if code.nodes else "ViewCopy")
        self._add(name, dtype, on_aicore, checked_steps if checks else steps)

    def _add(self, name: str, dtype: DType, on_aicore: bool, steps: Steps) -> None:
        self.launches.append(Launch(name, AICORE if on_aicore else AICPU, dtype))
        self._builders.append(steps)

    def steps(self) -> list[Step]:
        """Compile the launches, once. AICPU is the same kernel with scalar instructions, on one thread."""
        steps = []
        for launch, build in zip(self.launches, self._builders, strict=True):
            if launch.core == AICORE:
                steps += build(True)
            else:
                steps += [step._replace(threaded=False) for step in build(False)]
        self._builders = []  # they refer back to this executor, and a cycle would wait for the collector
        return steps


def aligned_size(layout: Tensor) -> int:
    """The bytes of workspace that a dense tensor takes."""
    return -(-layout.size * layout.stored.itemsize // _ALIGNMENT) * _ALIGNMENT


def _as_result(expression: Expression, out: Tensor) -> Expression:
    """Round to the result's dtype first when `out` has another, as PyTorch does."""
    return (
        converted(expression, out.dtype) if out.stored is out.dtype else Node(None, out.dtype, (expression,))
    )
