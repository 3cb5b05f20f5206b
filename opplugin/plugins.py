"""Imports the packages that add operators, through their `opplugin.operators` entry points."""

import logging
from collections.abc import Callable

from opplugin import loading

GROUP = "opplugin.operators"

logger = logging.getLogger("opplugin.plugins")

FAILURES: dict[str, str] = {}
"""Why each broken entry point was left out."""
_undo_lists: list[list[Callable[[], object]]] = []
_has_begun = _has_ended = False


def on_failure(undo: Callable[[], object]) -> None:
    """Have a registration taken back if the package that is now being loaded turns out to be broken."""
    if _undo_lists:
        _undo_lists[-1].append(undo)


def load() -> None:
    """Done once, when the first call is planned or an unknown name is asked for."""
    global _has_begun, _has_ended
    if not _has_ended:
        with loading.lock:
            if not _has_begun:  # a package may call operators as it is imported
                _has_begun = True
                _import_all()
                _has_ended = True


def _import_all() -> None:
    try:
        points = loading.module("importlib.metadata").entry_points(group=GROUP)
    except Exception as error:  # some package's metadata is malformed
        return _report(GROUP, error)
    for point in sorted(points, key=lambda point: point.name):
        _undo_lists.append([])
        try:
            point.load()
        except (Exception, SystemExit) as error:
            for undo in reversed(_undo_lists[-1]):
                undo()
            _report(f"{point.name} = {point.value}", error)
        finally:
            _undo_lists.pop()


def _report(name: str, error: BaseException) -> None:
    FAILURES[name] = f"{type(error).__name__}: {error}"
    logger.warning("opplugin: leaving out the operators of entry point '%s': %s", name, FAILURES[name])
