"""Operators of two operands."""

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import BINARY

FAMILIES["binary"] = [
    Case("minimum", lambda make: (make.array(), make.array()), np.minimum, BINARY),
    Case("logaddexp2", lambda make: (make.array(), make.array()), np.logaddexp2, BINARY),
]
