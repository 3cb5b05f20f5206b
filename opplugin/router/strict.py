"""Strict mode. An offending plan is never cached, so each such call comes here, and no other call pays."""

from collections.abc import Callable
from typing import Any

from opplugin.errors import AclnnError, StrictError
from opplugin.router.call_sites import call_site
from opplugin.router.explain import as_route
from opplugin.settings import Settings


def allows(plan: Any, current: Settings) -> bool:
    return as_route(plan.api, plan, current).passes_strict


def checked(api: str, decide: Callable[[], Any], current: Settings) -> Any:
    """The router's decision, if it is a plan that stays off AICPU."""
    try:
        decision = decide()
    except AclnnError as refusal:
        refusal.args = (f"strict mode rejects the call at {call_site()}: {refusal.args[0]}",)
        raise
    route = as_route(api, decision, current)
    if not route.passes_strict:
        raise StrictError(f"strict mode rejects the call at {call_site()}: {route}")
    return decision
