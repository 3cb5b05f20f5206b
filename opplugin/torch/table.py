"""Which of our operators stands for an ATen overload, and how the arguments correspond.

The table is derived: an overload goes to the operator of its name if each of its arguments has a
parameter of that name, or a default that leaves it out. The exceptions are listed here.
"""

import functools
import keyword
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import torch

from opplugin.adapters.torch import memory_of
from opplugin.meta.intake import MISSING
from opplugin.meta.schema import Kind, Parameter
from opplugin.ops.declare import OVERLOADS
from opplugin.router.operator import Operator

_OUR_NAMES = {
    "clamp_min": "clamp",
    "clamp_max": "clamp",
    "clamp_min_": "clamp_",
    "clamp_max_": "clamp_",
    "zero_": "fill_",
}
"""Any other has ATen's name, without a leading underscore."""
_CONSTANTS = {"zero_": {"value": "0"}}
_OUR_PARAMETERS = {"self": "input", "indices": "input"}
"""What we call an argument, if we have no parameter of its own name."""
_ONLY_FOR_GRADIENTS = {
    "embedding": ("padding_idx", "scale_grad_by_freq", "sparse"),
    "gather": ("sparse_grad",),
}
_NEUTRAL = {
    "half_to_float": (False,),
    "pin_memory": (None, False),
    "layout": (None, torch.strided),
    "device": (None, torch.device("cpu")),
}
"""Arguments that we lack, and the values at which they change nothing. For others that is the default."""

ARRANGED: dict[str, Callable[[Any, Any], Any]] = {
    "native_batch_norm": lambda results, args: tuple(results[:3]),
    "native_layer_norm_backward": lambda results, args: tuple(
        [result if is_wanted else None for result, is_wanted in zip(results, args[-1], strict=True)]
    ),
}
"""Where ATen's results are not exactly ours."""

_VIEWS_AND_ALLOCATIONS = frozenset(
    """
    _unsafe_view unsafe_split unsafe_split_with_sizes _reshape_alias resize_ resize_as_ set_ record_stream
    empty empty_like empty_strided empty_permuted new_empty new_empty_strided scalar_tensor lift_fresh_copy
    _local_scalar_dense is_same_size is_set_to is_pinned _pin_memory _has_compatible_shallow_copy_type
    _assert_tensor_metadata _efficientzerotensor _fused_sdp_choice
    """.split()
)
_MADE_OF_OTHERS = frozenset(
    """
    zeros ones full zeros_like ones_like full_like new_zeros new_ones new_full clone _to_copy repeat rsub
    select_backward slice_backward
    """.split()
)
"""Torch allocates the result, with its own rules for dtype and layout, and an operator of ours fills it."""

_KEYS = torch._C.DispatchKey
_REDUCTIONS = "none", "mean", "sum"


class Declined(Exception):
    """The call is left to PyTorch, for the reason given."""


class Binding(NamedTuple):
    operator: Operator
    bind: Callable[..., tuple[Any, ...]]
    """From the overload's arguments to the operator's, with arrays for tensors. May raise `Declined`."""


def name_of(op: Any) -> str:
    return op._schema.name.partition("::")[2]


def overload_named(name: str) -> Any:
    packet, _, overload = name.partition(".")
    return getattr(getattr(torch.ops.aten, packet), overload or "default")


def _has_kernel(op: Any, key: Any) -> bool:
    return torch._C._dispatch_has_kernel(op.name()) and op.has_kernel_for_dispatch_key(key)


def computes_nothing(op: Any) -> bool:
    """Views, allocations, reading one number, and torch's bookkeeping."""
    return (
        op.namespace in ("profiler", "prim")
        or op.is_view
        or torch.Tag.inplace_view in op.tags
        or name_of(op) in _VIEWS_AND_ALLOCATIONS
    )


def decomposition_key(op: Any) -> Any:
    """The key of the kernel that writes the overload in terms of others, if that is the one to run."""
    if _has_kernel(op, _KEYS.CPU):
        return None
    if _has_kernel(op, _KEYS.CompositeImplicitAutograd):
        return _KEYS.CompositeImplicitAutograd
    if (
        op.namespace == "aten"
        and name_of(op) in _MADE_OF_OTHERS
        and _has_kernel(op, _KEYS.CompositeExplicitAutograd)
    ):
        return _KEYS.CompositeExplicitAutograd
    return None


