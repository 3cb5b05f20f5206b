"""Imports the packages that add operators, through their `opplugin.operators` entry points."""

import logging
from collections.abc import Callable

from opplugin import loading

GROUP = "opplugin.operators"

logger = logging.getLogger("opplugin.plugins")

FAILURES: dict[str, str] = {}
"""Why each broken entry point was left out."""
_undo_lists: list[list[Callable[[], object]]] = []
_is_loaded = False


def on_failure(undo: Callable[[], object]) -> None:
    """Have a registration taken back if the package that is now being loaded turns out to be broken."""
    if _undo_lists:
        _undo_lists[-1].append(undo)


def load() -> None:
    """Done once, when the first call is planned or an unknown name is asked for."""
    global _is_loaded
    with loading.lock:
        if _is_loaded:
            return
        _is_loaded = True  # a package may call operators as it is imported
        try:
            points = loading.module("importlib.metadata").entry_points(group=GROUP)
        except Exception as error:  # some package's metadata is malformed
            points = ()
            _report(GROUP, error)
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
