"""APIs of the scans."""

import functools

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.l0 import scan as l0
from opplugin.l0.drivers.scan import scan_steps
from opplugin.meta.tensor import Tensor


def _plan_scan(op: l0.Scan, name: str) -> None:
    @api(name)
    def plan(executor: Executor, out: Tensor, input: Tensor, dim: int) -> None:
        executor.launch(op, out.dtype, functools.partial(scan_steps, op, out, input, dim))


_plan_scan(l0.cumsum, "aclnnCumsum")
_plan_scan(l0.cumprod, "aclnnCumprod")
