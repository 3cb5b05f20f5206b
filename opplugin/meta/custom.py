"""What an author's operator means. Both tiers receive its `Definition` as their first argument."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

from opplugin.dtypes import DTypes
from opplugin.meta.call import Call
from opplugin.meta.pointwise import pointwise
from opplugin.meta.promotion import Promote
from opplugin.meta.reduction import reduced, several_dims
from opplugin.meta.tensor import Tensor

FAMILY = "custom"

Function = Callable[..., Any]


@dataclass(frozen=True, eq=False)
class Definition:
    op: str
    """The L0 op's name."""
    accepted: DTypes
    aicore: DTypes
    promote: Promote
    cost: int
    numpy: Function | None
    identity: Any
    formula: Function
    combine: Function | None
    finish: Function | None

    def infer_pointwise(self, *operands: Tensor) -> Call:
        call = pointwise(self.promote, self.accepted)(*operands)
        # A number keeps float32's precision beside a half array.
        read = [each.to(each.dtype.compute) if each.is_number else each for each in call.arguments]
        call.arguments = self, *read
        return call

    def infer_reduction(self, *arguments: Any) -> Call:
        """The tiers get the definition, the operands' broadcast shape, the dims, and the operands."""
        *operands, dim, keepdim = arguments
        call = self.infer_pointwise(*operands)
        (terms,) = call.results
        dims = several_dims(terms, dim)
        result = reduced(terms, dims, keepdim, terms.dtype)
        return Call(call.dtype, (result,), (self, terms.shape, dims, *call.arguments[1:]), casts_out=True)


REPLACEMENTS: dict[str, Definition] = {}
"""By the built-in aclnn API whose kernel each one replaces."""
