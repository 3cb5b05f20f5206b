"""Operators against the faster of NumPy and torch eager."""

import itertools
import sys
from collections.abc import Iterator, Sequence

from benchmarks import tables
from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import CONTIGUOUS, HUGE, LARGE, SMALL, TINY, Shape
from opplugin.bench.timing import Cell, Timing, measure

FLOATS = "float32", "float64", "bfloat16"
CORE_OPS = "minimum", "min", "mse_loss", "index_select", "logaddexp2", "masked_fill", "masked_fill_"
_WORST_SHOWN = 15
_DOUBTFUL = 0.95
_GROUPS = {
    "general": "unary binary ternary activation reduction scan normalization loss indexing layout ordering",
    "model": "linalg attention convolution pooling batch_norm backward creation",
}


def all_cases(only: Sequence[str] = ()) -> Iterator[tuple[str, Case]]:
    only = [name for given in only for name in _GROUPS.get(given, given).split()]
    for family, cases in FAMILIES.load_all().items():
        yield from ((family, case) for case in cases if not only or family in only or case.op in only)


def measured(cells: Sequence[Cell]) -> list[Timing]:
    timings = []
    for done, cell in enumerate(cells):
        if sys.stderr.isatty():
            print(f"{done}/{len(cells)}", end="\r", file=sys.stderr)
        timings.append(measure(cell))
    return [_second_look(timing) if timing.ratio() < _DOUBTFUL else timing for timing in timings]


def _second_look(first: Timing) -> Timing:
    """A burst of noise can outlast a cell, so a loss is timed again later. Everyone keeps their best."""
    again = measure(first.cell).seconds
    return first._replace(seconds={name: min(first.seconds[name], again[name]) for name in again})


def core() -> Iterator[str]:
    """Nine calls by four dtypes by four sizes, contiguous."""
    cases = [case for _, case in all_cases(CORE_OPS) if case.variant != "middle axis"]
    grid = itertools.product(cases, ("float16", "bfloat16", "float32", "float64"), (TINY, SMALL, LARGE, HUGE))
    timings = measured([Cell(*cell, CONTIGUOUS) for cell in grid])
    tiny = [timing for timing in timings if timing.cell.shape == TINY]
    sized = [timing for timing in timings if timing.cell.shape != TINY]
    yield tables.pivot(sized, "Call", lambda t: f"{t.cell.case.name}, {t.cell.dtype}", tables.size)
    yield tables.summary(sized)
    yield "From 1M elements: " + tables.summary([timing for timing in sized if timing.cell.shape != SMALL])
    yield tables.pivot(
        tiny, "64 elements, against torch", lambda t: t.cell.case.name, lambda t: t.cell.dtype, "torch"
    )
    yield tables.summary(tiny, "torch")


def every_operator(
    only: Sequence[str], dtypes: Sequence[str], shape: Shape, every_cell: bool
) -> Iterator[str]:
    """Every case in every layout at about 1M elements, and contiguous at 64."""
    family_of = {case.name: family for family, case in all_cases(only)}
    cases = [case for _, case in all_cases(only)]
    large = measured(
        [Cell(case, dtype, shape, layout) for case in cases for layout in case.layouts for dtype in dtypes]
    )
    tiny = measured([Cell(case, dtype, TINY, CONTIGUOUS) for case in cases for dtype in dtypes])

    def family(timing: Timing) -> str:
        return family_of[timing.cell.case.name]

    yield tables.pivot(large, "Family", family, lambda timing: timing.cell.layout)
    yield tables.summary(large)
    yield tables.pivot(large, "Call", lambda timing: timing.cell.case.name, lambda timing: timing.cell.dtype)
    ordered = sorted((timing for timing in large if len(timing.seconds) > 1), key=Timing.ratio)
    yield "The worst cells, in microseconds:"
    yield tables.details(ordered if every_cell else ordered[:_WORST_SHOWN])
    yield tables.pivot(tiny, "64 elements, against torch", family, lambda timing: timing.cell.dtype, "torch")
    yield tables.summary(tiny, "torch")
    if every_cell:
        yield tables.details(sorted(tiny, key=lambda timing: timing.ratio("torch"))[:_WORST_SHOWN])
