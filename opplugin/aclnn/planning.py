"""Phase one: from a described call to a plan that the native entry can run."""

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

from opplugin import chips, errors
from opplugin.aclnn.apis import planner_for
from opplugin.aclnn.executor import Executor
from opplugin.chips.placement import Launch, Placement
from opplugin.dtypes import EXTENDED, UINT8
from opplugin.errors import UnsupportedError
from opplugin.meta.schema import Borrowed, Described, Schema
from opplugin.meta.tensor import Tensor, empty
from opplugin.runtime import program
from opplugin.runtime.program import Guard, Step
from opplugin.settings import Settings


class Plan(NamedTuple):
    """The native entry reads the first field. It holds no array of the call that it was made for."""

    program: bytes
    api: str
    launches: list[Launch]
    allocated: tuple[Tensor, ...]
    workspace_size: int
    kept: Any
    placement: Placement | None = None


class Outline(NamedTuple):
    """What a route shows of a plan."""

    launches: list[Launch]
    placement: Placement | None


def plan_launches(schema: Schema, described: Described, settings: Settings) -> Executor:
    """Ask the API for its launches, and place them on the chip's cores. Nothing is compiled."""
    api, call, tensors, _, has_out = described
    planner = planner_for(schema.overload if isinstance(schema.api, Borrowed) else api, schema.family)
    if planner is None or api in settings.disable:
        raise UnsupportedError(f"{api} is {'disabled' if planner else 'missing'}")
    arrays = [*filter(None, tensors), *call.results]
    chip = chips.profile_of(settings.soc)
    placement = None if chip is None else chip.place(api, call.dtype, arrays)
    for tensor in arrays:
        if tensor.stored in EXTENDED:
            raise UnsupportedError(f"{api} does not take {tensor.stored}")
    executor = Executor(len(tensors) + (0 if has_out else len(call.results)))
    planner(executor, *call.results, *call.arguments)
    executor.placement = executor.placement or placement  # a fused plan has judged its own operators
    # A chip can move a launch to AICPU, but cannot make this CPU vectorise one.
    if placement and placement.launch and placement.launch.core == chips.AICPU:
        executor.launches = [launch._replace(core=chips.AICPU) for launch in executor.launches]
    return executor


def _reported_launches(executor: Executor) -> list[Launch]:
    """The chip's own op where its profile names one, however many kernels stand in for it here."""
    placed = executor.placement and executor.placement.launch
    return [placed] if placed else executor.launches


def outline(schema: Schema, described: Described, settings: Settings) -> Outline:
    executor = plan_launches(schema, described, settings)
    return Outline(_reported_launches(executor), executor.placement)


def make_plan(schema: Schema, described: Described, settings: Settings) -> Plan:
    """Raises `UnsupportedError` if this tier cannot take the call, `AclnnError` if the chip refuses it."""
    executor = plan_launches(schema, described, settings)
    api, call, _, _, has_out = described
    steps = executor.steps()
    if (warning := call.warning) is not None:
        steps.insert(0, Step(0, callback=lambda *_: errors.warn(warning)))
    results = () if has_out else call.results
    allocated = results
    if executor.workspace_size:
        allocated = (*results, empty((executor.workspace_size,), UINT8))
    if len(allocated) > program.MAX_ALLOCATIONS:
        raise UnsupportedError(f"{api} allocates at most {program.MAX_ALLOCATIONS} arrays")
    guards = _guards(described) if has_out else ()
    kept = [step.callback and functools.partial(_naming_errors, schema.name, step.callback) for step in steps]
    packed = program.pack(guards, allocated, len(results), steps, kept, settings.num_threads)
    kept += executor.kept
    return Plan(
        packed,
        api,
        _reported_launches(executor),
        allocated,
        executor.workspace_size,
        kept,
        executor.placement,
    )


def _naming_errors(name: str, callback: Callable[..., Any], *objects: Any) -> Any:
    try:
        return callback(*objects)
    except Exception as error:
        errors.name_operator(error, name)
        raise


def _guards(described: Described) -> list[Guard]:
    return [
        Guard(out.slot, *out.extent(), other.slot, *other.extent(), may_coincide)
        for out, other, may_coincide in described.hazards()
    ]
