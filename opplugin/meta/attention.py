"""Attention. Tiers receive query, key, value, the mask, `is_causal` and the scale.

Key and value may have fewer heads (axis -3) than the result: each then serves a run of its heads.
"""

import math

from opplugin.dtypes import BOOL, FLOAT32, FLOATS
from opplugin.meta import checks
from opplugin.meta.call import Call
from opplugin.meta.linalg import check_expands, check_same_dtype
from opplugin.meta.tensor import Shape, Tensor, empty


def _batch_shape(name: str, operand: Tensor, query: Tensor, is_grouped: bool) -> Shape:
    if not is_grouped:
        return operand.shape[:-2]
    heads, own = (each.shape[checks.wrap_dim(-3, each.ndim)] for each in (query, operand))
    if own != heads and (own == 0 or heads % own):
        raise RuntimeError(f"the number of heads in {name} ({own}) must divide that in query ({heads})")
    return (*operand.shape[:-3], heads)


def _check_sizes(query: Tensor, key: Tensor, value: Tensor) -> None:
    if min(query.ndim, key.ndim, value.ndim) < 2:
        raise RuntimeError(f"query, key and value must be at least 2D, but are {query}, {key} and {value}")
    if query.shape[-1] != key.shape[-1]:
        raise RuntimeError(f"query and key must have the same last size, but are {query} and {key}")
    if key.shape[-2] != value.shape[-2]:
        raise RuntimeError(f"key and value must have as many tokens, but are {key} and {value}")


def attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    attn_mask: Tensor | None,
    dropout_p: float,
    is_causal: bool,
    scale: float | None,
    enable_gqa: bool,
) -> Call:
    check_same_dtype(query=query, key=key, value=value)
    dtype = checks.supported(query.dtype, FLOATS)
    _check_sizes(query, key, value)
    if checks.real("dropout_p", dropout_p):
        raise NotImplementedError(f"dropout_p must be 0, not {dropout_p}: opplugin draws no random numbers")
    is_grouped = checks.flag("enable_gqa", enable_gqa)
    batch = checks.broadcast_shapes(query.shape[:-2], _batch_shape("key", key, query, is_grouped))
    if attn_mask is not None:
        if attn_mask.dtype not in (BOOL, FLOAT32, dtype):
            raise RuntimeError(f"attn_mask must be bool, float32 or the query's dtype, not {attn_mask.dtype}")
        check_expands("attn_mask", attn_mask, (*batch, query.shape[-2], key.shape[-2]))
        attn_mask = attn_mask if attn_mask.dtype is BOOL else attn_mask.to(dtype.compute)
    batch = checks.broadcast_shapes(batch, _batch_shape("value", value, query, is_grouped))
    scale = 1 / math.sqrt(query.shape[-1] or 1) if scale is None else checks.real("scale", scale)
    shape = (*batch, query.shape[-2], value.shape[-1])
    result = empty(shape, dtype, query.strides if query.ndim == len(shape) else None)
    return Call(dtype, (result,), (query, key, value, attn_mask, checks.flag("is_causal", is_causal), scale))


def flash_attention(
    query: Tensor,
    key: Tensor,
    value: Tensor,
    dropout_p: float,
    is_causal: bool,
    attn_mask: Tensor | None,
    scale: float | None,
) -> Call:
    if not query.ndim == key.ndim == value.ndim == 4:
        raise RuntimeError(f"query, key and value must be 4D, but are {query}, {key} and {value}")
    call = attention(query, key, value, attn_mask, dropout_p, is_causal, scale, True)
    # PyTorch's backward kernel expects the heads of one token to lie together.
    call.results += (empty(call.results[0].shape[:-1], call.dtype.compute, (3, 1, 2)),)
    return call
