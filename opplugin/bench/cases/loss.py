"""Losses, with their default reduction."""

from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.cases.normalization import log_softmax, rows_of
from opplugin.bench.inputs import COLUMN, CONTIGUOUS, ONE_ARRAY, ROW, Inputs


def _mse_loss(x: Any, target: Any) -> Any:
    difference = x - target
    return np.square(difference, out=difference).mean()


def _gap(x: Any, target: Any) -> Any:
    difference = x - target
    return np.abs(difference, out=difference)


def _huber_loss(x: Any, target: Any) -> Any:
    gap = _gap(x, target)
    capped = np.minimum(gap, 1)
    gap -= 0.5 * capped
    gap *= capped
    return gap.mean()


def _logistic_loss(x: Any, target: Any) -> Any:
    return (np.log1p(np.exp(-np.abs(x))) + np.maximum(x, 0) - x * target).mean()


def _nll_loss(x: Any, target: Any) -> Any:
    return -np.take_along_axis(x, target[:, None], 1).mean()


def _cross_entropy(x: Any, target: Any) -> Any:
    return _nll_loss(log_softmax(x, 1), target)


def _soft_cross_entropy(x: Any, target: Any) -> Any:
    return -np.vdot(log_softmax(x, 1), target) / len(x)


def _pair(make: Inputs) -> tuple[Any, Any]:
    return make.array(), make.array()


def _with_probabilities(make: Inputs) -> tuple[Any, Any]:
    return make.array(), make.array(0, 1)


def _with_classes(x: Any, make: Inputs) -> tuple[Any, Any]:
    return x, make.indices(x.shape[1], x.shape[:1] + x.shape[2:])


_BROADCAST = *ONE_ARRAY, ROW, COLUMN

FAMILIES["loss"] = [
    Case("mse_loss", _pair, _mse_loss, _BROADCAST),
    Case("l1_loss", _pair, lambda x, target: _gap(x, target).mean(), _BROADCAST),
    Case("smooth_l1_loss", _pair, _huber_loss, _BROADCAST),
    Case("huber_loss", _pair, _huber_loss, _BROADCAST),
    Case("binary_cross_entropy_with_logits", _with_probabilities, _logistic_loss, ONE_ARRAY),
    Case("nll_loss", lambda make: _with_classes(make.array(), make), _nll_loss, ONE_ARRAY),
    Case("nll_loss", lambda make: _with_classes(make.cube(), make), _nll_loss, (CONTIGUOUS,), "middle axis"),
    Case("cross_entropy", lambda make: _with_classes(make.array(), make), _cross_entropy, ONE_ARRAY),
    Case(
        "cross_entropy",
        lambda make: _with_classes(make.cube(), make),
        _cross_entropy,
        (CONTIGUOUS,),
        "middle axis",
    ),
    Case(
        "cross_entropy",
        lambda make: _with_classes(rows_of(make, 50_000), make),
        _cross_entropy,
        (CONTIGUOUS,),
        "rows of 50,000",
    ),
    Case("cross_entropy", _with_probabilities, _soft_cross_entropy, ONE_ARRAY, "probabilities"),
]
