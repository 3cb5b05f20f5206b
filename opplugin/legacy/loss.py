"""Commands of the losses."""

from typing import Any, Literal

import numpy as np

from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command

Reduction = Literal["none", "mean", "sum"]


def total(terms: Any) -> Any:
    """NumPy sums pairwise only along one contiguous run."""
    return np.ravel(terms, "K").sum()


def reduce_loss(losses: Any, reduction: Reduction, weight: Array | None = None) -> Any:
    terms = losses if weight is None else losses * weight
    if reduction == "none":
        return terms
    return total(terms) / (1 if reduction == "sum" else np.size(terms) if weight is None else total(weight))


@command("MseLoss")
def mse_loss_command(
    x: Array, target: Array, weight: Array | None = None, *, reduction: Reduction = "mean"
) -> Any:
    difference = x - target
    difference *= difference
    return reduce_loss(difference, reduction, weight)


@legacy("mse_loss")
def mse_loss(out: Array, input: Array, target: Array, reduction: str, weight: Array | None) -> None:
    run_command("MseLoss", out, input, target, weight, reduction=reduction)
