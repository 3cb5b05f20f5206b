"""Attention, with all its scores at once."""

from typing import Any

import numpy as np

from opplugin import dtypes
from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command
from opplugin.legacy.reduction import pairwise_sum
from opplugin.meta.reduction import Dims


def safe_softmax(x: Array, axes: Dims, out: Array) -> tuple[Array, Array]:
    """A softmax and its `logsumexp`, both 0 for a row of `-inf`."""
    peak = x.max(axes, keepdims=True, initial=-np.inf)
    peak = np.where(peak == -np.inf, 0, peak)
    total = pairwise_sum(np.exp(np.subtract(x, peak, out=out), out=out), axes)
    total = np.where(total == 0, 1, total)
    out /= total
    return out, peak + np.log(total)


def _by_heads(x: Array, shared: Array) -> Any:
    if min(x.ndim, shared.ndim) > 2 and x.shape[-3] != 1 and shared.shape[-3] not in (1, x.shape[-3]):
        shared = shared.repeat(x.shape[-3] // shared.shape[-3], -3)
    return x @ shared


@command("FlashAttentionScore", outputs=2)
def flash_attention_score(
    query: Array,
    key: Array,
    value: Array,
    mask: Array | None = None,
    *,
    scale_value: float = 1.0,
    is_causal: bool = False,
) -> Any:
    scores = _by_heads(query, key.mT)
    scores *= scale_value
    if mask is not None:
        scores += np.where(mask, np.float32(0), np.float32(-np.inf)) if mask.dtype == np.bool_ else mask
    if is_causal:
        np.copyto(scores, -np.inf, where=~np.tri(*scores.shape[-2:], dtype=np.bool_))
    weights, logsumexp = safe_softmax(scores, (scores.ndim - 1,), scores)
    output = _by_heads(weights, value)
    return output, np.broadcast_to(logsumexp[..., 0], output.shape[:-1])


@legacy("scaled_dot_product_flash_attention_for_cpu")
def flash_attention(out: Array, logsumexp: Array, *arguments: Any) -> None:
    *inputs, is_causal, scale = arguments
    run_command("FlashAttentionScore", (out, logsumexp), *inputs, scale_value=scale, is_causal=is_causal)


@legacy("scaled_dot_product_attention")
def attention(out: Array, *arguments: Any) -> None:
    flash_attention(out, np.empty(out.shape[:-1], dtypes.from_numpy(out.dtype).compute.numpy), *arguments)
