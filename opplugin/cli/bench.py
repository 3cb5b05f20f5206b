"""`opplugin bench`."""

import json
import math
from typing import Annotated

import typer

from opplugin.bench.cases import cases_of
from opplugin.bench.inputs import CONTIGUOUS, LARGE, TINY
from opplugin.bench.timing import OURS, Cell, Timing, geometric_mean, measure
from opplugin.cli import common
from opplugin.dtypes import FLOAT32
from opplugin.matrix.examples import INVALID_CALL

_MAX_ELEMENTS = 1 << 28


def bench(
    op: common.Ops = None,
    dtype: Annotated[list[str] | None, common.dtype_option("float32")] = None,
    shape: Annotated[tuple[int, int], typer.Option(metavar="ROWS COLUMNS", help="Of the inputs.")] = LARGE,
    all_layouts: Annotated[
        bool, typer.Option("--all-layouts", help="Also time transposed, strided and broadcast arrays.")
    ] = False,
    as_json: common.Json = False,
) -> None:
    """Time the operators beside NumPy, and PyTorch if it is installed."""
    if min(shape) < min(TINY) or math.prod(shape) > _MAX_ELEMENTS:
        message = f"give at least {min(TINY)} rows and columns, and at most {_MAX_ELEMENTS} elements"
        raise typer.BadParameter(message, param_hint="--shape")
    ops, dtypes = common.op_names(op), common.dtype_list(dtype) or [FLOAT32]
    if untimed := [name for name in ops if not cases_of([name])]:
        raise typer.BadParameter(f"there is no benchmark of {', '.join(untimed)}", param_hint="--op")
    cells = [
        Cell(case, each.name, shape, layout)
        for case in cases_of(ops)
        for each in dtypes
        for layout in (case.layouts if all_layouts else [CONTIGUOUS])
    ]
    timings, skipped = [], []
    for cell in common.tracked(cells, lambda cell: cell.case.name):
        try:
            timings.append(measure(cell))
        except INVALID_CALL as error:
            skipped.append(f"skipped {cell.case.name} in {cell.dtype}: {error}")
    for line in skipped:
        typer.echo(line, err=True)
    if not timings:
        common.fail("nothing could be timed")
    (_print_json if as_json else _print_table)(timings)


def _print_json(timings: list[Timing]) -> None:
    records = [
        {"call": case.name, "dtype": dtype, "shape": shape, "layout": layout, "seconds": seconds}
        for (case, dtype, shape, layout), seconds, _ in timings
    ]
    typer.echo(json.dumps(records, indent=2))


def _print_table(timings: list[Timing]) -> None:
    contenders = list(dict.fromkeys(name for timing in timings for name in timing.seconds))
    table = common.new_table("Call", "dtype", "Layout")
    for title in (*(f"{name} us" for name in contenders), "Ratio"):
        table.add_column(title, justify="right")
    for timing in timings:
        cell, seconds = timing.cell, timing.seconds
        times = [f"{seconds[name] * 1e6:.1f}" if name in seconds else "-" for name in contenders]
        table.add_row(cell.case.name, cell.dtype, cell.layout, *times, _ratio(timing.ratio()))
    common.print_whole(table, common.console())
    mean = _ratio(geometric_mean(timing.ratio() for timing in timings))
    typer.echo(f"\nRatio: the fastest peer's time over {OURS}'s. Geometric mean: {mean}")


def _ratio(value: float) -> str:
    return "-" if math.isnan(value) else f"{value:.2f}x"
