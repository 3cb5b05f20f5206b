"""Activations."""

from typing import Any

import numpy as np
import scipy.special

from opplugin.bench.cases import FAMILIES
from opplugin.bench.cases.unary import of_one_array


def _gelu_tanh(x: Any) -> Any:
    return 0.5 * x * (1 + np.tanh(x * (0.7978845608028654 + 0.035677408136300125 * x * x)))


FAMILIES["activation"] = [
    of_one_array("relu", lambda x: np.maximum(x, 0)),
    of_one_array("leaky_relu", lambda x: np.maximum(x, 0.01 * x)),
    of_one_array("elu", lambda x: np.maximum(x, np.expm1(np.minimum(x, 0)))),
    of_one_array("gelu", lambda x: x * scipy.special.ndtr(x)),
    of_one_array("gelu", _gelu_tanh, variant="tanh", keywords={"approximate": "tanh"}),
    of_one_array("silu", lambda x: x / (1 + np.exp(-x))),
    of_one_array("softplus", lambda x: np.log1p(np.exp(x))),
    of_one_array("hardtanh", lambda x: x.clip(-1, 1)),
    of_one_array("logsigmoid", lambda x: -np.log1p(np.exp(-x))),
]
