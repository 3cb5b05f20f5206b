"""Timings as Markdown."""

from collections.abc import Callable, Iterable, Sequence

from opplugin.bench.timing import OURS, Timing, geometric_mean


def table(header: Sequence[str], rows: Iterable[Sequence[object]]) -> str:
    lines = [header, ["---"] * len(header), *rows]
    return "\n".join("| " + " | ".join(map(str, line)) + " |" for line in lines)


def ratio(value: float) -> str:
    return "-" if value != value else f"{value:.2f}" if value < 2 else f"{value:.1f}"


def size(timing: Timing) -> str:
    return "x".join(map(str, timing.cell.shape))


def pivot(
    timings: Sequence[Timing],
    title: str,
    row_of: Callable[[Timing], str],
    column_of: Callable[[Timing], str],
    peer: str | None = None,
) -> str:
    """The geometric mean of the ratios that fall in each cell."""
    cells: dict[tuple[str, str], list[float]] = {}
    for timing in timings:
        cells.setdefault((row_of(timing), column_of(timing)), []).append(timing.ratio(peer))
    rows, columns = (list(dict.fromkeys(names)) for names in zip(*cells, strict=True))
    body = [
        [row, *(ratio(geometric_mean(cells.get((row, column), []))) for column in columns)] for row in rows
    ]
    return table([title, *columns], body)


def details(timings: Iterable[Timing]) -> str:
    """Microseconds for a call, and the rate at which ours moves its arguments and results."""
    rows = [
        [
            timing.cell.case.name,
            timing.cell.dtype,
            size(timing),
            timing.cell.layout,
            *(
                f"{timing.seconds[name] * 1e6:.4g}" if name in timing.seconds else "-"
                for name in (OURS, "numpy", "torch")
            ),
            ratio(timing.ratio()),
            f"{timing.traffic / timing.seconds[OURS] / 1e9:.0f}",
        ]
        for timing in timings
    ]
    return table(["Call", "dtype", "Shape", "Layout", "opplugin", "NumPy", "torch", "Ratio", "GB/s"], rows)


def summary(timings: Sequence[Timing], peer: str | None = None) -> str:
    return overall([value for timing in timings if (value := timing.ratio(peer)) == value])


def overall(ratios: Sequence[float]) -> str:
    mean = geometric_mean(ratios)
    return f"Geometric mean **{mean:.2f}x** over {len(ratios)} cells; the worst is {min(ratios):.2f}x."
