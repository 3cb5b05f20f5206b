"""The matrix itself. Each cell is the router's own answer for an example call."""

import os
from collections.abc import Iterable, Iterator
from typing import Any, NamedTuple

from opplugin import chips, loading, settings
from opplugin.dtypes import BY_NAME, EXTENDED, DType, as_dtype
from opplugin.matrix.examples import INVALID_CALL, Example, examples
from opplugin.ops.introspection import operator_name, operators
from opplugin.router.explain import predicted_route
from opplugin.router.route import ACLNN, Route
from opplugin.settings import Settings

UNDEFINED = "undefined"
"""The outcome where the operator has no meaning for the dtype, on any chip."""

DTYPES = sorted(
    (dtype for dtype in BY_NAME.values() if dtype not in EXTENDED),
    key=lambda dtype: (dtype.category, dtype.kind == "i", dtype.itemsize),
)


class Cell(NamedTuple):
    op: str
    api: str
    dtype: str
    soc: str
    route: Route

    @property
    def outcome(self) -> str:
        """One of aicore, aicpu, legacy, refused, unknown and undefined."""
        return self.route.outcome


class Matrix:
    """Iterating gives each `Cell`. An operator has a row on each chip for each of its aclnn APIs."""

    def __init__(self, cells: Iterable[Cell]) -> None:
        self.cells = list(cells)
        self.dtypes = list(dict.fromkeys(cell.dtype for cell in self.cells))
        self.socs = list(dict.fromkeys(cell.soc for cell in self.cells))
        self.rows: dict[tuple[str, str, str], list[Cell]] = {}
        """From operator, API and chip to a cell for each of `dtypes`."""
        for cell in self.cells:
            self.rows.setdefault((cell.op, cell.api, cell.soc), []).append(cell)

    def __iter__(self) -> Iterator[Cell]:
        return iter(self.cells)

    def __len__(self) -> int:
        return len(self.cells)

    def __getitem__(self, key: tuple[str, Any, str]) -> Cell:
        """`matrix[op, dtype, soc]`, for the operator's first API. An API's name in place of `op` picks it."""
        name, dtype, soc = key
        wanted = as_dtype(dtype).name
        for (op, api, chip), cells in self.rows.items():
            if name in (op, api) and chip == soc and wanted in self.dtypes:
                return cells[self.dtypes.index(wanted)]
        raise KeyError(key)

    def to_markdown(self) -> str:
        return _formats().markdown(self)

    def to_json(self) -> str:
        return _formats().as_json(self)

    def to_html(self) -> str:
        """One page with a filter box, which loads nothing else."""
        return _formats().page(self)


def _formats() -> Any:
    return loading.module("opplugin.matrix.formats")


def compatibility_matrix(
    ops: str | Iterable[str] | None = None,
    dtypes: Any = None,
    socs: str | os.PathLike[str] | Iterable[str | os.PathLike[str]] | None = None,
) -> Matrix:
    """The route of each operator for each dtype on each chip; all of them unless named.

    Settings other than `soc` apply as they do to a call. Nothing is compiled or run.
    """
    names = dict.fromkeys(map(operator_name, _listed(ops, operators())))
    types = dict.fromkeys(map(as_dtype, _listed(dtypes, DTYPES)))
    by_chip: dict[str, Settings] = {}
    for soc in _listed(socs, chips.NAMES):
        with settings.options(soc=soc):
            current = settings.current()
        chip = chips.profile_of(current.soc)
        name = chips.HOST if chip is None else chip.name
        if by_chip.setdefault(name, current) != current:
            raise ValueError(f"two profiles are named {name!r}; set another name in the file")
    return Matrix(cell for op in names for cell in _cells(op, types, by_chip))


def _listed(given: Any, everything: Iterable[Any]) -> Iterable[Any]:
    if given is None:
        return everything
    return given if isinstance(given, Iterable) and not isinstance(given, str) else [given]


def _cells(op: str, types: Iterable[DType], by_chip: dict[str, Settings]) -> Iterator[Cell]:
    found = examples(op)
    for example, dtype in ((example, dtype) for example in found for dtype in types):
        for soc, route in _routes(example, dtype, by_chip):
            yield Cell(op, example.api, dtype.name, soc, route)
    for dtype in () if found else types:
        for soc in by_chip:
            route = Route(ACLNN, "", f"no example call of {op} was found", soc=soc, known=False)
            yield Cell(op, "", dtype.name, soc, route)


def _routes(example: Example, dtype: DType, by_chip: dict[str, Settings]) -> list[tuple[str, Route]]:
    try:
        described = example.describe(dtype)
    except INVALID_CALL as error:
        return [(soc, Route(UNDEFINED, example.api, str(error), soc=soc)) for soc in by_chip]
    schema = example.operator.schema
    return [(soc, predicted_route(schema, described, current)) for soc, current in by_chip.items()]
