"""Losses, with `torch.nn.functional`'s signatures."""

from __future__ import annotations

from opplugin.meta import loss as meta
from opplugin.ops.declare import Array, operator

__all__ = ["mse_loss"]


@operator(meta.mse_loss, "aclnnMseLoss")
def mse_loss(
    input: Array,
    target: Array,
    reduction: str = "mean",
    weight: Array | None = None,
    *,
    out: Array | None = None,
) -> Array:
    """The squared error: of each element (`reduction="none"`), its `"sum"` or its `"mean"`."""