@functools.cache
def binding_for(op: Any) -> Binding | None:
    if op.namespace != "aten" or computes_nothing(op) or decomposition_key(op) is not None:
        return None
    name = _OUR_NAMES.get(name_of(op), name_of(op).removeprefix("_"))
    for operator in OVERLOADS:
        is_namesake = operator.schema.name == name and operator.schema.family != "custom"
        if is_namesake and (bind := _binder(op, operator)) is not None:
            return Binding(operator, bind)
    return None


def overloads() -> list[Any]:
    """Every ATen overload that has one of our operators."""
    names = {
        prefix + operator.schema.name for operator in OVERLOADS for prefix in ("", "_")
    } | _OUR_NAMES.keys()
    packets = [getattr(torch.ops.aten, name) for name in sorted(names) if hasattr(torch.ops.aten, name)]
    found = [getattr(packet, overload) for packet in packets for overload in packet.overloads()]
    return [op for op in found if torch._C._dispatch_has_kernel(op.name()) and binding_for(op)]


def array_of(value: Any) -> Any:
    """Torch passes a number in place of a tensor that it made of one."""
    if not isinstance(value, torch.Tensor):
        return value
    if (array := memory_of(value)) is None:
        raise Declined("a tensor is not plain CPU memory of a dtype that opplugin has")
    return array


def _decline(name: str) -> None:
    raise Declined(f"opplugin does not take this value of '{name}'")


def _reading(argument: Any, parameter: Parameter) -> str | None:
    """The expression for our parameter's value, if the two are of one kind."""
    kind, name = str(argument.type), argument.name
    if "Tensor" in kind:
        if parameter.kind is Kind.ATTRIBUTE or ("List" in kind) != (parameter.kind is Kind.ARRAYS):
            return None
        return f"list(map(array_of, {name}))" if "List" in kind else f"array_of({name})"
    if parameter.kind in (Kind.ARRAY, Kind.ARRAYS):
        return None
    if name == "reduction" and isinstance(parameter.default, str):
        return f"reductions[{name}]"
    return f"{name} and intern({name})" if "str" in kind else name  # a plan's key holds a string's address


def _binder(op: Any, operator: Operator) -> Callable[..., tuple[Any, ...]] | None:
    """Generated, as binding by name on each call would cost more than most small kernels."""
    parameters = {parameter.name: parameter for parameter in operator.schema.parameters}
    ignored = _ONLY_FOR_GRADIENTS.get(name_of(op), ())
    scope: dict[str, Any] = {"array_of": array_of, "intern": sys.intern, "reductions": _REDUCTIONS}
    scope.update(decline=_decline, ours={name: each.default for name, each in parameters.items()}, theirs={})
    signature, checks, values = [], [], dict(_CONSTANTS.get(name_of(op), {}))
    for argument in op._schema.arguments:
        name, has_default = argument.name, argument.has_default_value()
        if keyword.iskeyword(name):
            return None
        if argument.kwarg_only and "*" not in signature:
            signature.append("*")
        signature.append(f"{name}=theirs['{name}']" if has_default else name)
        scope["theirs"][name] = argument.default_value
        if argument.is_out or name in ignored:
            continue
        ours = name if name in parameters else _OUR_PARAMETERS.get(name, name)
        if ours in parameters and ours not in values:
            if (reading := _reading(argument, parameters[ours])) is None:
                return None
            values[ours] = reading
        elif (has_default or name in _NEUTRAL) and "Tensor" not in str(argument.type):
            scope[f"neutral_{name}"] = _NEUTRAL.get(name, (argument.default_value,))
            checks.append(f"    if {name} not in neutral_{name}: decline('{name}')\n")
        else:
            return None
    if any(each.default is MISSING and name not in values for name, each in parameters.items()):
        return None
    returned = "".join(values.get(name, f"ours['{name}']") + ", " for name in parameters)
    exec(f"def bind({', '.join(signature)}):\n{''.join(checks)}    return ({returned})", scope)
    return scope["bind"]
