"""Strict mode. An offending plan is never cached, so each such call comes here, and no other call pays."""

import contextlib
from collections.abc import Callable, Iterator, Sequence
from typing import Any

from opplugin import settings
from opplugin.errors import AclnnError, StrictError
from opplugin.router.call_sites import call_site
from opplugin.router.explain import as_route
from opplugin.router.operator import Operator
from opplugin.settings import Scope, Settings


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


@contextlib.contextmanager
def enforced() -> Iterator[list[str]]:
    """Turn strict mode on for the process, and list this thread's offences, caught or not."""
    offences: list[str] = []
    run = settings.scope().observer or Operator.run

    def observe(operator: Operator, scope: Scope, out: Any, arguments: Sequence[Any]) -> Any:
        try:
            return run(operator, scope, out, arguments)
        except (StrictError, AclnnError) as error:
            if scope.settings.strict:
                offences.append(f"{operator.schema.name}(): {error}")
            raise

    with contextlib.ExitStack() as stack:
        stack.callback(settings.configure, strict=settings.configure().strict)
        settings.configure(strict=True)
        if not settings.current().strict:  # an `options` block is open
            stack.enter_context(settings.options(strict=True))
        stack.enter_context(settings.observed(observe))
        yield offences
