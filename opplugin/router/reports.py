"""A profile as a table, a Chrome trace and a CSV file."""

import csv
import json
import os
from collections import Counter, defaultdict
from collections.abc import Sequence
from typing import Any

from opplugin.router.profiler import Destination, Event, Group, Profile
from opplugin.router.route import LABELS

_FORMULA_STARTS = ("=", "+", "-", "@", "\t", "\r", "\n")


def summary(profile: Profile, by_call_site: bool) -> str:
    groups = profile.groups
    if not groups:
        return "No calls were recorded."
    alike: defaultdict[tuple[str, ...], list[Group]] = defaultdict(list)
    outcomes: Counter[str] = Counter()
    for group in groups:
        outcome = LABELS.get(group.route.outcome, group.route.outcome)
        labels = group.op, group.route.api, outcome, " ".join(dict.fromkeys(group.dtypes))
        alike[(*labels, str(group.call_site)) if by_call_site else labels].append(group)
        outcomes[outcome] += group.calls
    totals = [
        (sum(group.seconds for group in members), sum(group.calls for group in members), labels)
        for labels, members in alike.items()
    ]
    whole = sum(group.seconds for group in groups)
    titles = ("Operator", "API", "Route", "dtypes", *(["Call site"] if by_call_site else []))
    rows = [
        (
            *labels,
            str(calls),
            f"{seconds * 1e3:.3f}",
            f"{seconds / calls * 1e6:.1f}",
            f"{seconds / (whole or 1):.0%}",
        )
        for seconds, calls, labels in sorted(totals, reverse=True)
    ]
    lines = _aligned([(*titles, "Calls", "Total ms", "Mean us", "Share"), *rows], len(titles))
    counts = ", ".join(f"{calls} {outcome}" for outcome, calls in outcomes.most_common())
    lines.append(
        f"{outcomes.total()} {'call' if outcomes.total() == 1 else 'calls'} in {whole * 1e3:.3f} ms: {counts}"
    )
    if profile.dropped:
        lines.append(f"The first {profile.dropped} are counted here, but are no longer among the events.")
    return "\n".join(lines)


def _aligned(rows: Sequence[Sequence[str]], text_columns: int) -> list[str]:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return [
        "  ".join(
            cell.ljust(width) if column < text_columns else cell.rjust(width)
            for column, (cell, width) in enumerate(zip(row, widths, strict=True))
        )
        for row in rows
    ]


_FIELDS = (
    "api",
    "tier",
    "outcome",
    "soc",
    "launches",
    "shapes",
    "dtypes",
    "call_site",
    "function",
    "error",
    "reason",
)


def _fields(event: Event) -> tuple[str, ...]:
    route = event.route
    return (
        route.api,
        route.tier,
        route.outcome,
        route.soc,
        "; ".join(f"{op} on {core}" for op, core, _ in route.launches if route.known),
        "; ".join(str(list(shape)) for shape in event.shapes),
        "; ".join(event.dtypes),
        str(event.call_site),
        event.call_site.function,
        event.error or "",
        route.reason,
    )


def _microseconds(seconds: float) -> float:
    return round(seconds * 1e6, 3)


def write_chrome_trace(profile: Profile, path: Destination) -> None:
    process = os.getpid()
    slices: list[dict[str, Any]] = [
        {
            "name": event.op,
            "cat": event.route.outcome,
            "ph": "X",
            "ts": _microseconds(event.start - profile.started),
            "dur": _microseconds(event.seconds),
            "pid": process,
            "tid": event.thread,
            "args": dict(zip(_FIELDS, _fields(event), strict=True)),
        }
        for event in profile.events
    ]
    with open(path, "w", encoding="utf-8") as file:
        json.dump({"traceEvents": slices, "otherData": {"dropped_events": profile.dropped}}, file)


def _as_text(cell: str) -> str:
    """A spreadsheet would run a cell that starts like a formula."""
    return (
        f"'{cell}" if cell.startswith(_FORMULA_STARTS) or cell.lstrip().startswith(_FORMULA_STARTS) else cell
    )


def write_csv(profile: Profile, path: Destination) -> None:
    with open(path, "w", encoding="utf-8", errors="backslashreplace", newline="") as file:
        writer = csv.writer(file)
        writer.writerow(["op", "start_us", "duration_us", "thread", *_FIELDS])
        for event in profile.events:
            times = _microseconds(event.start - profile.started), _microseconds(event.seconds)
            writer.writerow([_as_text(event.op), *times, event.thread, *map(_as_text, _fields(event))])
