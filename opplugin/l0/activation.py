"""Each activation for one element."""

from opplugin.l0 import complex_math, vmath
from opplugin.l0.op_types import elementwise
from opplugin.l0.unary import elementary
from opplugin.l0.vmath.error_function import normal_distribution
from opplugin.l0.vmath.exponential import expm1_nonpositive
from opplugin.l0.vmath.logarithm import log1p_exp_nonpositive
from opplugin.meta.activation import GELU_CUBIC, GELU_LINEAR
from opplugin.runtime.lang import Value, cast, fma, select


@elementwise("Relu", exact=True)
def relu(x: Value) -> Value:
    return max(cast(0, x), x)  # in this order, NaN passes through


@elementwise("LeakyRelu")
def leaky_relu(x: Value, negative_slope: Value) -> Value:
    return select(x > 0.0, x, x * negative_slope)


@elementwise("Elu", cost=4)
def elu(x: Value, alpha: Value) -> Value:
    return select(x < 0.0, alpha * expm1_nonpositive(x), x)


@elementwise("Gelu", cost=6)
def gelu(x: Value) -> Value:
    return x * normal_distribution(x)


@elementwise("GeluV2", cost=6)
def gelu_tanh(x: Value) -> Value:
    return x / (1.0 + vmath.exp(x * fma(x * x, -GELU_CUBIC, -GELU_LINEAR)))


def _silu(x: Value) -> Value:
    return x * vmath.sigmoid(x)


silu = elementary("Swish", _silu, complex_math.silu, 5)


@elementwise("SoftplusV2", cost=8)
def softplus(x: Value, beta: Value, threshold: Value) -> Value:
    scaled = x * beta
    smooth = max(0.0, scaled) + log1p_exp_nonpositive(-abs(scaled))
    return select(scaled > threshold, x, smooth * (1.0 / beta))  # the division moves out of the loop


@elementwise("ClipByValueV2", exact=True)
def hardtanh(x: Value, low: Value, high: Value) -> Value:
    """A faster `clamp`, for limits that are not NaN."""
    return min(high, max(low, x))


@elementwise("LogSigmoid", cost=8)
def logsigmoid(x: Value) -> Value:
    return min(0.0, x) - log1p_exp_nonpositive(-abs(x))
