"""APIs that pick elements by index or by mask."""

from opplugin.aclnn.apis import api, plan_pointwise
from opplugin.aclnn.executor import Executor
from opplugin.l0 import indexing as l0
from opplugin.l0.expression import source
from opplugin.meta.indexing import raise_out_of_range
from opplugin.meta.tensor import Tensor, replaced

plan_pointwise(l0.masked_fill, "aclnnInplaceMaskedFillScalar", "aclnnInplaceMaskedFillTensor")


@api("aclnnIndexSelect")
def index_select(executor: Executor, out: Tensor, input: Tensor, dim: int, index: Tensor) -> None:
    if not input.shape:
        input, out = input.unsqueeze(0), out.unsqueeze(0)
    size, slot, trailing = input.shape[dim], index.slot, input.ndim - dim - 1
    along_dim = index.view((index.size, *(1,) * trailing), (index.strides or (0,)) + (0,) * trailing)
    firsts = source(input, out.shape, replaced(input.strides, dim, 0))
    picked = l0.gather(firsts, along_dim, executor.constant(input.strides[dim]))
    invalid = l0.is_out_of_range(index, executor.constant(size))
    executor.store(out, picked.unless(invalid, lambda *objects: raise_out_of_range(objects[slot - 1], size)))
