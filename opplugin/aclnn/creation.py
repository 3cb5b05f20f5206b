"""APIs that make arrays: copies, casts, constants and ranges."""

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.l0 import creation as l0
from opplugin.l0.drivers.copying import copy_steps
from opplugin.l0.drivers.pointwise import store_steps
from opplugin.l0.expression import Flattened, position
from opplugin.meta.creation import Widths
from opplugin.meta.tensor import Tensor
from opplugin.runtime.program import Step


@api("aclnnInplaceCopy")
def copy(executor: Executor, out: Tensor, source: Tensor) -> None:
    if source.stored is not out.stored:
        executor.store(out, source, name="Cast")
    elif source.shape != out.shape:
        executor.store(out, source, name="BroadcastTo")
    else:
        executor.launch(l0.tensor_move, out.dtype, lambda _: copy_steps(out, source))


@api("aclnnInplaceFillScalar", "aclnnInplaceFillTensor", "aclnnInplaceZero", "aclnnInplaceOne")
def fill(executor: Executor, out: Tensor, value: Tensor | int) -> None:
    executor.store(out, executor.constant(value, out.dtype) if isinstance(value, int) else value, name="Fill")


def padding_steps(out: Tensor, input: Tensor, widths: Widths, value: Tensor) -> list[Step]:
    """Fill the slabs of the border, outermost in memory first, and copy into what is left."""
    steps, filling = [], Flattened((value,))
    for dim in sorted(range(out.ndim), key=lambda dim: -abs(out.strides[dim])):
        before, after = widths[dim]
        kept = input.shape[dim] + min(before, 0) + min(after, 0)
        start = max(before, 0)
        for slab in out.narrow(dim, 0, start), out.narrow(dim, start + kept, max(after, 0)):
            steps += store_steps(filling, (slab,), True)
        out, input = out.narrow(dim, start, kept), input.narrow(dim, max(-before, 0), kept)
    return steps + copy_steps(out, input)


@api("aclnnConstantPadNd")
def constant_pad_nd(executor: Executor, out: Tensor, input: Tensor, widths: Widths, value: Tensor) -> None:
    executor.launch(l0.pad, out.dtype, lambda _: padding_steps(out, input, widths, value))


@api("aclnnArange")
def arange(executor: Executor, out: Tensor, start: float, step: float) -> None:
    counter = position(out.shape, (1,))
    executor.store(out, l0.nth_term(executor.constant(start), executor.constant(step), counter))
