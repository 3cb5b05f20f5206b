"""Normalisation of each channel, by running statistics or by those of the batch."""

from __future__ import annotations

from typing import Any

from opplugin.meta import batch_norm as meta
from opplugin.ops.declare import Array, operator, public

__all__ = ["batch_norm", "native_batch_norm"]

# No tier writes to an argument. The next running statistics are two more results, which are then assigned.


@operator(meta.native_batch_norm, "aclnnBatchNorm", name="native_batch_norm")
def _native_batch_norm_functional(
    input: Array,
    weight: Array | None,
    bias: Array | None,
    running_mean: Array | None,
    running_var: Array | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Any: ...


@operator(meta.batch_norm, "aclnnBatchNorm", name="batch_norm")
def _batch_norm_functional(
    input: Array,
    running_mean: Array | None,
    running_var: Array | None,
    weight: Array | None,
    bias: Array | None,
    training: bool,
    momentum: float,
    eps: float,
) -> Any: ...


def _update(running_mean: Array, running_var: Array, results: tuple[Array, ...]) -> None:
    if len(results[3]):
        meta.check_updatable(running_mean=running_mean, running_var=running_var)
        running_mean[...], running_var[...] = results[3:]


@public
def native_batch_norm(
    input: Array,
    weight: Array | None,
    bias: Array | None,
    running_mean: Array | None,
    running_var: Array | None,
    training: bool,
    momentum: float,
    eps: float,
) -> tuple[Array, Array, Array]:
    """`batch_norm`, with each channel's mean and `1 / sqrt(var + eps)`; both are empty unless `training`."""
    results = _native_batch_norm_functional(
        input, weight, bias, running_mean, running_var, training, momentum, eps
    )
    _update(running_mean, running_var, results)
    return results[:3]


@public
def batch_norm(
    input: Array,
    running_mean: Array | None,
    running_var: Array | None,
    weight: Array | None = None,
    bias: Array | None = None,
    training: bool = False,
    momentum: float = 0.1,
    eps: float = 1e-5,
) -> Array:
    """`(input - mean) / sqrt(var + eps) * weight + bias`, with one of each for every channel, along dim 1.

    With `training`, `mean` and `var` are the batch's own, and the running statistics, if given, move
    toward them by `momentum`, in place.
    """
    results = _batch_norm_functional(input, running_mean, running_var, weight, bias, training, momentum, eps)
    _update(running_mean, running_var, results)
    return results[0]
