"""Upstream's two calls: phase one validates and plans, phase two runs the plan, as often as wanted."""

import functools
from typing import Any, NoReturn

from opplugin import plugins, settings
from opplugin.aclnn.planning import Plan, make_plan
from opplugin.errors import AclnnError, Status, UnsupportedError
from opplugin.meta import intake
from opplugin.meta.schema import BY_API, Described, Schema
from opplugin.meta.tensor import Tensor
from opplugin.registry import unknown
from opplugin.runtime.native.entry import Entry, bind


class OpExecutor:
    """A plan for arguments of certain dtypes, shapes and strides."""

    def __init__(self, schema: Schema, out: Any, arguments: tuple[Any, ...]) -> None:
        self._schema, self._planned_for = schema, (out, arguments)
        out, plain = _plain(schema, out, arguments)
        described = schema.describe(out, plain)
        self._plan: Plan = make_plan(schema, described, settings.current())
        self._key = _entry(schema).key(out, *plain)
        self._plan.kept.append(plain)
        self._layout, self._read_values = _layout(described), described.depends_on_values()
        if not intake.is_native(out):
            raise UnsupportedError("it takes no unaligned or byte-swapped out")
        self.api = self._plan.api
        self.launches = tuple(self._plan.launches)
        """The launcher list: each has its L0 `op` and its `core`."""
        self.tensors = self._plan.allocated
        """What each run allocates: the results unless there is `out`, then the workspace if any."""
        self.workspace_size = self._plan.workspace_size

    def _run(self, out: Any, arguments: tuple[Any, ...]) -> Any:
        target, plain = _plain(self._schema, out, arguments)
        entry = _entry(self._schema)
        if entry.key(target, *plain) != self._key or self._read_values:
            described = self._schema.describe(target, plain)
            if _layout(described) != self._layout or not intake.is_native(target):
                raise AclnnError(f"it was planned for {self._layout}, but got {_layout(described)}")
        entry.log(self._plan)
        result = entry.run(target, *plain, self._plan)
        return result if out is None else out


def _plain(schema: Schema, out: Any, arguments: tuple[Any, ...]) -> tuple[Any, list[Any]]:
    if len(arguments) > len(schema.parameters):
        raise TypeError(f"it takes {', '.join(parameter.name for parameter in schema.parameters)}")
    arguments += tuple(parameter.default for parameter in schema.parameters[len(arguments) :])
    out = arguments[0] if schema.in_place and out is None else out
    return None if out is None else intake.plain_out(out), intake.plain_arguments(schema, arguments)


def _layout(described: Described) -> str:
    """All that a plan depends on, as text."""
    slots = [
        tensor
        and (f"{tensor.stored} number" if tensor.is_number else f"{tensor} with strides {tensor.strides}")
        for tensor in described.tensors[1:]
    ]
    read = [
        f"{given} from slot {given.slot}" if type(given) is Tensor else given
        for given in described.call.arguments
    ]
    return f"out and arguments {slots}, read as {read}"


def _overlapping(*_: Any) -> NoReturn:
    raise AclnnError("an output overlaps another argument")


@functools.cache
def _entry(schema: Schema) -> Entry:
    return bind(schema, _overlapping, _overlapping)


def get_workspace_size(api: str, *arguments: Any, out: Any = None) -> tuple[int, OpExecutor]:
    """Phase one. The arguments are the operator's, in order; `aclnnInplace` APIs write to the first.

    Returns the bytes of workspace that a run uses, and the executor. Nothing falls back to legacy:
    every refusal is an `AclnnError` with upstream's status.
    """
    plugins.load()
    if api not in BY_API:
        raise AclnnError(unknown("aclnn API", api, BY_API), Status.FIND_KERNEL_ERROR)
    try:
        executor = OpExecutor(BY_API[api], out, arguments)
    except _REFUSALS as error:
        raise _as_aclnn_error(api, error, arguments) from error
    return executor.workspace_size, executor


def execute(executor: OpExecutor, *arguments: Any, out: Any = None) -> Any:
    """Phase two, on the arrays of phase one or on new ones laid out alike. Returns the results."""
    if not arguments:
        planned_out, arguments = executor._planned_for
        out = planned_out if out is None else out
    try:
        return executor._run(out, arguments)
    except IndexError:  # a kernel's finding, not a refusal
        raise
    except _REFUSALS as error:
        raise _as_aclnn_error(executor.api, error, arguments) from error


_REFUSALS = TypeError, ValueError, IndexError, RuntimeError, OverflowError, UnsupportedError


def _as_aclnn_error(api: str, error: Exception, arguments: tuple[Any, ...]) -> AclnnError:
    if isinstance(error, UnsupportedError):
        status = Status.FIND_KERNEL_ERROR
    elif isinstance(error, TypeError) and arguments and arguments[0] is None:
        status = Status.PARAM_NULLPTR
    else:
        status = getattr(error, "status", Status.PARAM_INVALID)
    return AclnnError(f"{api}: {error.args[0]}", status)
