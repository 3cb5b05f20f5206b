"""Matrix products, in the shapes of a transformer's layers: about 300 tokens, 768 wide at full size."""

from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import CONTIGUOUS, STRIDED, TRANSPOSED, Inputs

_LAYOUTS = CONTIGUOUS, TRANSPOSED, STRIDED
HEADS = 12


def tokens_and_width(make: Inputs) -> tuple[int, int]:
    rows, columns = make.shape
    return min(rows, 300), min(columns, 768)


def _matrices(make: Inputs) -> tuple[Any, ...]:
    tokens, width = tokens_and_width(make)
    return make.array(shape=(tokens, width)), make.plain((width, width))


def _batches(make: Inputs) -> tuple[Any, ...]:
    tokens, width = tokens_and_width(make)
    depth = max(width // HEADS, 2)
    return make.array(shape=(HEADS, tokens, depth)), make.plain((HEADS, depth, tokens))


def _layer(make: Inputs) -> tuple[Any, ...]:
    x, weight = _matrices(make)
    return x, weight, make.plain(weight.shape[:1])


def _with_bias(make: Inputs, first: Any, second: Any) -> tuple[Any, ...]:
    return make.plain(second.shape[-1:]), first, second


def in_float32(x: Any) -> Any:
    """NumPy multiplies half types without BLAS, a hundred times more slowly."""
    return x.astype(np.float32) if x.itemsize == 2 else x


def _matmul(first: Any, second: Any) -> Any:
    return (in_float32(first) @ in_float32(second)).astype(first.dtype, copy=False)


def _addmm(bias: Any, first: Any, second: Any) -> Any:
    product = _matmul(first, second)
    product += bias
    return product


def _linear(x: Any, weight: Any, bias: Any) -> Any:
    return _addmm(bias, x, weight.T)


def _one_token(make: Inputs) -> tuple[Any, ...]:
    x, weight, bias = _layer(make)
    return x[:1], weight, bias


FAMILIES["linalg"] = [
    Case("mm", _matrices, _matmul, _LAYOUTS),
    Case("bmm", _batches, _matmul, (CONTIGUOUS, STRIDED)),
    Case("matmul", lambda make: (make.array(), make.plain(make.shape[1:])), _matmul, _LAYOUTS, "by a vector"),
    Case("addmm", lambda make: _with_bias(make, *_matrices(make)), _addmm, _LAYOUTS),
    Case("baddbmm", lambda make: _with_bias(make, *_batches(make)), _addmm, (CONTIGUOUS,)),
    Case("linear", _layer, _linear, _LAYOUTS),
    Case("linear", _one_token, _linear, (CONTIGUOUS,), "one token"),
]
