"""An opplugin function on tensors that require grad: PyTorch's function of that name, which comes back."""

from typing import Any

import numpy as np
import torch

from opplugin import dtypes
from opplugin.adapters.torch import to_tensor
from opplugin.meta import intake
from opplugin.meta.schema import Kind, Parameter
from opplugin.router.operator import Operator

_TENSORS_ONLY = frozenset({"minimum", "maximum", "fmin", "fmax", "atan2", "hypot", "logaddexp", "logaddexp2"})
"""Ours take a number too."""


def _for_torch(parameter: Parameter, value: Any) -> Any:
    if parameter.kind is Kind.ARRAYS:
        return [_for_torch(parameter._replace(kind=Kind.ARRAY), item) for item in value]
    if value is None or isinstance(value, torch.Tensor):
        return value
    if parameter.name == "dtype":
        return getattr(torch, dtypes.as_dtype(value).name)
    if parameter.name == "normalized_shape" and isinstance(value, int):
        return (value,)
    plain = intake.plain_argument(parameter, value, [[]])
    return to_tensor(plain.copy()) if isinstance(plain, np.ndarray) else plain


def through_autograd(operator: Operator, arguments: tuple[Any, ...]) -> Any:
    schema = operator.schema
    owners = torch.nn.functional, torch, torch.Tensor, torch.ops.aten
    function = next((getattr(owner, schema.name) for owner in owners if hasattr(owner, schema.name)), None)
    if function is None or schema.family == "custom":
        raise RuntimeError(
            "got a tensor that requires grad, but PyTorch has no such operator to differentiate"
        )
    if arguments[0] is not None and not schema.in_place:
        raise RuntimeError("functions with out= are not differentiable, but an argument requires grad")
    given = {
        parameter.name: _for_torch(parameter, value)
        for parameter, value in zip(schema.parameters, arguments[1:], strict=True)
        if value is not parameter.default or parameter.default is intake.MISSING
    }
    if schema.name in _TENSORS_ONLY:
        dtype = torch.result_type(*given.values())
        given = {
            name: each if torch.is_tensor(each) else torch.tensor(each, dtype=dtype)
            for name, each in given.items()
        }
    # The leading arguments go by position, as torch's names for them vary with the overload.
    leading = []
    for parameter in schema.parameters:
        if parameter.default is not intake.MISSING:
            break
        leading.append(given.pop(parameter.name))
    return function(*leading, **given)
