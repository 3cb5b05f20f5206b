"""How an operator's results depend on its operands' axes: what labels and blocks must know of it."""

import enum
from typing import Any

import numpy as np

from opplugin.meta.schema import Kind, Schema

Arguments = dict[str, Any]
"""By parameter name, in the operator's order."""

NO_WRITING = "Dask arrays are computed later, so a call on them has no out= and no in-place form"


class Pattern(enum.Enum):
    POINTWISE = enum.auto()
    REDUCTION = enum.auto()
    LOSS = enum.auto()
    """A value for each element, then a mean or a sum."""
    CLASS_LOSS = enum.auto()
    """Likewise for each row of classes."""
    ROWS = enum.auto()
    """Each row gives a row, place for place."""
    ORDERING = enum.auto()
    INDEX_SELECT = enum.auto()
    FUSED = enum.auto()


_BY_FAMILY = {
    **dict.fromkeys(("unary", "binary", "ternary", "activation"), Pattern.POINTWISE),
    **dict.fromkeys(("normalization", "scan"), Pattern.ROWS),
    "reduction": Pattern.REDUCTION,
    "loss": Pattern.LOSS,
    "ordering": Pattern.ORDERING,
    "fused": Pattern.FUSED,
}
_BY_OVERLOAD = {
    **dict.fromkeys(("custom_pointwise", "masked_fill"), Pattern.POINTWISE),
    **dict.fromkeys(("nll_loss", "cross_entropy"), Pattern.CLASS_LOSS),
    "custom_reduction": Pattern.REDUCTION,
    "index_select": Pattern.INDEX_SELECT,
}


def pattern_of(schema: Schema) -> Pattern | None:
    return _BY_OVERLOAD.get(schema.overload) or _BY_FAMILY.get(schema.family)


def by_name(schema: Schema, arguments: Any) -> Arguments:
    return dict(zip((parameter.name for parameter in schema.parameters), arguments, strict=True))


def operand_names(schema: Schema) -> list[str]:
    return [parameter.name for parameter in schema.parameters if parameter.kind is not Kind.ATTRIBUTE]


def is_reduced(arguments: Arguments) -> bool:
    """Whether a loss is asked for its mean or its sum."""
    return str(arguments["reduction"]).lower() != "none"


def blank(shape: tuple[int, ...], dtype: Any = bool) -> Any:
    """An array that takes no memory, for checks and labels."""
    return np.broadcast_to(np.ones((), dtype), shape)
