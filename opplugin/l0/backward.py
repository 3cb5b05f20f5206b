"""Gradients for one element, and the sums over rows that they need."""

import dataclasses
import math

from opplugin.l0 import complex_math, vmath
from opplugin.l0.op_types import elementwise
from opplugin.l0.reduction import State, weighted_mean
from opplugin.l0.vmath.error_function import normal_distribution
from opplugin.meta.activation import GELU_CUBIC, GELU_LINEAR
from opplugin.runtime.lang import Value, cast, fma, is_complex, select

_NORMAL_PEAK = 1 / math.sqrt(2 * math.pi)
_CUBIC_SLOPE = 3 * GELU_CUBIC


def _conjugate(x: Value) -> Value:
    if is_complex(x):
        return x.conjugate()
    return x


def _gated_slope(gate: Value, stretch: Value) -> Value:
    """The slope of `x * sigmoid(gate)`, where `stretch` is `x` times the gate's own slope."""
    if is_complex(gate):
        share = complex_math.sigmoid(gate)
        return share * (1.0 + stretch * (1.0 - share))
    decay = vmath.exp_nonpositive(-abs(gate))  # `1 - sigmoid` would cancel
    larger = 1.0 / (1.0 + decay)
    smaller = decay * larger
    return fma(stretch, smaller * larger, select(gate < 0.0, smaller, larger))


@elementwise("GeluGrad", cost=10)
def gelu_grad(grad: Value, x: Value) -> Value:
    return grad * fma(x * _NORMAL_PEAK, vmath.exp_nonpositive(-0.5 * x * x), normal_distribution(x))


@elementwise("GeluGradV2", cost=7)
def gelu_tanh_grad(grad: Value, x: Value) -> Value:
    gate = x * fma(x * x, GELU_CUBIC, GELU_LINEAR)
    return grad * _gated_slope(gate, x * fma(x * x, _CUBIC_SLOPE, GELU_LINEAR))


@elementwise("SiluGrad", cost=6)
def silu_grad(grad: Value, x: Value) -> Value:
    return grad * _gated_slope(x, x)  # PyTorch does not conjugate this one


@elementwise("TanhGrad")
def tanh_grad(grad: Value, y: Value) -> Value:
    return grad * _conjugate((1.0 - y) * (1.0 + y))


@elementwise("SigmoidGrad")
def sigmoid_grad(grad: Value, y: Value) -> Value:
    return grad * _conjugate((1.0 - y) * y)


@elementwise("ThresholdGradV2D", exact=True)
def threshold_grad(grad: Value, x: Value, threshold: Value) -> Value:
    return select(x <= threshold, cast(0, grad), grad)


@elementwise("MseLossGrad")
def mse_loss_grad(grad: Value, x: Value, target: Value, factor: Value) -> Value:
    return factor * (x - target) * grad


@elementwise("LogSoftmaxGrad", cost=4)
def log_softmax_grad(grad: Value, log_p: Value, total: Value) -> Value:
    return fma(-total, vmath.exp(log_p), grad)


@elementwise("LayerNormGradV3")
def layer_norm_grad(grad: Value, standard: Value, mean_grad: Value, mean_along: Value, rstd: Value) -> Value:
    """`grad` without its parts that would change the row's mean and variance."""
    return fma(-standard, mean_along, grad - mean_grad) * rstd


@elementwise("RealDiv")
def share(x: Value, total: Value) -> Value:
    return x / total


def _both_scaled(sums: State, factor: float) -> State:
    return sums[0] * cast(factor, sums[0]), sums[1] * cast(factor, sums[1])


two_scaled_sums = dataclasses.replace(weighted_mean, finish=_both_scaled)
