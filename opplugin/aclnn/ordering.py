"""APIs that put elements in order."""

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.l0 import ordering as l0
from opplugin.l0.drivers.sorting import sort_steps
from opplugin.l0.op_types import OpType
from opplugin.meta.tensor import Tensor


def _plan_ordering(name: str, op: OpType) -> None:
    @api(name)
    def plan(
        executor: Executor, values: Tensor, indices: Tensor, input: Tensor, dim: int, descending: bool
    ) -> None:
        operands = input, indices, values
        executor.launch(op, input.dtype, lambda _: sort_steps(operands, dim, descending, executor.workspace))


_plan_ordering("aclnnSort", l0.sort)
_plan_ordering("aclnnTopk", l0.top_k)


@api("aclnnArgsort")
def argsort(executor: Executor, indices: Tensor, input: Tensor, dim: int, descending: bool) -> None:
    operands = input, indices
    executor.launch(l0.sort, input.dtype, lambda _: sort_steps(operands, dim, descending, executor.workspace))
