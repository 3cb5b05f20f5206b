"""The route that a call would take, without running it."""

from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

from opplugin import chips, errors, settings
from opplugin.errors import AclnnError
from opplugin.meta import intake
from opplugin.meta.schema import Described, Schema
from opplugin.router import compatibility
from opplugin.router.operator import Operator, native_like
from opplugin.router.route import ACLNN, LEGACY, REFUSED, Route
from opplugin.settings import Scope, Settings


def as_route(api: str, decision: Any, current: Settings) -> Route:
    """The route for what the router decided: a plan, the reason to go legacy, or a refusal."""
    chip = chips.profile_of(current.soc)
    soc = chips.HOST if chip is None else chip.name
    if isinstance(decision, AclnnError):
        return Route(REFUSED, api, str(decision), soc=soc, advice=decision.advice)
    if isinstance(decision, str):
        return Route(LEGACY, api, decision, soc=soc)
    launches = tuple(decision.launches)
    if (placement := decision.placement) is None:
        slow = [
            f"{op} has no vector kernel for {dtype}" for op, core, dtype in launches if core == chips.AICPU
        ]
        return Route(ACLNN, api, "; ".join(dict.fromkeys(slow)) or "this CPU vectorises it", launches, soc)
    reason, _, cast, notes, advice, _ = placement
    return Route(ACLNN, api, reason, launches, soc, placement.known, (cast,) if cast else (), advice, notes)


def _route(api: str, decide: Callable[[], Any], current: Settings) -> Route:
    try:
        return as_route(api, decide(), current)
    except AclnnError as refusal:
        return as_route(api, refusal, current)


def route_of(operator: Operator, scope: Scope, out: Any, arguments: Sequence[Any]) -> Route:
    """The route of a call whose arguments are plain. Its kernels are compiled and its plan is kept."""
    if (plan := operator.cached_plan(scope, out, arguments)) is not None:
        return as_route(plan.api, plan, scope.settings)
    described = operator.schema.describe(out, arguments)
    if not intake.is_native(out):
        return route_of(operator, scope, native_like(out), arguments)
    return _route(described.api, lambda: operator.plan(scope, described, out, arguments), scope.settings)


def predicted_route(schema: Schema, described: Described, current: Settings) -> Route:
    """The route if numba works. Nothing is compiled."""
    return _route(described.api, lambda: compatibility.choose(schema, described, current), current)


class Intercepted(NamedTuple):
    """What an observer receives."""

    operator: Operator
    scope: Scope
    out: Any
    arguments: Sequence[Any]


class _Stopped(BaseException):
    """Unwinds a call, through any adapter, once it has reached the router."""


def _stop(*call: Any) -> None:
    raise _Stopped(Intercepted(*call))


def first_call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Intercepted:
    """The first call that a function makes to the router, which is not run."""
    try:
        with settings.observed(_stop):
            function(*args, **kwargs)
    except _Stopped as stopped:
        return stopped.args[0]
    raise TypeError(f"explain(): {function!r} called no operator of opplugin")


def explain_call(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Route:
    call = first_call(function, *args, **kwargs)
    try:
        with settings.entered(call.scope.plans):
            return route_of(*call)
    except Exception as error:
        errors.name_operator(error, call.operator.schema.name)
        raise
