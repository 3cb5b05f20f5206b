"""The API that runs a graph: each operator's own planner, merged launches, and one workspace."""

import functools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opplugin import settings
from opplugin.aclnn.apis import FOR_FAMILY
from opplugin.aclnn.executor import Executor, aligned_size
from opplugin.aclnn.merging import Merged, Part, merge
from opplugin.aclnn.planning import plan_launches
from opplugin.chips.placement import of_several
from opplugin.errors import UnsupportedError
from opplugin.meta import graph
from opplugin.meta.schema import Described
from opplugin.meta.tensor import Tensor
from opplugin.runtime.program import Step


class _Workspace:
    """Intermediates come first, each in the lowest gap that is free while it lives.

    The rest is scratch for one operator at a time.
    """

    def __init__(self, executor: Executor, slot: int, launches: Sequence[Merged]) -> None:
        self._executor, self._slot = executor, slot
        self._tensors: dict[int, Tensor] = {}
        self._offsets: dict[int, int] = {}
        last_read = {read: time for time, launch in enumerate(launches) for read in launch.reads}
        taken: list[tuple[int, int, int]] = []  # start, end, and the time when it is last read
        for time, launch in enumerate(launches):
            taken = [span for span in taken if span[2] >= time]
            for tensor in (tensor for tensor in launch.writes if tensor.slot > slot):
                start, size = 0, aligned_size(tensor)
                for low, high, _ in sorted(taken):
                    start = start if start + size <= low else max(start, high)
                taken.append((start, start + size, last_read.get(tensor.slot, time)))
                self._tensors[tensor.slot], self._offsets[tensor.slot] = tensor, start
                executor.workspace_size = max(executor.workspace_size, start + size)
        self._offsets[slot] = executor.workspace_size

    def relocated(self, owner: Executor, step: Step) -> Step:
        """A compiled step, with its intermediates and scratch moved to where they lie."""
        needed = self._offsets[self._slot] + owner.workspace_size
        self._executor.workspace_size = max(self._executor.workspace_size, needed)
        callback = step.callback and functools.partial(
            _call_with_views, step.callback, self._slot, self._tensors, self._offsets
        )
        return step._replace(operands=[self._moved(operand) for operand in step.operands], callback=callback)

    def _moved(self, operand: Tensor) -> Tensor:
        if operand.slot < self._slot:
            return operand
        moved = operand.view(operand.shape, operand.strides, self._offsets[operand.slot])
        moved.slot = self._slot
        return moved


def _call_with_views(
    callback: Callable[..., Any],
    slot: int,
    tensors: dict[int, Tensor],
    offsets: dict[int, int],
    *objects: Any,
) -> Any:
    """A callback finds its arrays by slot, so give it arrays for the slots that exist only in the plan."""
    workspace = objects[slot - 1] if len(objects) >= slot else np.empty(0, np.uint8)
    views: list[Any] = [None] * (max(offsets) - slot)
    for index, tensor in tensors.items():
        start = offsets[index] if tensor.size else 0
        views[index - slot - 1] = np.ndarray(
            tensor.shape, tensor.stored.numpy, workspace, start, tensor.strides
        )
    return callback(*objects[: slot - 1], workspace[offsets[slot] :], *views)


def _parts(operations: Sequence[graph.Inferred], slots: list[Tensor | None]) -> list[Part]:
    parts: list[Part] = []
    makers: dict[int, Part] = {}
    for operation, api, call in operations:
        if any(result.scalar and result.scalar.consulted for result in call.results):
            raise UnsupportedError(f"an operator must check the value of {api}'s result before it is planned")
        planned = plan_launches(
            operation.operator.schema, Described(api, call, slots, [], True), settings.current()
        )
        sources = dict.fromkeys(makers[number] for number in operation.reads() if number >= 0)
        parts.append(Part(len(parts), planned, call.results, list(sources)))
        makers.update(dict.fromkeys(operation.results, parts[-1]))
    return parts


def plan_graph(executor: Executor, *results_and_arguments: Any) -> None:
    *outputs, operations, inputs, workspace_slot = results_and_arguments
    parts = _parts(operations, [None, None, *inputs, *outputs])
    launches = list(merge(parts, {output.slot for output in outputs}))
    workspace = _Workspace(executor, workspace_slot, launches)
    for owner, on_aicore, _, _ in launches:
        executor.adopt(owner, on_aicore, functools.partial(workspace.relocated, owner))
    executor.kept += [part.executor.kept for part in parts]
    if placements := [part.executor.placement for part in parts if part.kernels and part.executor.placement]:
        executor.placement = of_several(placements, executor.launches)


FOR_FAMILY[graph.FAMILY] = plan_graph
