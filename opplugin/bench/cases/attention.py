"""Attention as a transformer's layer calls it, with the heads of one token together."""

from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.cases.linalg import HEADS, in_float32, tokens_and_width
from opplugin.bench.cases.normalization import softmax
from opplugin.bench.inputs import CONTIGUOUS, Inputs

_ATTENTION = "scaled_dot_product_attention"


def _heads(make: Inputs) -> tuple[Any, ...]:
    tokens, width = tokens_and_width(make)
    return tuple(
        make.plain((1, tokens, HEADS, max(width // HEADS, 2)), -1, 1).swapaxes(1, 2) for _ in range(3)
    )


def _masked(make: Inputs) -> tuple[Any, ...]:
    query, key, value = _heads(make)
    return query, key, value, make.plain((query.shape[2], key.shape[2]))


def _next_token(make: Inputs) -> tuple[Any, ...]:
    query, key, value = _heads(make)
    return query[:, :, :1], key.copy(), value.copy()


def _attention(query: Any, key: Any, value: Any, mask: Any = None) -> Any:
    scores = in_float32(query) * query.shape[-1] ** -0.5 @ in_float32(key).mT
    if mask is not None:
        scores += mask
    return (softmax(scores, -1) @ in_float32(value)).astype(query.dtype, copy=False)


def _causal(query: Any, key: Any, value: Any) -> Any:
    return _attention(query, key, value, np.triu(np.full((query.shape[2], key.shape[2]), -np.inf, "f4"), 1))


FAMILIES["attention"] = [
    Case(_ATTENTION, _heads, _attention, (CONTIGUOUS,)),
    Case(_ATTENTION, _masked, _attention, (CONTIGUOUS,), "masked"),
    Case(_ATTENTION, _heads, _causal, (CONTIGUOUS,), "causal", {"is_causal": True}),
    Case(_ATTENTION, _next_token, _attention, (CONTIGUOUS,), "one token"),
    Case("scaled_dot_product_flash_attention_for_cpu", _heads, _attention, (CONTIGUOUS,)),
]
