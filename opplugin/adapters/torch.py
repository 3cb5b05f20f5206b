"""CPU tensors go in and come out without a copy."""

import contextvars
from collections.abc import Callable
from typing import Any

import numpy as np
import torch
from torch import Tensor

from opplugin import loading, settings
from opplugin.dtypes import BFLOAT16
from opplugin.errors import OutShapeError, UnsupportedError
from opplugin.meta import intake
from opplugin.router.foreign import Adapter
from opplugin.router.operator import Operator

differentiable: contextvars.ContextVar[Adapter] = contextvars.ContextVar("opplugin.differentiable")
"""Takes over the calls that need a gradient, where `opplugin.torch` can provide one."""


_MAX_DIMS = 64  # NumPy's limit


class _NeedsGradient(RuntimeError):
    pass


def _view_in_python(tensor: Any) -> Any:
    if not tensor.is_cpu or tensor.layout is not torch.strided or tensor.is_nested:
        return None
    try:
        if tensor.numel() and not tensor.data_ptr():
            return None
        # `.numpy()` would stop the tensor's storage from ever being resized.
        if tensor.dtype is torch.bfloat16:
            return np.from_dlpack(tensor.detach().view(torch.int16)).view(BFLOAT16.numpy)
        return np.from_dlpack(tensor.detach() if tensor.requires_grad else tensor)
    except (BufferError, RuntimeError):
        return None


def _first_view(tensor: Any) -> Any:
    """A process that stays on legacy never loads LLVM."""
    global _view
    if settings.current().force_legacy:
        return _view_in_python(tensor)
    dlpack = loading.optional_module("opplugin.runtime.native.dlpack")
    try:
        _view = _view_in_python if isinstance(dlpack, str) else dlpack.viewer(Tensor)
    except UnsupportedError:
        _view = _view_in_python
    return _view(tensor)


_view: Callable[[Any], Any] = _first_view


def memory_of(tensor: Any) -> Any:
    """An array on the tensor's memory; None unless that is in the CPU's, strided, and holds its values."""
    return None if tensor.is_neg() or tensor.is_conj() else _view(tensor)


def to_array(tensor: Any) -> Any:
    """The tensor's own memory, unless it is a lazily conjugated or negated view."""
    if tensor.requires_grad and torch.is_grad_enabled():
        raise _NeedsGradient(
            "got a tensor that requires grad, but opplugin records no gradients; "
            "use .detach(), torch.no_grad() or opplugin.torch.use()"
        )
    if (array := memory_of(tensor)) is not None:
        return array
    if not tensor.is_cpu:
        raise TypeError(f"got a tensor on {tensor.device}; opplugin runs on the CPU, so move it with .cpu()")
    if tensor.layout is not torch.strided:
        raise TypeError(f"got a tensor with layout {tensor.layout}; convert it with .to_dense()")
    if tensor.ndim > _MAX_DIMS:
        raise RuntimeError(f"only tensors with up to {_MAX_DIMS} dims are supported")
    if (array := _view(tensor.detach().resolve_conj().resolve_neg())) is None:
        raise TypeError(f"got a {type(tensor).__name__} of {tensor.dtype} that NumPy cannot read")
    return array


def to_tensor(array: Any) -> Any:
    if array.dtype.kind == "V":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


_LEFT_ALONE = frozenset({type(None), bool, int, float, str})


def _unwrapped(argument: Any) -> Any:
    if isinstance(argument, Tensor):
        return to_array(argument)
    if isinstance(argument, (tuple, list)):
        return [item if type(item) in _LEFT_ALONE else _unwrapped(item) for item in argument]
    return argument


def dispatch(operator: Operator, arguments: tuple[Any, ...]) -> Any:
    try:
        unwrapped = _unwrapped(arguments)
    except _NeedsGradient as error:
        if (adapter := differentiable.get(None)) is None:
            raise RuntimeError(*error.args) from None
        unwrapped = None
    if unwrapped is None:
        return adapter(operator, arguments)  # type: ignore[misc]
    if (out := arguments[0]) is None:
        results = operator.call(*unwrapped)
        return tuple(map(to_tensor, results)) if type(results) is tuple else to_tensor(results)
    outs = out if isinstance(out, (tuple, list)) else (out,)
    tensors = [item for item in outs if isinstance(item, Tensor)]
    for tensor in tensors:
        if tensor.is_inference() and not torch.is_inference_mode_enabled():
            raise RuntimeError("an inference tensor cannot be written to outside torch.inference_mode()")
        if tensor.is_conj() or tensor.is_neg():
            _write_copies(operator, outs, unwrapped[1:])
            return out
    try:
        operator.call(*unwrapped)
    except OutShapeError:
        if operator.schema.in_place or len(tensors) < len(outs):
            raise
        _write_copies(operator, outs, unwrapped[1:])
    torch.autograd.graph.increment_version(tensors)
    return out


def _write_copies(operator: Operator, outs: Any, inputs: list[Any]) -> None:
    """For outputs that must be resized, as PyTorch's are, or whose memory is not their values."""
    schema = operator.schema
    call = schema.describe(None, intake.plain_arguments(schema, inputs)).call
    if call.counts:
        counted = to_tensor(operator.call(None, *inputs))
        (outs[0] if outs[0].shape == counted.shape else outs[0].resize_(counted.shape)).copy_(counted)
        return
    fresh = [
        torch.empty(out.shape if schema.in_place else result.shape, dtype=out.dtype)
        for out, result in zip(outs, call.results, strict=True)
    ]
    operator.call(_unwrapped(fresh if len(fresh) > 1 else fresh[0]), *inputs)
    for out, result in zip(outs, fresh, strict=True):
        (out if out.shape == result.shape else out.resize_(result.shape)).copy_(result)
