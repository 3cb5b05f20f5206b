"""Asking about operators, and about the calls made to them."""

from __future__ import annotations

from collections.abc import Callable
from contextlib import AbstractContextManager
from typing import TYPE_CHECKING, Any

from opplugin import loading, plugins
from opplugin.ops.declare import PUBLIC
from opplugin.registry import unknown

if TYPE_CHECKING:
    from opplugin.router.profiler import Profile
    from opplugin.router.route import Route


def operators() -> list[str]:
    """The names of all operators, in-place forms and those of other packages included."""
    plugins.load()
    return sorted(PUBLIC)


def operator_name(spelling: str) -> str:
    """An operator's name as typed, in its one spelling."""
    plugins.load()
    for name in (spelling, spelling.strip().lower()):
        if name in PUBLIC:
            return name
    raise ValueError(unknown("operator", spelling, PUBLIC))


def explain(op: str | Callable[..., Any], /, *args: Any, **kwargs: Any) -> Route:
    """The route that `op(*args, **kwargs)` would take under the current settings. Nothing is run.

    Print it for the reason, and for a dtype that would reach AICore if the call does not.
    """
    function = PUBLIC[operator_name(op)] if isinstance(op, str) else op
    return loading.module("opplugin.router.explain").explain_call(function, *args, **kwargs)


def profile(max_events: int = 100_000) -> AbstractContextManager[Profile]:
    """Record each call that this thread or task makes in a `with` block. Blocks nest.

    The `Profile` keeps the latest `max_events` calls as `events`, and totals over all of them.
    """
    return loading.module("opplugin.router.profiler").recording(max_events)
