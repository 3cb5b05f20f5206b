"""The kernels of the "npu" device. Each runs its call on CPU twins of the tensors."""

import contextlib
import functools
from collections.abc import Iterator
from typing import Any

import torch

from opplugin.torch import calls, formats, memory, mode, npu_api, table
from opplugin.torch.calls import CPU, Arguments, Keywords

KEY = "PrivateUse1"
aten = torch.ops.aten

_ONLY_RELABEL = """
    as_strided view _reshape_alias unfold view_as_real view_as_complex is_set_to set_.source_Storage
    set_.source_Tensor set_.source_Storage_storage_offset
""".split()
"""The CPU's kernels serve as they are."""
_PREEMPTED = ["empty.memory_format", "empty_strided", "clone", "convolution", "convolution_backward"]
"""Torch has a generic kernel for these, which it would prefer to a device's fallback."""
_TAKE_HOST_INDICES = frozenset({"index", "index_put", "index_put_", "_index_put_impl_"})

_interception = mode.ROUTING


@contextlib.contextmanager
def intercepted_by(interception: mode.Interception) -> Iterator[None]:
    """Send the device's calls, from every thread, elsewhere than to the router."""
    global _interception
    before, _interception = _interception, interception
    try:
        yield
    finally:
        _interception = before


def _to_host(value: Any, twins: dict[int, tuple[Any, Any]]) -> Any:
    if isinstance(value, torch.Tensor) and not value.is_cpu:
        twin = memory.on_host(value)
        twins[id(twin)] = value, twin
        return twin
    if isinstance(value, list | tuple):
        return [_to_host(item, twins) for item in value]
    if isinstance(value, torch.device):
        npu_api.set_device(value)
        return CPU
    return value


def _to_npu(value: Any, twins: dict[int, tuple[Any, Any]], tag: formats.Format | None) -> Any:
    if isinstance(value, list | tuple):
        return type(value)(_to_npu(item, twins, tag) for item in value)
    if not isinstance(value, torch.Tensor):
        return value
    if id(value) in twins:
        return twins[id(value)][0]
    result = memory.on_npu(value)
    if tag is not None:
        formats.set_tag(result, tag)
    return result


def _check_devices(op: Any, args: Arguments, kwargs: Keywords) -> None:
    checked = args[:1] if table.name_of(op) in _TAKE_HOST_INDICES else args
    for tensor in calls.tensors_in(checked, kwargs):
        if tensor.is_cpu and tensor.ndim:
            raise RuntimeError(
                f"Expected all tensors to be on the same device, but {op} got both npu:0 and cpu"
            )


def _run(op: Any, *args: Any, **kwargs: Any) -> Any:
    _check_devices(op, args, kwargs)
    if kwargs.get("pin_memory"):
        raise RuntimeError("Only dense CPU tensors can be pinned")
    twins: dict[int, tuple[Any, Any]] = {}
    host_args = _to_host(args, twins)
    host_kwargs = {name: _to_host(value, twins) for name, value in kwargs.items()}
    tag = formats.leading_tag([tensor for tensor, _ in twins.values()])
    try:
        with formats.routing(tag):
            results = _interception.run(op, host_args, host_kwargs)
    finally:
        for tensor, twin in twins.values() if op._schema.is_mutable else ():
            memory.follow(tensor, twin)
    if tag is not None and torch.Tag.out in op.tags:  # torch writes many operators as `empty`, then `out=`
        for out in calls.tensors_in((), kwargs):
            if not out.is_cpu and out.numel() * out.itemsize == out.untyped_storage().nbytes():
                formats.set_tag(out, tag)
    return _to_npu(results, twins, tag)


def _copy_from(source: Any, target: Any, non_blocking: bool = False) -> Any:
    if source.is_cpu or target.is_cpu:  # a transfer is no operator
        _to_host(target, {}).copy_(_to_host(source, {}))
    else:
        _run(aten.copy_.default, target, source)
    return target


def _to_copy(source: Any, *, device: Any = None, **options: Any) -> Any:
    """A transfer has always finished by the time it returns, so it needs no pinned memory."""
    options.update(non_blocking=False, pin_memory=None)
    start, end = source.device.type, (device or source.device).type
    if start == end:
        npu_api.set_device(device)
        return _run(aten._to_copy.default, source, **options)
    if start == "npu":
        source = memory.on_host(source)
    copy = aten._to_copy(source, device=_to_host(device, {}) if end == "npu" else device, **options)
    return memory.on_npu(copy) if end == "npu" else copy


def _can_share_a_parameter(*pair: Any) -> bool:
    """If not, `module.to("npu")` makes new Parameters, which silently unties shared weights."""
    return all(
        each.device.type in ("cpu", "npu")
        and each.layout is torch.strided
        and not (each.is_quantized or each.is_nested)
        for each in pair
    )


def register_kernels(operators: Any, fallbacks: Any) -> None:
    """With a `torch.library.Library` for aten, and one for every namespace."""
    fallbacks.fallback(_run, KEY)
    for op in {*table.overloads(), *map(table.overload_named, _PREEMPTED)} - {aten.copy_.default}:
        operators.impl(op, functools.partial(_run, op), KEY)
    for name in _ONLY_RELABEL:
        operators.impl(
            name, torch.library.get_kernel(f"aten::{name}", "CPU").call_boxed, KEY, with_keyset=True
        )
    operators.impl("_to_copy", _to_copy, KEY)
    operators.impl("_copy_from", _copy_from, KEY)
    for key in "Conjugate", "Negative":  # their fallbacks resolve a lazy view by copying it, without end
        operators.impl("_copy_from", torch.library.fallthrough_kernel, key)
    for key in KEY, f"Autograd{KEY}":
        operators.impl("_has_compatible_shallow_copy_type", _can_share_a_parameter, key)
    operators.impl("_pin_memory", lambda tensor, device=None: tensor.clone(), "CPU")
    operators.impl("record_stream", lambda tensor, stream: None, KEY)
