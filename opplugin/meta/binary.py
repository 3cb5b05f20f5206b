"""Operators of two operands."""

from collections.abc import Callable

from opplugin.dtypes import REALS
from opplugin.meta import checks
from opplugin.meta.call import Call, InPlace
from opplugin.meta.pointwise import bound, broadcast_result
from opplugin.meta.promotion import result_type
from opplugin.meta.tensor import Tensor


def extreme(smallest: bool) -> Callable[[Tensor, Tensor], Call]:
    """`minimum` or `maximum`: each operand is a limit on the other."""

    def infer(input: Tensor, other: Tensor) -> Call:
        dtype = checks.supported(result_type((input, other)), REALS)
        first, second = bound(input, dtype, smallest), bound(other, dtype, smallest)
        result = broadcast_result((input, other), dtype)
        return Call(
            dtype, (result,), (first or second, second or first), casts_out=True, in_place=InPlace.ANY
        )

    return infer
