"""Attention: two products around a softmax, for one band of queries after another."""

import math
from typing import Any

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.aclnn.linalg import for_blas, multiply
from opplugin.aclnn.normalization import launch_rows
from opplugin.dtypes import BOOL
from opplugin.l0 import attention as l0
from opplugin.l0.binary import add_scaled, mul
from opplugin.l0.drivers.gemm import transposed
from opplugin.l0.drivers.rowwise import Rows
from opplugin.l0.expression import Expression, position
from opplugin.l0.normalization import exp_below
from opplugin.l0.op_types import OpType
from opplugin.meta.tensor import Tensor, empty

SOFTMAX = OpType("SoftmaxV2")
_BAND_BYTES = 8 << 20
"""Room for scores, so that memory does not grow with the square of the length."""
_FEWEST_QUERIES = 64
_CAUSAL_BANDS = 4
"""A causal band skips the keys after its last query: four bands save three eighths of the work."""


def safe_softmax(rows: Rows, out: Tensor, x: Expression) -> tuple[Tensor, Tensor]:
    """Add the passes, and return each row's peak and the inverse of its sum."""
    (peak,) = rows.statistics(l0.finite_peak, x)
    powers = rows.keep(exp_below(x, peak), out)
    (factor,) = rows.statistics(l0.inverse_nonzero_sum, powers)
    rows.store(out, mul(powers, factor))
    return peak, factor


def _in_groups(tensor: Tensor, groups: int) -> Tensor:
    """The axis of heads split in two: groups, and the heads of each."""
    (*batch, heads, rows, columns), (*steps, step, down, across) = tensor.shape, tensor.strides
    members = heads // groups
    return tensor.view((*batch, groups, members, rows, columns), (*steps, members * step, step, down, across))


def _multiply_heads(executor: Executor, out: Tensor, a: Tensor, shared: Tensor) -> None:
    if shared.ndim > 2 and 1 < (groups := shared.shape[-3]) < out.shape[-3]:
        out, a, shared = (_in_groups(each, groups) for each in (out, a, shared))
    multiply(executor, out, a, shared)


def _band_height(row_bytes: int, queries: int, is_causal: bool) -> int:
    bands = max(-(-row_bytes * queries // _BAND_BYTES), _CAUSAL_BANDS if is_causal else 1)
    return -(-queries // min(bands, queries // _FEWEST_QUERIES or 1))


@api("scaled_dot_product_flash_attention_for_cpu")
def flash_attention(
    executor: Executor,
    out: Tensor,
    logsumexp: Tensor | None,
    query: Tensor,
    key: Tensor,
    value: Tensor,
    mask: Tensor | None,
    is_causal: bool,
    scale: float,
) -> None:
    (*batch, queries, _), keys, dtype = out.shape, key.shape[-2], out.dtype.compute
    if (logsumexp or out).size == 0:
        return
    if queries > 1:  # convert once, not for each band
        key, value = (for_blas(executor, each, dtype) for each in (key, value))
    height = _band_height(math.prod(batch) * keys * dtype.itemsize, queries, is_causal)
    room, factor = executor.temporary(empty((*batch, height, keys), dtype)), executor.constant(scale, dtype)
    for first in range(0, queries, height):
        count = min(height, queries - first)
        seen = min(keys, first + count) if is_causal else keys
        shape = (*batch, count, seen)
        scores = room.view(shape, empty(shape, dtype).strides)
        band = query.narrow(query.ndim - 2, first, count)
        _multiply_heads(executor, scores, band, transposed(key.narrow(key.ndim - 2, 0, seen)))

        logits = mul(scores, factor)
        if mask is not None:
            steps = mask.strides_in((*batch, queries, keys))
            part = mask.view(shape, steps, first * steps[-2])
            logits = l0.masked(logits, part) if mask.dtype is BOOL else add_scaled(part, scores, factor)
        if is_causal:
            logits = l0.causal(logits, position((count, seen), (-1, 1), -first))
        rows = launch_rows(executor, SOFTMAX, scores, (len(batch) + 1,))
        statistics = safe_softmax(rows, scores, rows.keep(logits, scores))
        if logsumexp is not None:
            rows.store(logsumexp.narrow(2, first, count).unsqueeze(3), l0.log_of_total(*statistics))

        values = value.narrow(value.ndim - 2, 0, seen)
        _multiply_heads(executor, out.narrow(len(batch), first, count), scores, values)


@api("aclnnFlashAttentionScore")
def attention(executor: Executor, out: Tensor, *arguments: Any) -> None:
    flash_attention(executor, out, None, *arguments)
