"""Asking about operators without running them."""

from collections.abc import Callable
from typing import Any

from opplugin.ops.declare import PUBLIC
from opplugin.registry import unknown
from opplugin.router.explain import Route, explain_call


def operators() -> list[str]:
    """The names of all operators, in-place forms included."""
    return sorted(PUBLIC)


def explain(op: str | Callable[..., Any], /, *args: Any, **kwargs: Any) -> Route:
    """The route that `op(*args, **kwargs)` would take under the current settings. Nothing is run."""
    if isinstance(op, str):
        if op.lower() not in PUBLIC:
            raise ValueError(unknown("operator", op, PUBLIC))
        op = PUBLIC[op.lower()]
    return explain_call(op, *args, **kwargs)
