"""The route that a call would take, without running it."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from opplugin import settings
from opplugin.errors import AclnnError
from opplugin.router.operator import Operator
from opplugin.settings import Scope


@dataclass(frozen=True)
class Route:
    tier: str
    """One of aclnn, legacy and refused."""
    api: str
    reason: str
    launches: tuple[Any, ...] = ()
    """On aclnn, each with its L0 `op` and its `core`, "aicore" or "aicpu"."""

    def __str__(self) -> str:
        launches = ", ".join(f"{launch.op} on {launch.core}" for launch in self.launches)
        return f"{self.tier}: {self.api} -> {launches}" if launches else f"{self.tier}: {self.reason}"


class _Routed(BaseException):
    """Unwinds the call being explained, through any adapter, once its route is known."""


def route_of(operator: Operator, scope: Scope, out: Any, arguments: Sequence[Any]) -> Route:
    described = operator.schema.describe(out, arguments)
    try:
        plan = operator.plan(scope, described, out, arguments)
    except AclnnError as refusal:
        return Route("refused", described.api, str(refusal))
    if isinstance(plan, str):
        return Route("legacy", described.api, plan)
    return Route("aclnn", plan.api, f"{plan.api} takes {described.call.dtype}", tuple(plan.launches))


def _stop_at_route(*call: Any) -> None:
    raise _Routed(route_of(*call))


def explain_call(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Route:
    try:
        with settings.entered(Scope(settings.current(), _stop_at_route)):
            function(*args, **kwargs)
    except _Routed as routed:
        return routed.args[0]
    raise TypeError(f"explain(): {function!r} called no operator of opplugin")
