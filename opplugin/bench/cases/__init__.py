"""What is timed: for each family, calls and the best way to write each in NumPy."""

from collections.abc import Callable, Collection, Mapping
from typing import Any, NamedTuple

from opplugin.bench.inputs import UNARY, Inputs
from opplugin.registry import Registry


class Case(NamedTuple):
    op: str
    arguments: Callable[[Inputs], tuple[Any, ...]]
    numpy: Callable[..., Any] | None
    """Takes the same arguments. It is timed with `out=` only if it is a ufunc."""
    layouts: tuple[str, ...] = UNARY
    variant: str = ""
    keywords: Mapping[str, Any] = {}
    """For opplugin and PyTorch."""
    integers: bool = False
    """Timed on int32, int64 and int16 in place of float32, float64 and the half types."""

    @property
    def name(self) -> str:
        return f"{self.op} {self.variant}".strip()


FAMILIES: Registry[list[Case]] = Registry(__name__)


def cases_of(ops: Collection[str]) -> list[Case]:
    """The cases of these operators, or all cases if none is named."""
    return [case for cases in FAMILIES.load_all().values() for case in cases if not ops or case.op in ops]
