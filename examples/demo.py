"""Results, routes and speed, on one step of nearest-centre assignment."""

import functools
import timeit
from collections.abc import Callable

import numpy as np

import opplugin as op


def microseconds(call: Callable[[], object]) -> float:
    call()  # the first call compiles the kernel, or loads it from the cache
    return min(timeit.repeat(call, number=10, repeat=10)) * 1e5


random = np.random.default_rng(0)
distances = random.random((1000, 1050), np.float32)  # from 1000 centres to 1050 points
others, too_far = distances[::-1].copy(), distances > 0.5

nearest = op.min(distances, 0)
print("Nearest centre of the first points:", nearest.indices[:4], "at", nearest.values[:4])
with op.options(force_legacy=True):
    print("The same on the legacy tier:       ", op.min(distances, 0).indices[:4])

for soc, dtype in (
    ("host", "float32"),
    ("ascend910b", "float32"),
    ("ascend910b", "int64"),
    ("ascend910b", "float64"),
):
    with op.options(soc=soc):
        print(f"\n{op.explain(op.masked_fill, distances.astype(dtype), too_far, 0)}")

print(f"\n{'1M float32 elements':22}{'opplugin':>12}{'NumPy':>12}{'ratio':>8}")
for name, arguments, in_numpy in (
    ("min", (distances, 0), lambda: (distances.min(0), distances.argmin(0))),
    ("minimum", (distances, others), lambda: np.minimum(distances, others)),
    ("mse_loss", (distances, others), lambda: np.square(distances - others).mean()),
    ("masked_fill", (distances, too_far, 0.0), lambda: np.where(too_far, 0.0, distances)),
    ("tanh", (distances,), lambda: np.tanh(distances)),
):
    ours, theirs = microseconds(functools.partial(getattr(op, name), *arguments)), microseconds(in_numpy)
    print(f"{name:22}{ours:9.0f} us{theirs:9.0f} us{theirs / ours:7.1f}x")
