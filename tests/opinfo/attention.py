import math

import numpy as np
import torch
from torch.nn import functional
from torch.nn.attention import SDPBackend, sdpa_kernel

from tests.opinfo import Row
from tests.opinfo.linalg import rounded_once


def _mask(draw, shape, as_bools):
    """It often hides every key from a query."""
    seen = draw.numpy.random(shape) < draw.choice(0.1, 0.8)
    biases = np.where(seen, draw.numpy.uniform(-2, 2, shape), -math.inf)
    return draw.place(seen if as_bools or not draw.dtype.is_float else biases.astype(draw.dtype.numpy))


def _operands(draw, batch, shared, queries, keys, depths):
    shapes = (*batch, queries, depths[0]), (*shared, keys, depths[0]), (*shared, keys, depths[1])
    return [draw.array(shape, low=-1, high=1, specials=False) for shape in shapes]


def of_any_rank(draw):
    *batch, queries, keys = (min(size, 300) for size in draw.shape(2, 4))
    shared, keywords = draw.smaller(tuple(batch)) if queries and keys and all(batch) else batch, {}
    if batch and draw.choice(0, 1):
        batch[-1], shared, keywords = (
            2 * (batch[-1] or 1),
            [*batch[:-1], batch[-1] or 1],
            {"enable_gqa": True},
        )
    mask = _mask(draw, draw.smaller((*batch, queries, keys)), draw.choice(0, 1))
    keywords |= draw.choice({}, {"is_causal": True}, {"attn_mask": mask}) | draw.choice({}, {"scale": 0.3})
    return *_operands(
        draw, batch, shared, queries, keys, (draw.choice(1, 8, 20), draw.choice(3, 8))
    ), keywords


def in_heads(draw):
    batch, queries, keys = (min(size, 140) for size in draw.shape(3, 3, nonempty=True))
    mask = _mask(draw, draw.choice((queries, keys), (batch, 1, queries, keys)), False)
    keywords = draw.choice({}, {"is_causal": True}, {"attn_mask": mask})
    return *_operands(draw, (batch, 4), (batch, draw.choice(2, 4)), queries, keys, (8, 8)), keywords


def by_definition(*args, **kwargs):
    """PyTorch's plain backend: its flash kernel has a rough `exp`. An empty input's dtype is checked too."""
    functional.softmax(args[0].new_ones(1), 0)
    with sdpa_kernel(SDPBackend.MATH):
        return functional.scaled_dot_product_attention(*args, **kwargs)


def flash(query, key, value, **kwargs):
    kernel = torch._scaled_dot_product_flash_attention_for_cpu
    if query.dtype not in (torch.half, torch.bfloat16):
        return kernel(query, key, value, **kwargs)
    kwargs = {name: each.float() if name == "attn_mask" else each for name, each in kwargs.items()}
    output, logsumexp = kernel(query.float(), key.float(), value.float(), **kwargs)
    return output.to(query.dtype), logsumexp


# PyTorch's own samples have scores in the hundreds, whose rounding `exp` turns into relative error.
Row(
    "scaled_dot_product_attention",
    of_any_rank,
    rounded_once(by_definition),
    leaves_out=lambda args, kwargs: kwargs.get("dropout_p"),
    scale=200,
)
Row("scaled_dot_product_flash_attention_for_cpu", in_heads, flash, op_db=(), scale=2)
