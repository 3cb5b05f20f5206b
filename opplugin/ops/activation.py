"""Activations, with `torch.nn.functional`'s signatures."""

from __future__ import annotations

from opplugin.dtypes import FLOATS, INEXACT, INTEGERS
from opplugin.meta import activation as meta
from opplugin.meta.unary import same_dtype
from opplugin.ops.declare import Array, Operand, in_place, operator

__all__ = [
    "elu", "elu_", "gelu", "hardtanh", "hardtanh_", "leaky_relu", "leaky_relu_", "logsigmoid", "relu",
    "relu_", "silu", "silu_", "softplus",
]  # fmt: skip


@operator(same_dtype(INTEGERS | FLOATS), "aclnnRelu")
def relu(input: Array, inplace: bool = False, *, out: Array | None = None) -> Array:
    """Each negative element replaced by zero."""


@operator(meta.with_numbers("negative_slope"), "aclnnLeakyRelu")
def leaky_relu(
    input: Array, negative_slope: Operand = 0.01, inplace: bool = False, *, out: Array | None = None
) -> Array:
    """Each negative element multiplied by `negative_slope`."""


@operator(meta.with_numbers("alpha"), "aclnnElu")
def elu(input: Array, alpha: Operand = 1.0, inplace: bool = False, *, out: Array | None = None) -> Array:
    """Each negative element `x` replaced by `alpha * expm1(x)`."""


@operator(meta.gelu, meta.GELU_APIS)
def gelu(input: Array, *, approximate: str = "none", out: Array | None = None) -> Array:
    """Each element times the standard normal distribution function of it, or its `"tanh"` approximation."""


@operator(same_dtype(INEXACT), "aclnnSilu")
def silu(input: Array, inplace: bool = False, *, out: Array | None = None) -> Array:
    """`input * sigmoid(input)`."""


@operator(meta.with_numbers("beta", "threshold"), "aclnnSoftplus")
def softplus(
    input: Array, beta: Operand = 1.0, threshold: Operand = 20.0, *, out: Array | None = None
) -> Array:
    """`log1p(exp(beta * input)) / beta`; `input` itself where `beta * input` exceeds `threshold`."""


@operator(meta.hardtanh, "aclnnHardtanh")
def hardtanh(
    input: Array,
    min_val: float = -1.0,
    max_val: float = 1.0,
    inplace: bool = False,
    *,
    out: Array | None = None,
) -> Array:
    """Each element limited to a range. The result keeps the input's dtype, which must hold both limits."""


@operator(same_dtype(FLOATS), "aclnnLogSigmoid")
def logsigmoid(input: Array, *, out: Array | None = None) -> Array:
    """`log(sigmoid(input))`, without underflow."""


relu_ = in_place(relu)
leaky_relu_ = in_place(leaky_relu)
elu_ = in_place(elu)
silu_ = in_place(silu)
hardtanh_ = in_place(hardtanh)
