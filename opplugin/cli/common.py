"""Arguments and output that the commands share."""

import contextlib
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Annotated, Any, NoReturn, TypeVar

import typer
from rich import box
from rich.console import Console
from rich.measure import Measurement
from rich.progress import MofNCompleteColumn, Progress
from rich.table import Table

from opplugin import chips
from opplugin.dtypes import DType, as_dtype
from opplugin.ops.introspection import operator_name

Item = TypeVar("Item")

Ops = Annotated[
    list[str] | None,
    typer.Option("--op", metavar="NAME", help="Operators; repeat it or use commas.", show_default="all"),
]
Json = Annotated[bool, typer.Option("--json", help="Print JSON.")]


def dtype_option(default: str) -> Any:
    return typer.Option(
        "--dtype", metavar="NAME", help="Dtypes; repeat it or use commas.", show_default=default
    )


@contextlib.contextmanager
def blaming(argument: str | None) -> Iterator[None]:
    """Report a bad value as a usage error."""
    try:
        yield
    except (ValueError, TypeError) as error:
        raise typer.BadParameter(str(error), param_hint=argument) from None


def _parsed(argument: str, given: Iterable[str] | None, parse: Callable[[str], Item]) -> list[Item]:
    with blaming(argument):
        return list(dict.fromkeys(parse(word) for words in given or () for word in words.split(",")))


def op_names(given: Iterable[str] | None, argument: str = "--op") -> list[str]:
    return _parsed(argument, given, operator_name)


def dtype_list(given: Iterable[str] | None) -> list[DType]:
    return _parsed("--dtype", given, as_dtype)


def soc_names(given: Iterable[str] | None) -> list[str]:
    return _parsed("--soc", given, chips.canonical_name)


def console(stderr: bool = False) -> Console:
    """Text is printed as it is: brackets in a path or a profile's name are no markup."""
    return Console(stderr=stderr, markup=False, emoji=False, highlight=False)


def new_table(*titles: str) -> Table:
    return Table(*titles, box=box.SIMPLE_HEAD, show_edge=False, pad_edge=False, collapse_padding=True)


def print_whole(table: Table, to: Console) -> None:
    """Let a narrow terminal wrap the lines, where rich would cut names short."""
    needed = Measurement.get(to, to.options.update_width(1 << 16), table).maximum
    to.width = max(to.width, needed)
    to.print(table)


def tracked(items: Sequence[Item], label: Callable[[Item], str]) -> Iterator[Item]:
    """With a progress bar on stderr. It is drawn between items, as a thread would disturb timings."""
    columns = *Progress.get_default_columns(), MofNCompleteColumn()
    with Progress(*columns, console=console(stderr=True), auto_refresh=False) as progress:
        task = progress.add_task("", total=len(items))
        for item in items:
            progress.update(task, description=f"{label(item):24.24}", refresh=True)
            yield item
            progress.advance(task)
        progress.update(task, description="done")


def fail(message: str) -> NoReturn:
    typer.echo(f"opplugin: {message}", err=True)
    raise typer.Exit(1)
