"""The calls for which opplugin's own rulings would show. PyTorch runs them, so that programs see none."""

from typing import Any

import torch

from opplugin import dtypes
from opplugin.meta.schema import Described, Schema

_NUMPYS_OWN = frozenset({dtypes.UINT16, dtypes.UINT32, dtypes.UINT64})
_OWN_WAY_IN_HALF = frozenset(
    {"scatter_add", "index_add", "cumprod", "prod", "embedding_dense_backward", "floor_divide"}
)


def _half_differs(schema: Schema, described: Described, named: dict[str, Any]) -> bool:
    """Where computing in float32 and rounding once changes more than a last bit."""
    is_float16 = described.call.dtype is dtypes.FLOAT16
    return (
        schema.overload in _OWN_WAY_IN_HALF
        or bool(named.get("accumulate") or named.get("reduce"))
        or (is_float16 and (schema.family == "loss" or schema.overload == "pow"))
    )


def _is_extension(schema: Schema, dtype: dtypes.DType, named: dict[str, Any]) -> bool:
    """Calls that we answer, and that PyTorch refuses at least for some sizes."""
    return (
        (schema.overload == "round" and not dtype.is_float)
        or (schema.family == "linalg" and dtype is dtypes.BOOL)
        or (schema.family == "convolution" and not dtype.is_float)
        or (schema.overload == "logsumexp" and not named["dim"])
    )


def difference(schema: Schema, described: Described, named: dict[str, Any]) -> str | None:
    """Why our answer to a call might not be PyTorch's. `named` has the operator's arguments."""
    call = described.call
    tensors = [tensor for tensor in described.tensors if tensor is not None]
    arrays = [tensor for tensor in tensors if not tensor.is_number]
    types = {call.dtype, *(tensor.stored for tensor in (*arrays, *call.results))}
    if types & _NUMPYS_OWN:
        return "PyTorch defines few operators for wide unsigned integers"
    if types & dtypes.COMPLEX:
        return "PyTorch treats complex infinities in its own way"
    if call.warning is not None:
        return "PyTorch has its own warning for it"
    if call.dtype.is_half and _half_differs(schema, described, named):
        return f"PyTorch has its own way with {call.dtype} here"
    narrow = {call.dtype, *(tensor.stored for tensor in arrays if tensor.stored.is_integer)}
    for tensor in tensors:
        if tensor.scalar is not None and (tensor.is_number or tensor.stored.is_integer):
            for dtype in narrow - {tensor.stored}:
                if dtype.category >= tensor.stored.category and not tensor.scalar.fits(dtype):
                    return f"a scalar is outside the range of {dtype}"
    if _is_extension(schema, call.dtype, named):
        return "PyTorch may not define it"
    if named.get("training"):
        return "PyTorch updates the running statistics in place"
    if named.get("sorted") is False:
        return "PyTorch has its own order for unsorted results"
    return None


def assumes_float32(described: Described) -> bool:
    """Whether the default dtype could play a part: we always take it to be float32."""
    return not any(tensor and not tensor.is_number and tensor.stored.is_float for tensor in described.tensors)


def default_is_float32() -> bool:
    return torch.get_default_dtype() is torch.float32
