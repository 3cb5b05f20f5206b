"""CPU tensors go in and come out without a copy."""

from typing import Any

import numpy as np
import torch

from opplugin.dtypes import BFLOAT16
from opplugin.errors import OutShapeError
from opplugin.meta import intake
from opplugin.router.operator import Operator


def to_array(tensor: Any) -> Any:
    """The tensor's own memory, unless it is a lazily conjugated or negated view."""
    if not tensor.is_cpu:
        raise TypeError(f"got a tensor on {tensor.device}; opplugin runs on the CPU, so move it with .cpu()")
    if tensor.requires_grad and torch.is_grad_enabled():
        raise RuntimeError(
            "got a tensor that requires grad, but opplugin records no gradients; "
            "use .detach() or torch.no_grad()"
        )
    if tensor.dtype is torch.bfloat16:
        return to_array(tensor.detach().resolve_neg().view(torch.int16)).view(BFLOAT16.numpy)
    if tensor.is_conj() or tensor.is_neg() or tensor.requires_grad:
        tensor = tensor.detach().resolve_conj().resolve_neg()
    if tensor.layout is not torch.strided:
        raise TypeError(f"got a tensor with layout {tensor.layout}; convert it with .to_dense()")
    # `.numpy()` would stop the tensor's storage from ever being resized.
    return np.from_dlpack(tensor)


def to_tensor(array: Any) -> Any:
    if array.dtype.kind == "V":
        return torch.from_numpy(array.view(np.int16)).view(torch.bfloat16)
    return torch.from_numpy(array)


def _unwrapped(argument: Any) -> Any:
    if isinstance(argument, torch.Tensor):
        return to_array(argument)
    if isinstance(argument, tuple | list):
        return [_unwrapped(item) for item in argument]
    return argument


def dispatch(operator: Operator, arguments: tuple[Any, ...]) -> Any:
    out, inputs = arguments[0], [_unwrapped(argument) for argument in arguments[1:]]
    if out is None:
        results = operator.call(None, *inputs)
        return tuple(map(to_tensor, results)) if type(results) is tuple else to_tensor(results)
    outs, targets = out if isinstance(out, tuple | list) else (out,), _unwrapped(out)
    tensors = [item for item in outs if isinstance(item, torch.Tensor)]
    if any(tensor.is_conj() or tensor.is_neg() for tensor in tensors):
        _write_copies(operator, outs, inputs)
        return out
    if any(tensor.is_inference() for tensor in tensors) and not torch.is_inference_mode_enabled():
        raise RuntimeError("an inference tensor cannot be written to outside torch.inference_mode()")
    try:
        operator.call(targets, *inputs)
    except OutShapeError:
        if operator.schema.in_place or len(tensors) < len(outs):
            raise
        _write_copies(operator, outs, inputs)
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
