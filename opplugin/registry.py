"""Tables of named things, whose modules are imported when a name is first asked for."""

import difflib
import pkgutil
from collections.abc import Iterable
from typing import TypeVar

from opplugin import loading

Entry = TypeVar("Entry")


class Registry(dict[str, Entry]):
    """What the modules of one package have registered, by name."""

    def __init__(self, package: str) -> None:
        self.package = package

    def find(self, name: str, family: str | None = None) -> Entry | None:
        """Look a name up. Knowing its family saves importing the other families."""
        if name not in self and family is not None and family in self._modules():
            loading.module(f"{self.package}.{family}")
        if name not in self:
            self.load_all()
        return self.get(name)

    def load_all(self) -> "Registry[Entry]":
        for module in self._modules():
            loading.module(f"{self.package}.{module}")
        return self

    def _modules(self) -> list[str]:
        return [module.name for module in pkgutil.iter_modules(loading.module(self.package).__path__)]


def unknown(kind: str, name: object, known: Iterable[str]) -> str:
    """The message for a name that does not exist, with the nearest ones that do."""
    by_lower_case = {choice.lower(): choice for choice in known}
    nearest = difflib.get_close_matches(str(name).lower(), by_lower_case, n=3, cutoff=0.5)
    hint = f"; did you mean {', '.join(by_lower_case[choice] for choice in nearest)}?" if nearest else ""
    return f"unknown {kind} {name!r}{hint}"
