"""`python -m signal_ops` uses the operators, fuses them, and checks them against NumPy."""

import numpy as np

import opplugin
from opplugin.testing import check_op
from signal_ops import mu_law, rms


@opplugin.fuse
def loudness(frames, gain):
    return opplugin.decibels(rms(mu_law(frames * gain), dim=-1))


frames = np.sin(np.arange(4 * 480, dtype=np.float32) / 7).reshape(4, 480)
print(loudness(frames, 0.25))
print(opplugin.explain(loudness, frames, 0.25))
print(opplugin.compatibility_matrix("mu_law", socs="host").to_markdown())

calls = check_op(rms, lambda x, axis: np.sqrt(np.mean(x * x, axis)), dtypes="float32 bfloat16")
print(f"rms agrees with NumPy on {calls} calls")
