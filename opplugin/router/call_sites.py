"""The line of the user's code that led to a call."""

import sys
from types import FrameType
from typing import NamedTuple

from opplugin.errors import PACKAGE_FOLDER

_CALLING_LIBRARIES = frozenset({"torch", "xarray", "dask"})
"""These stand between the user and the router when an adapter is at work."""


class CallSite(NamedTuple):
    file: str
    line: int
    function: str

    def __str__(self) -> str:
        return f"{self.file}:{self.line}" if self.line else self.file


def call_site() -> CallSite:
    frame: FrameType = sys._getframe()
    while frame.f_back is not None and (
        frame.f_code.co_filename.startswith(PACKAGE_FOLDER)
        or str(frame.f_globals.get("__name__")).partition(".")[0] in _CALLING_LIBRARIES
    ):
        frame = frame.f_back
    return CallSite(frame.f_code.co_filename, frame.f_lineno, frame.f_code.co_name)
