"""Chip profiles: which dtypes each chip takes, and on which core. Only their names load with opplugin."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Any

from opplugin import loading
from opplugin.registry import unknown

if TYPE_CHECKING:
    from opplugin.chips.profile import ChipProfile

HOST = "host"
ASCEND = ("ascend910", "ascend910b", "ascend310p", "ascend950")
NAMES = (HOST, *ASCEND)
AICORE, AICPU = "aicore", "aicpu"

_ALIASES = {"ascend910a": "ascend910", "ascend910_93": "ascend910b", "ascend910_95": "ascend950"}


class ProfileFile(str):
    """The path of a user's profile, with the text that it held. Once edited, it shares no plan."""

    text: str

    def __eq__(self, other: object) -> bool:
        return str(self) == other and getattr(other, "text", self.text) == self.text

    def __ne__(self, other: object) -> bool:
        return not self == other

    __hash__ = str.__hash__


def canonical_name(soc: Any) -> str:
    """A profile's name as typed, in its one spelling, or a file that has been read and found valid."""
    if isinstance(soc, ProfileFile):
        return soc
    if isinstance(soc, os.PathLike) or (isinstance(soc, str) and soc.strip().lower().endswith(".toml")):
        return _read(Path(soc.strip() if isinstance(soc, str) else soc).expanduser().absolute())
    name = str(soc).strip().lower()
    if (name := _ALIASES.get(name, name)) not in NAMES:
        hint = unknown("chip", soc, NAMES)
        raise ValueError(f"{hint} (choose one of {', '.join(NAMES)}, or the path of a .toml file)")
    return name


def _read(path: Path) -> ProfileFile:
    file = ProfileFile(path)
    try:
        if path.exists() and not path.is_file():
            raise ValueError(f"{path} is not a file")
        file.text = path.read_text(encoding="utf-8-sig")
    except OSError as error:
        raise ValueError(f"cannot read {path}: {error.strerror}") from None
    profile_of(file)
    return file


def profile_of(soc: str) -> "ChipProfile | None":
    """The facts for a canonical name. `host` has none: it routes by the L0 ops' own lists."""
    return None if soc == HOST else loading.module("opplugin.chips.profile").load(soc)
