"""One overload of an operator: the way from its public function to a tier."""

import functools
import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from opplugin import dtypes, errors, loading, settings
from opplugin.meta import intake
from opplugin.meta.schema import Described, Schema
from opplugin.router import compatibility, foreign
from opplugin.settings import Scope


class Operator:
    """`call(out, *arguments)` runs it. Once it has an aclnn plan, `call` is native code, which comes
    back to `_dispatch` only for what the plan cache cannot answer."""

    __slots__ = ("_entry", "call", "schema")

    def __init__(self, schema: Schema) -> None:
        self.schema = schema
        self.call: Callable[..., Any] = self._dispatch
        self._entry: Any = None

    def _dispatch(self, *arguments: Any) -> Any:
        try:
            if (adapter := foreign.adapter_for(arguments)) is not None:
                return adapter(self, arguments)
            out, scope = arguments[0], settings.scope()
            target = None if out is None else intake.plain_out(out)
            plain = intake.plain_arguments(self.schema, arguments[1:])
            result = (scope.observer or Operator.run)(self, scope, target, plain)
        except Exception as error:
            errors.name_operator(error, self.schema.name)
            raise
        return result if out is None else out

    def run(self, scope: Scope, out: Any, arguments: Sequence[Any]) -> Any:
        """Run a call whose arguments are plain."""
        plan = self.cached_plan(scope, out, arguments)
        if plan is None:
            described = self.schema.describe(out, arguments)
            if out is not None and not intake.is_native(out):
                return self._run_and_copy(out, *arguments)
            if scope.settings.strict:
                decide = functools.partial(self.plan, scope, described, out, arguments)
                plan = _strict().checked(described.api, decide, scope.settings)
            else:
                plan = self.plan(scope, described, out, arguments)
            if isinstance(plan, str):
                compatibility.log_fallback(plan)
                return self._run_legacy(described, out, arguments)
        self._entry.log(plan)
        return self._entry.run(out, *arguments, plan)

    def cached_plan(self, scope: Scope, out: Any, arguments: Sequence[Any]) -> Any:
        return scope.plans.get(self._entry.key(out, *arguments)) if self._entry else None

    def known_key(self, arguments: Sequence[Any]) -> bytes | None:
        """What tells calls without `out` apart for planning; None until the operator has had a plan."""
        return self._entry.key(None, *arguments) if self._entry else None

    def plan(self, scope: Scope, described: Described, out: Any, arguments: Sequence[Any]) -> Any:
        """The call's aclnn plan, now cached if it can be, or the reason to go legacy."""
        plans = scope.plans
        current = plans.settings
        plan = compatibility.choose(self.schema, described, current, lambda: self.key(out, arguments))
        if not isinstance(plan, str) and (not current.strict or _strict().allows(plan, current)):
            attributes = [arguments[position] for position in self.schema.attribute_positions]
            if not described.depends_on_values() and all(map(intake.is_unchanging, attributes)):
                plan.kept.append(attributes)
                plans.remember(self.key(out, arguments), plan)
        return plan

    def key(self, out: Any, arguments: Sequence[Any]) -> bytes:
        if self._entry is None:
            bind = loading.module("opplugin.runtime.native.entry").bind
            self._entry = bind(self.schema, self._dispatch, self._run_and_copy)
            self.call = self._entry.call
        return self._entry.key(out, *arguments)

    def _run_legacy(self, described: Described, out: Any, arguments: Sequence[Any]) -> Any:
        operators = loading.module("opplugin.legacy.operators")
        version = operators.VERSIONS.find(self.schema.overload, self.schema.family)
        if version is None:
            raise NotImplementedError("it has no legacy version")
        if described.has_out and _overlaps(described):
            return self._run_and_copy(out, *arguments)
        results = operators.run(version, described)
        return out if described.has_out else results[0] if len(results) == 1 else tuple(results)

    def _run_and_copy(self, out: Any, *arguments: Any) -> Any:
        """For an `out` that has passed its checks but cannot be written directly: read first, then write."""
        if any(np.shares_memory(*pair) for pair in itertools.combinations(_each(out), 2)):
            raise RuntimeError(f"{self.schema.name}(): the out arrays overlap each other")
        target = native_like(out)
        self.run(settings.scope(), target, intake.plain_arguments(self.schema, arguments))
        for array, result in zip(_each(out), _each(target), strict=True):
            np.copyto(array, result)
        return out


def native_like(out: Any) -> Any:
    """A new `out` that a kernel can write to."""
    arrays = tuple([np.empty_like(array, dtypes.from_numpy(array.dtype).numpy) for array in _each(out)])
    return arrays if len(arrays) > 1 else arrays[0]


def _strict() -> Any:
    return loading.module("opplugin.router.strict")


def _each(arrays: Any) -> Sequence[Any]:
    return arrays if isinstance(arrays, tuple | list) else (arrays,)


def _overlaps(described: Described) -> bool:
    values = described.values
    return any(
        np.may_share_memory(values[out.slot], values[other.slot])
        and not (values[out.slot] is values[other.slot] and may_coincide)
        for out, other, may_coincide in described.hazards()
    )
