"""Losses, with their default reduction."""

from typing import Any

import numpy as np

from opplugin.bench.cases import FAMILIES, Case
from opplugin.bench.inputs import COLUMN, ONE_ARRAY, ROW


def _mse_loss(x: Any, target: Any) -> Any:
    difference = x - target
    return np.square(difference, out=difference).mean()


FAMILIES["loss"] = [
    Case("mse_loss", lambda make: (make.array(), make.array()), _mse_loss, (*ONE_ARRAY, ROW, COLUMN)),
]
