"""Matrix products, and the formulas around them."""

from opplugin.dtypes import INEXACT
from opplugin.l0.binary import mul
from opplugin.l0.op_types import OpType, elementwise
from opplugin.runtime.lang import Value, cast, select

mat_mul, batch_mat_mul = OpType("MatMulV2", INEXACT), OpType("BatchMatMulV2", INEXACT)

_times = mul.formula


@elementwise("Muls")
def weighted(x: Value, factor: Value) -> Value:
    """As in BLAS, a factor of 0 leaves the term out, even if it is NaN."""
    return select(factor == cast(0, factor), factor, _times(x, factor))
