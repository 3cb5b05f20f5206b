"""`opplugin preflight`."""

import sys
from pathlib import Path
from typing import Annotated

import typer

from opplugin import chips, loading, settings
from opplugin.cli import common
from opplugin.matrix.formats import CAVEAT

CONTEXT = {"allow_interspersed_args": False}
"""Whatever follows the script is the script's."""


def _report_option(flag: str, kind: str) -> object:
    return typer.Option(flag, metavar="FILE", dir_okay=False, help=f"Also write the report as {kind}.")


def preflight(
    script: Annotated[Path, typer.Argument(exists=True, dir_okay=False, help="A PyTorch program.")],
    arguments: Annotated[
        list[str] | None, typer.Argument(help="The script's own.", show_default=False)
    ] = None,
    soc: Annotated[
        str | None, typer.Option(metavar="CHIP", help="The chip.", show_default="OPPLUGIN_SOC")
    ] = None,
    json: Annotated[Path | None, _report_option("--json", "JSON")] = None,
    html: Annotated[Path | None, _report_option("--html", "an HTML page")] = None,
    strict: Annotated[
        bool, typer.Option("--strict", help="Exit with 1 for a refusal, AICPU or legacy.")
    ] = False,
    npu: Annotated[bool, typer.Option(help='Provide the "npu" device and torch_npu.')] = True,
) -> None:
    """Run a script, and report what a chip would refuse, put on AICPU or send to legacy."""
    with common.blaming("--soc"):
        chip = settings.current().soc if soc is None else chips.canonical_name(soc)
        if soc is None and chip == chips.HOST:
            raise ValueError(f"name a chip: {', '.join(chips.ASCEND)}, or the path of a .toml file")
    for flag, path in ("--json", json), ("--html", html):
        if path is not None and not path.absolute().parent.is_dir():
            raise typer.BadParameter(f"there is no folder {path.parent}", param_hint=flag)
        if path is not None and path.resolve() == script.resolve():
            raise typer.BadParameter("it would overwrite the script", param_hint=flag)
    if isinstance(survey := loading.optional_module("opplugin.torch.preflight"), str):
        common.fail(survey)
    if npu and (obstacle := survey.install.obstacle()) is not None:
        typer.echo(f"opplugin: running without the npu device: {obstacle}", err=True)
        npu = False
    result = survey.run(str(script), arguments or (), chip, npu)
    report = loading.module("opplugin.torch.report").Report(result, CAVEAT)
    sys.stdout.flush()
    typer.echo(report.to_text(), nl=False)
    for path, write in (json, report.to_json), (html, report.to_html):
        try:
            if path is not None:
                path.write_text(write(), encoding="utf-8", errors="backslashreplace")
        except OSError as error:
            common.fail(f"cannot write {path}: {error.strerror}")
    if result.failure or (strict and report.faults):
        raise typer.Exit(1)
