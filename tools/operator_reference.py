"""Writes docs/operators.md from the registry: `python -m tools.operator_reference`."""

import inspect
import itertools
from collections.abc import Iterator
from pathlib import Path

import opplugin
from opplugin import dtypes
from opplugin.matrix.cells import DTYPES, UNDEFINED
from opplugin.matrix.formats import markdown_table
from opplugin.meta.intake import MISSING
from opplugin.ops.declare import PUBLIC

PAGE = Path(__file__).parents[1] / "docs" / "operators.md"

_FAMILIES = "opplugin.ops."
_GROUPS = {"integers": dtypes.INTEGERS, "floats": dtypes.FLOATS, "complex": dtypes.COMPLEX}
_INTRODUCTION = """\
# Operators

<!-- Written by `python -m tools.operator_reference`. Edit the docstrings, not this page. -->

There are {count} operators, and {in_place} in-place forms. Each is `opplugin.<name>` and has PyTorch's
arguments; `axis=` and `keepdims=` stand for `dim` and `keepdim`. The dtypes are those that the operator is
defined for. A chip may take fewer: see [chips.md](chips.md), or run `opplugin matrix --op <name>`.
"""


def _signature(name: str) -> str:
    parameters = [
        parameter.replace(annotation=parameter.empty)
        for parameter in inspect.signature(PUBLIC[name]).parameters.values()
        if parameter.default is not MISSING or parameter.name not in ("axis", "keepdims")
    ]
    return f"{name}{inspect.Signature(parameters)}"


def _dtype_words(names: set[str]) -> str:
    if len(names) == len(DTYPES):
        return "all"
    words = {dtype.name: dtype.name for dtype in DTYPES if dtype.name in names}
    for group, members in _GROUPS.items():
        if (member_names := {dtype.name for dtype in members - dtypes.EXTENDED}) <= names:
            words.update(dict.fromkeys(member_names, group))
    return ", ".join(dict.fromkeys(words.values()))


def _entry(name: str) -> Iterator[str]:
    cells = opplugin.compatibility_matrix(name, socs="host").cells
    facts = [
        f"Dtypes: {_dtype_words({cell.dtype for cell in cells if cell.outcome != UNDEFINED})}.",
        f"aclnn: {', '.join(dict.fromkeys(f'`{cell.api}`' for cell in cells))}.",
        *([f"In place: `{name}_`."] if f"{name}_" in PUBLIC else []),
    ]
    yield f"### {name}"
    yield f"```text\n{_signature(name)}\n```"
    yield inspect.cleandoc(PUBLIC[name].__doc__ or "")
    yield " ".join(facts)


def _family(name: str) -> str:
    return PUBLIC[name].__module__.removeprefix(_FAMILIES).capitalize()


def page() -> str:
    built_in = [name for name in opplugin.operators() if PUBLIC[name].__module__.startswith(_FAMILIES)]
    plain = sorted((name for name in built_in if not name.endswith("_")), key=_family)
    families = {family: list(names) for family, names in itertools.groupby(plain, _family)}
    index = [
        [family, ", ".join(f"[{name}](#{name})" for name in names)] for family, names in families.items()
    ]
    blocks = [
        _INTRODUCTION.format(count=len(plain), in_place=len(built_in) - len(plain)).strip(),
        markdown_table([["Family", "Operators"], *index]),
    ]
    for family, names in families.items():
        blocks += [f"## {family}", *(block for name in names for block in _entry(name))]
    return "\n\n".join(blocks) + "\n"


if __name__ == "__main__":
    PAGE.write_text(page(), encoding="utf-8")
