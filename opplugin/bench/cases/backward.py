"""Gradients, and the forward operators that save values for them."""

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from opplugin import loading
from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.cases.normalization import softmax
from opplugin.bench.inputs import CONTIGUOUS, ONE_ARRAY, Inputs

_MEAN, _IGNORED = 1, -100


def _pair(make: Inputs) -> tuple[Any, ...]:
    return make.array(), make.array()


def _gelu(grad: Any, x: Any) -> Any:
    return grad * (
        loading.module("scipy.special").ndtr(x) + x * np.exp(-0.5 * x * x) / math.sqrt(2 * math.pi)
    )


def _silu(grad: Any, x: Any) -> Any:
    share = 1 / (1 + np.exp(-x))
    return grad * share * (1 + x * (1 - share))


def _softmax(grad: Any, y: Any, axis: int, dtype: Any) -> Any:
    return (grad - (grad * y).sum(axis, keepdims=True)) * y


def _log_softmax(grad: Any, log_p: Any, axis: int, dtype: Any) -> Any:
    return grad - np.exp(log_p) * grad.sum(axis, keepdims=True)


def _along_axes(op: str, numpy: Callable[..., Any]) -> list[Case]:
    return [
        Case(op, lambda make: (*_pair(make), 0, make.dtype), numpy, (CONTIGUOUS,), "first axis"),
        Case(op, lambda make: (make.cube(), make.cube(), 1, make.dtype), numpy, (CONTIGUOUS,), "middle axis"),
        Case(op, lambda make: (*_pair(make), 1, make.dtype), numpy, ONE_ARRAY, "last axis"),
    ]


def _layer(make: Inputs) -> tuple[Any, ...]:
    row = make.shape[1:]
    return make.array(), row, make.plain(row), make.plain(row), 1e-5


def _layer_norm(x: Any, shape: Any, weight: Any, bias: Any, eps: float) -> Any:
    mean = x.mean(-1, keepdims=True)
    centred = x - mean
    rstd = 1 / np.sqrt(np.vecdot(centred, centred)[:, None] / x.shape[-1] + eps)
    return centred * rstd * weight + bias, mean, rstd


def _saved_layer(make: Inputs) -> tuple[Any, ...]:
    grad, (x, row, weight, bias, _), column = make.array(), _layer(make), (make.shape[0], 1)
    return grad, x, row, make.plain(column), make.plain(column, 0.5, 2), weight, bias, (True, True, True)


def _layer_norm_grads(grad: Any, x: Any, shape: Any, mean: Any, rstd: Any, weight: Any, *_: Any) -> Any:
    standard, scaled = (x - mean) * rstd, grad * weight
    along = np.vecdot(scaled, standard)[:, None] / x.shape[-1]
    return (
        (scaled - scaled.mean(-1, keepdims=True) - standard * along) * rstd,
        (grad * standard).sum(0),
        grad.sum(0),
    )


def _scores(make: Inputs) -> tuple[Any, ...]:
    return make.array(), make.indices(make.shape[1], make.shape[:1]), None, _MEAN, _IGNORED


def _nll_loss(x: Any, target: Any, *_: Any) -> Any:
    return -x[np.arange(len(x)), target].mean(), len(x)


def _nll_loss_grad(grad: Any, x: Any, target: Any, *others: Any) -> Any:
    result = np.zeros_like(x)
    result[np.arange(len(x)), target] = -grad / others[-1]
    return result


def _looked_up(make: Inputs) -> tuple[Any, ...]:
    rows = make.shape[0]
    return make.array(), make.indices(rows, (rows,)), rows, -1, False


def _embedding_grad(grad: Any, indices: Any, rows: int, *_: Any) -> Any:
    table = np.zeros((rows, grad.shape[1]), grad.dtype)
    np.add.at(table, indices, grad)
    return table


def _number(make: Inputs) -> Any:
    return np.array(2, make.dtype)


FAMILIES["backward"] = [
    Case("gelu_backward", _pair, _gelu, ONE_ARRAY),
    Case("gelu_backward", _pair, None, (CONTIGUOUS,), "tanh", {"approximate": "tanh"}),
    Case("silu_backward", _pair, _silu, ONE_ARRAY),
    Case("tanh_backward", _pair, lambda grad, y: grad * (1 - y * y), ONE_ARRAY),
    Case("sigmoid_backward", _pair, lambda grad, y: (1 - y) * y * grad, ONE_ARRAY),
    Case(
        "threshold_backward", lambda make: (*_pair(make), 0), lambda grad, x, low: grad * (x > low), ONE_ARRAY
    ),
    Case("safe_softmax", lambda make: (make.array(), 1), softmax, ONE_ARRAY),
    *_along_axes("softmax_backward_data", _softmax),
    *_along_axes("log_softmax_backward_data", _log_softmax),
    Case("native_layer_norm", _layer, _layer_norm, ONE_ARRAY),
    Case("native_layer_norm_backward", _saved_layer, _layer_norm_grads, ONE_ARRAY),
    Case("nll_loss_forward", _scores, _nll_loss, ONE_ARRAY),
    Case(
        "nll_loss_backward",
        lambda make: (_number(make), *_scores(make), _number(make)),
        _nll_loss_grad,
        ONE_ARRAY,
    ),
    Case(
        "mse_loss_backward",
        lambda make: (_number(make), *_pair(make), _MEAN),
        lambda grad, x, target, _: (x - target) * (grad * 2 / x.size),
        ONE_ARRAY,
    ),
    Case("embedding_dense_backward", _looked_up, _embedding_grad, ONE_ARRAY),
]
