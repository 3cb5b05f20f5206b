"""Commands of the activations."""

from typing import Any, Literal

import numpy as np

from opplugin.legacy.commands import Array, command
from opplugin.legacy.operators import legacy, run_command, uses_command
from opplugin.legacy.unary import sigmoid, special_function
from opplugin.meta.activation import GELU_CUBIC, GELU_LINEAR

uses_command("relu", "Relu")
uses_command("leaky_relu", "LeakyRelu", "negative_slope")
uses_command("elu", "Elu", "alpha")
uses_command("gelu", "Gelu", "approximate")
uses_command("silu", "Swish")
uses_command("softplus", "SoftplusV2", "beta", "threshold")
uses_command("logsigmoid", "LogSigmoid")


@command("Relu", elementwise=True)
def relu(x: Array, *, out: Array) -> Any:
    return np.maximum(x, 0, out=out)


@command("LeakyRelu")
def leaky_relu(x: Array, *, negative_slope: float = 0.0) -> Any:
    return np.where(x > 0, x, x * negative_slope)


@command("Elu")
def elu(x: Array, *, alpha: float = 1.0, scale: float = 1.0, input_scale: float = 1.0) -> Any:
    result = np.where(x < 0, alpha * np.expm1(x if input_scale == 1 else x * input_scale), x)
    return result if scale == 1 else result * scale


@command("Gelu")
def gelu(x: Array, *, approximate: Literal["none", "tanh"] = "none") -> Any:
    if approximate == "tanh":
        return x / (1 + np.exp(x * (x * x * -GELU_CUBIC - GELU_LINEAR)))
    return x * special_function("ndtr", x)


@command("Swish", elementwise=True)
def swish(x: Array, *, scale: float = 1.0, out: Array) -> Any:
    scaled = x if scale == 1 else x * scale
    if x.dtype.kind == "c":
        return np.divide(x, 1 + np.exp(-scaled), out=out)
    return np.multiply(x, sigmoid(scaled, out=np.empty_like(x)), out=out)


def _log1p_of_decay(x: Array) -> Any:
    return np.log1p(np.exp(-np.abs(x)))


@command("SoftplusV2")
def softplus(x: Array, *, beta: float = 1.0, threshold: float = 20.0) -> Any:
    scaled = x * beta
    return np.where(scaled > threshold, x, (np.maximum(scaled, 0) + _log1p_of_decay(scaled)) / beta)


@command("LogSigmoid", elementwise=True)
def log_sigmoid(x: Array, *, out: Array) -> Any:
    return np.subtract(np.minimum(x, 0), _log1p_of_decay(x), out=out)


@legacy("hardtanh")
def hardtanh(out: Array, input: Array, min_val: float, max_val: float) -> None:
    run_command("ClipByValueV2", out, input, *np.array([min_val, max_val], input.dtype))
