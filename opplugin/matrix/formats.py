"""The matrix as Markdown, JSON and an HTML page."""

import html
import json
import re
import string
from collections.abc import Iterable
from pathlib import Path
from typing import NamedTuple

from opplugin.chips import AICORE, AICPU
from opplugin.matrix.cells import UNDEFINED, Cell, Matrix
from opplugin.router.route import LEGACY, REFUSED, UNKNOWN

CAVEAT = "Ascend routes are read from upstream's source code and are not verified on hardware."


class Mark(NamedTuple):
    word: str
    letter: str
    meaning: str


MARKS = {
    AICORE: Mark("AICore", "+", "the fast core"),
    AICPU: Mark("AICPU", "C", "the kernel, or a cast before it, runs on the slow core"),
    LEGACY: Mark("legacy", "L", "falls back to the legacy tier"),
    REFUSED: Mark("refused", "X", "raises AclnnError"),
    UNKNOWN: Mark("?", "?", "the profile has no facts"),
    UNDEFINED: Mark("-", ".", "the operator is not defined for the dtype"),
}


def markdown_text(text: str) -> str:
    """Escaped for a table's cell. An underscore inside a word, or after one, starts no emphasis."""
    return re.sub(r"[\\`*\[\]<>|&~!$]|(?<![^\W_])_", r"\\\g<0>", " ".join(text.split()))


def markdown_table(rows: Iterable[Iterable[str]]) -> str:
    header, *body = [list(row) for row in rows]
    return "\n".join(f"| {' | '.join(row)} |" for row in (header, ["---"] * len(header), *body))


def markdown(matrix: Matrix) -> str:
    rows = [
        [*map(markdown_text, labels), *(MARKS[cell.outcome].word for cell in cells)]
        for labels, cells in matrix.rows.items()
    ]
    legend = "; ".join(f"`{mark.word}`: {mark.meaning}" for mark in MARKS.values())
    return f"{markdown_table([['Operator', 'API', 'Chip', *matrix.dtypes], *rows])}\n\n{legend}. {CAVEAT}\n"


def as_json(cells: Iterable[Cell]) -> str:
    """A list with one cell on each line, so that it can be searched and compared as text too."""
    lines = [json.dumps({"op": cell.op, "dtype": cell.dtype, **cell.route.as_dict()}) for cell in cells]
    return "[\n" + ",\n".join(lines) + "\n]\n"


def page(matrix: Matrix) -> str:
    phrases: dict[str, int] = {}  # most lines of detail recur, so each is stored once

    def cell_html(cell: Cell) -> str:
        lines = [phrases.setdefault(f"{label}: {text}", len(phrases)) for label, text in cell.route.details()]
        return (
            f'<td class="{cell.outcome}" data-lines="{" ".join(map(str, lines))}">{MARKS[cell.outcome].word}'
        )

    rows = [
        f"<tr>{''.join(f'<th>{html.escape(label)}' for label in labels)}{''.join(map(cell_html, cells))}"
        for labels, cells in matrix.rows.items()
    ]
    template = string.Template(Path(__file__).with_name("page.html").read_text(encoding="utf-8"))
    return template.substitute(
        caveat=html.escape(CAVEAT),
        legend="".join(
            f'<li><span class="{outcome}">{mark.word}</span> {mark.meaning}'
            for outcome, mark in MARKS.items()
        ),
        header="".join(f'<th scope="col">{title}' for title in ("Operator", "API", "Chip", *matrix.dtypes)),
        rows="\n".join(rows),
        phrases=json.dumps(list(phrases)).replace("<", "\\u003c"),
    )
