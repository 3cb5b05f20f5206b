"""A preflight result as text, JSON and an HTML page."""

import html
import json
import os
import string
import textwrap
from collections import Counter
from collections.abc import Iterator
from pathlib import Path
from typing import Any, NamedTuple

from opplugin.chips import AICORE, AICPU
from opplugin.router.call_sites import CallSite
from opplugin.router.route import LEGACY, REFUSED, TORCH, UNKNOWN, Route
from opplugin.torch.preflight import Finding, Result

TITLES = {REFUSED: "Refused", AICPU: "AICPU", LEGACY: "Legacy", UNKNOWN: "No facts", AICORE: "AICore"}
"""The outcomes, worst first."""
_FAULTS = REFUSED, AICPU, LEGACY
_SITES_SHOWN, _WIDTH = 3, 110


class Entry(NamedTuple):
    """The calls of one operator with the same dtypes and route."""

    outcome: str
    op: str
    dtypes: tuple[str, ...]
    route: Route
    sites: list[tuple[Finding, int]]

    @property
    def calls(self) -> int:
        return sum(count for _, count in self.sites)

    @property
    def signature(self) -> str:
        return f"{self.op}({', '.join(self.dtypes)})"


def _shortened(site: CallSite) -> str:
    if (path := Path(site.file)).is_relative_to(Path.cwd()) and "-packages" not in site.file:
        return f"{path.relative_to(Path.cwd())}:{site.line}"
    return str(site).rpartition(f"-packages{os.sep}")[2]


def _place(finding: Finding) -> str:
    through = f", in {_shortened(finding.library_site)}" if finding.library_site else ""
    return _shortened(finding.call_site) + through


def _counted(calls: int) -> str:
    return f"{calls} {'call' if calls == 1 else 'calls'}"


class Report:
    def __init__(self, result: Result, caveat: str) -> None:
        self.result, self.caveat = result, caveat
        entries: dict[tuple[Any, ...], Entry] = {}
        self.totals: Counter[str] = Counter()
        for finding, count in result.counts.most_common():
            op, names, route = finding[:3]
            outcome = UNKNOWN if route.tier == TORCH else route.outcome
            key = outcome, op, names, route.api, route.reason
            entries.setdefault(key, Entry(outcome, op, names, route, [])).sites.append((finding, count))
            self.totals[outcome] += count
        self.entries = sorted(
            entries.values(), key=lambda entry: (list(TITLES).index(entry.outcome), -entry.calls)
        )

    @property
    def faults(self) -> int:
        """The calls that are refused, run on AICPU or go legacy."""
        return sum(self.totals[outcome] for outcome in _FAULTS)

    @property
    def headline(self) -> str:
        script, soc, device, *_ = self.result
        counts = ", ".join(f"{title} {self.totals[outcome]}" for outcome, title in TITLES.items())
        return f"{script} on {soc}: {_counted(self.totals.total())} on {device} tensors. {counts}."

    def _remarks(self) -> list[str]:
        failure = self.result.failure
        return [
            *([f"The script did not finish, so later calls are missing: {failure}"] if failure else []),
            self.caveat,
        ]

    def _lines(self) -> Iterator[str]:
        yield self.headline
        for outcome in (*_FAULTS, UNKNOWN):
            entries = [entry for entry in self.entries if entry.outcome == outcome]
            yield from ["", TITLES[outcome]] if entries else ()
            for entry in entries:
                yield f"  {entry.signature} -> {entry.route.api}, {_counted(entry.calls)}"
                if outcome == UNKNOWN:
                    continue
                details = [line for line in entry.route.details() if line[0] in ("why", "try")]
                details += [
                    ("at", f"{_place(finding)} ({count})") for finding, count in entry.sites[:_SITES_SHOWN]
                ]
                if len(entry.sites) > _SITES_SHOWN:
                    details.append(
                        ("at", f"{len(entry.sites) - _SITES_SHOWN} more, listed in the JSON and HTML reports")
                    )
                for label, text in details:
                    line = f"    {label + ':':5}{text}"
                    yield line if label == "at" else textwrap.fill(line, _WIDTH, subsequent_indent=" " * 9)
        yield from ["", *self._remarks()]

    def to_text(self) -> str:
        return "\n".join(self._lines()) + "\n"

    def to_json(self) -> str:
        script, soc, device, _, failure = self.result
        entries = [
            {
                "op": entry.op,
                "dtypes": entry.dtypes,
                "calls": entry.calls,
                **entry.route.as_dict(),
                "outcome": entry.outcome,
                "call_sites": [
                    {
                        **finding.call_site._asdict(),
                        "library": finding.library_site and finding.library_site._asdict(),
                        "calls": count,
                    }
                    for finding, count in entry.sites
                ],
            }
            for entry in self.entries
        ]
        totals = {outcome: self.totals[outcome] for outcome in TITLES}
        whole = {"script": script, "soc": soc, "device": device, "failure": failure, "totals": totals}
        return json.dumps({**whole, "caveat": self.caveat, "findings": entries}, indent=2) + "\n"

    def to_html(self) -> str:
        def lines(texts: list[str]) -> str:
            return "<br>".join(map(html.escape, texts))

        rows = [
            f'<tr><td class="{entry.outcome}">{TITLES[entry.outcome]}'
            f"<td>{lines([entry.signature, entry.route.api])}<td>{entry.calls}"
            f"<td>{lines([f'{label}: {text}' for label, text in entry.route.details()])}"
            f"<td>{lines([f'{_place(finding)} ({count})' for finding, count in entry.sites])}"
            for entry in self.entries
        ]
        template = string.Template(Path(__file__).with_name("report.html").read_text(encoding="utf-8"))
        return template.substitute(summary=lines([self.headline, *self._remarks()]), rows="\n".join(rows))
