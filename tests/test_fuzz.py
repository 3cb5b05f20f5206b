"""Differential fuzzing of aclnn, legacy and PyTorch. `FUZZ_SECONDS=1200` explores new seeds for that long."""

import os
import random
import time

import numpy as np
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

import opplugin
from opplugin.testing.calls import TIERS, check_forms, on_tier
from opplugin.testing.draw import ALL_DTYPES, LAYOUTS, Draw
from tests.harness.judge import Expectation
from tests.opinfo import ROWS

SECONDS = float(os.getenv("FUZZ_SECONDS", "0"))
ONLY = os.getenv("FUZZ_OPS", "").split()


def check_aliasing(row, draw, args, kwargs, result):
    """`out` and the first argument are views of one buffer, the same or a few elements apart."""
    first = args[0]
    if not isinstance(first, np.ndarray) or first.dtype != result.dtype:
        return
    starts = draw.choice((0, 0), (0, 1), (1, 0), (0, 17), (first.size // 2, 0))
    expectation = Expectation(row, args, kwargs)
    for tier in TIERS:
        buffer = np.zeros(max(first.size, result.size) + max(starts), first.dtype)
        aliased, out = (
            buffer[at : at + like.size].reshape(like.shape)
            for at, like in zip(starts, (first, result), strict=True)
        )
        aliased[...] = first
        with on_tier(tier):
            expectation.check(
                lambda aliased=aliased, out=out: getattr(opplugin, row.name)(
                    aliased, *args[1:], **kwargs, out=out
                )
            )


@settings(
    max_examples=300,
    deadline=None,
    derandomize=not SECONDS,
    database=None,
    suppress_health_check=list(HealthCheck),
)
@given(
    row=st.sampled_from([row for row in ROWS if not ONLY or row.name in ONLY]),
    dtype=st.sampled_from(ALL_DTYPES),
    layout=st.sampled_from(LAYOUTS),
    seed=st.integers(0, 2**32),
)
def agree(row, dtype, layout, seed):
    draw = Draw(random.Random(f"{row} {dtype} {layout} {seed}"), dtype, layout, wild=True)
    args, kwargs, expectation = check_forms(row, draw)
    if expectation.error is None and len(expectation.results) == 1 and row.takes_out:
        check_aliasing(row, draw, args, kwargs, expectation.results[0])


def test_tiers_and_pytorch_agree():
    deadline = time.monotonic() + SECONDS
    agree()
    while time.monotonic() < deadline:
        agree()
