"""Errors with upstream's status codes, and warnings that point at the caller's line."""

import enum
import os
import re
import sys
import warnings
from types import FrameType
from typing import Any

PACKAGE_FOLDER = os.path.dirname(__file__) + os.sep
_NAME_PREFIX = re.compile(r"^\w+\(\): ")


class Status(enum.IntEnum):
    """The aclnn status codes that opplugin can return."""

    PARAM_NULLPTR = 161001
    PARAM_INVALID = 161002
    RUNTIME_ERROR = 361001
    FIND_KERNEL_ERROR = 561003


class AclnnError(RuntimeError):
    """An aclnn call was refused. `status` is the code that CANN would return."""

    advice: Any = None
    """When a chip refuses a dtype, one that would reach AICore, as in `Route.advice`."""

    def __init__(self, message: str, status: Status = Status.PARAM_INVALID) -> None:
        super().__init__(message)
        self.status = status

    def __str__(self) -> str:
        return f"{self.args[0]} (error {self.status.value}, ACLNN_ERR_{self.status.name})"

    def __reduce__(self) -> tuple[Any, ...]:
        return type(self), (self.args[0], self.status)


class StrictError(RuntimeError):
    """Under `strict`, a call would have run on AICPU or on the legacy tier."""


class OutShapeError(RuntimeError):
    """`out` does not have the shape of the result."""


class CompileError(TypeError):
    """numba cannot compile a formula."""


class UnsupportedError(Exception):
    """The aclnn tier cannot take a call. Raised only while planning, so the router can still go legacy."""


def name_operator(error: BaseException, name: str) -> None:
    """Start an error's message with the operator's name, in place of any inner layer's."""
    if error.args and isinstance(error.args[0], str):
        error.args = (f"{name}(): {_NAME_PREFIX.sub('', error.args[0])}", *error.args[1:])


def warn(message: str, category: type[Warning] = UserWarning) -> None:
    """Warn at the first frame outside this package."""
    level = 1
    frame: FrameType | None = sys._getframe()
    while frame is not None and frame.f_code.co_filename.startswith(PACKAGE_FOLDER):
        frame, level = frame.f_back, level + 1
    warnings.warn(message, category, stacklevel=level)
