"""Attention, in `torch.nn.functional`'s form and in the form that PyTorch's CPU kernel has."""

from __future__ import annotations

from typing import NamedTuple

from opplugin.meta import attention as meta
from opplugin.meta.schema import Borrowed
from opplugin.ops.declare import Array, operator

__all__ = ["scaled_dot_product_attention", "scaled_dot_product_flash_attention_for_cpu"]


class Attention(NamedTuple):
    output: Array
    logsumexp: Array


@operator(meta.attention, "aclnnFlashAttentionScore")
def scaled_dot_product_attention(
    query: Array,
    key: Array,
    value: Array,
    attn_mask: Array | None = None,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    scale: float | None = None,
    enable_gqa: bool = False,
    out: Array | None = None,
) -> Array:
    """`softmax(query @ key.mT * scale + attn_mask) @ value`; `scale` defaults to `query.shape[-1] ** -0.5`.

    A bool mask is true where a query may see a key; `is_causal` lets query i see keys 0 to i. A query that
    sees no key gives zeros. `enable_gqa` lets groups of heads (axis -3) share a key or value head.
    `dropout_p` must be 0.
    """


@operator(meta.flash_attention, Borrowed("aclnnFlashAttentionScore"), returns=Attention)
def scaled_dot_product_flash_attention_for_cpu(
    query: Array,
    key: Array,
    value: Array,
    dropout_p: float = 0.0,
    is_causal: bool = False,
    *,
    attn_mask: Array | None = None,
    scale: float | None = None,
) -> Attention:
    """Attention over (batch, heads, tokens, features), and the `logsumexp` of each query's scores.

    That is 0 for a query that sees no key. Groups of heads may always share a key or value head.
    """
