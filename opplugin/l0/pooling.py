"""The reductions that pooling applies to each window."""

from opplugin.l0.op_types import Reduction, elementwise
from opplugin.l0.reduction import State
from opplugin.runtime.lang import Value, highest, lowest, select


def _larger(a: State, b: State) -> State:
    """The first of equal elements, or the last NaN, as in PyTorch's pooling."""
    is_earlier, a_is_number = b[1] < a[1], a[0] == a[0]
    wins = (b[0] > a[0]) | ((b[0] == a[0]) & is_earlier) | ((b[0] != b[0]) & (a_is_number | (not is_earlier)))
    return select(wins, b, a)


largest_with_index = Reduction(
    "MaxPoolWithArgmaxV1",
    cost=3,
    start=lambda value, index: (lowest(value), highest(index)),
    combine=_larger,
    rounds=False,
)


@elementwise("MaxPoolWithArgmaxV1")
def place_of_largest(found: Value, place: Value, x: Value, largest: Value) -> Value:
    """The same rule for elements taken in order. `found` is negative until there is one."""
    return select((x != x) | ((x == largest) & (found < 0)), place, found)
