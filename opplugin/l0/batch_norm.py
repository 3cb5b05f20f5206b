"""Formulas that normalise an element by its channel's statistics."""

from opplugin.l0.op_types import elementwise
from opplugin.runtime.lang import Value, fma


@elementwise("BNInfer")
def normalised(x: Value, mean: Value, scale: Value, bias: Value) -> Value:
    return fma(x - mean, scale, bias)


@elementwise("BNTrainingUpdate")
def moved(running: Value, own_share: Value, batch: Value, batch_share: Value) -> Value:
    return running * own_share + batch * batch_share
