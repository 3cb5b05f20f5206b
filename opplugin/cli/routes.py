"""`opplugin explain` and `opplugin matrix`."""

import enum
import io
from pathlib import Path
from typing import Annotated, Any

import typer
from rich.console import Console
from rich.text import Text

from opplugin import chips, settings
from opplugin.cli import common
from opplugin.dtypes import FLOAT32
from opplugin.matrix.cells import Matrix, compatibility_matrix
from opplugin.matrix.formats import CAVEAT, MARKS
from opplugin.ops.introspection import operators

_SOC_HELP = f"{', '.join(chips.NAMES)}, or a profile's .toml file; repeat it or use commas."
_STYLES = {"aicore": "green", "aicpu": "bold yellow", "legacy": "blue", "refused": "bold red"}

JitCompile = Annotated[
    bool, typer.Option("--jit-compile", help="Route as in JIT compile mode, which prefers the legacy tier.")
]
Disable = Annotated[
    list[str] | None,
    typer.Option(metavar="API", help="aclnn APIs to hide, as an older CANN would lack them."),
]


class Format(enum.StrEnum):
    TABLE = "table"
    MARKDOWN = "markdown"
    JSON = "json"
    HTML = "html"


_BY_SUFFIX = {".md": Format.MARKDOWN, ".json": Format.JSON, ".html": Format.HTML, ".htm": Format.HTML}


def _matrix(ops: list[str], dtypes: Any, socs: Any, jit_compile: bool, disable: list[str] | None) -> Matrix:
    changes: settings.Keywords = {"jit_compile": True} if jit_compile else {}
    if disable:
        changes["disable"] = ",".join([*settings.current().disable, *disable])
    with common.blaming(None), settings.options(**changes):
        return compatibility_matrix(ops, dtypes, socs)


def explain(
    op: Annotated[str, typer.Argument(help="An operator, such as masked_fill.")],
    dtype: Annotated[list[str] | None, common.dtype_option("float32")] = None,
    soc: Annotated[
        list[str] | None, typer.Option(metavar="CHIP", help=_SOC_HELP, show_default="OPPLUGIN_SOC, or host")
    ] = None,
    jit_compile: JitCompile = False,
    disable: Disable = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 on AICPU, legacy or an error.")
    ] = False,
    as_json: common.Json = False,
) -> None:
    """Show where an operator runs for a dtype, why, and which dtype would reach AICore."""
    current = settings.current()
    dtypes, socs = common.dtype_list(dtype) or [FLOAT32], common.soc_names(soc) or [current.soc]
    found = _matrix(common.op_names([op], "OP"), dtypes, socs, jit_compile, disable)
    if as_json:
        typer.echo(found.to_json(), nl=False)
    else:
        paragraphs = [f"{cell.op}({cell.dtype}) -> {cell.route}" for cell in found]
        typer.echo("\n\n".join(paragraphs + ([CAVEAT] if set(found.socs) & set(chips.ASCEND) else [])))
    if (strict or current.strict) and not all(cell.route.passes_strict for cell in found):
        raise typer.Exit(1)


def matrix(
    op: common.Ops = None,
    dtype: Annotated[list[str] | None, common.dtype_option("all")] = None,
    soc: Annotated[list[str] | None, typer.Option(metavar="CHIP", help=_SOC_HELP, show_default="all")] = None,
    format: Annotated[
        Format | None,
        typer.Option("--format", "-f", case_sensitive=False, show_default="by the file's suffix, or table"),
    ] = None,
    output: Annotated[
        Path | None, typer.Option("--output", "-o", dir_okay=False, help="Write to this file.")
    ] = None,
    in_place: Annotated[bool, typer.Option("--in-place", help="List the in-place forms too.")] = False,
    jit_compile: JitCompile = False,
    disable: Disable = None,
) -> None:
    """List where each operator runs, by dtype and chip."""
    ops = common.op_names(op) or [name for name in operators() if in_place or not name.endswith("_")]
    found = _matrix(
        ops, common.dtype_list(dtype) or None, common.soc_names(soc) or None, jit_compile, disable
    )
    format = format or _BY_SUFFIX.get(output.suffix.lower() if output else "", Format.TABLE)
    if format is Format.TABLE and output is None:
        _print_table(found, common.console())
        return
    writers = {Format.MARKDOWN: Matrix.to_markdown, Format.JSON: Matrix.to_json, Format.HTML: Matrix.to_html}
    text = writers[format](found) if format in writers else _table_text(found)
    if output is None:
        typer.echo(text, nl=False)
        return
    try:
        output.write_text(text, encoding="utf-8")
    except OSError as error:
        common.fail(f"cannot write {output}: {error.strerror}")


def _short(dtype: str) -> str:
    for long, short in (("uint", "u"), ("int", "i"), ("float", "f"), ("complex", "c")):
        dtype = dtype.replace(long, short)
    return dtype


def _print_table(found: Matrix, to: Console) -> None:
    """One block for each chip. The marks of a row share a cell, as rich is slow for thousands of cells."""
    titles = [_short(dtype) for dtype in found.dtypes]
    for soc in found.socs:
        table = common.new_table()
        for title in (Text(soc), Text("API"), Text(" ".join(titles))):
            table.add_column(title)
        for (op, api, chip), cells in found.rows.items():
            marks = [
                Text(MARKS[cell.outcome].letter.center(len(title)), _STYLES.get(cell.outcome, "dim"))
                for cell, title in zip(cells, titles, strict=True)
            ]
            if chip == soc:
                table.add_row(Text(op), Text(api), Text(" ").join(marks))
        common.print_whole(table, to)
        to.print()
    for outcome, mark in MARKS.items():
        meaning = f"{mark.word}: {mark.meaning}" if mark.word.isalpha() else mark.meaning
        to.print(Text.assemble((mark.letter, _STYLES.get(outcome, "dim")), f"  {meaning}"))
    to.print(CAVEAT, soft_wrap=True)


def _table_text(found: Matrix) -> str:
    text = io.StringIO()
    _print_table(found, Console(file=text, color_system=None, highlight=False))
    return text.getvalue()
