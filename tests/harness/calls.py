"""Runs a drawn call in each form that an operator has: plain, with `out=`, and in place."""

import numpy as np

import opplugin
from tests.harness.draw import laid_out
from tests.harness.judge import Expectation, as_arrays, mapped

TIERS = {"aclnn": {"aclnn_only": True}, "legacy": {"force_legacy": True}}


def on_tier(tier):
    return opplugin.options(**{"aclnn_only": False, "force_legacy": False, **TIERS[tier]})


def _bytes_of(arguments):
    return mapped(np.ndarray.tobytes, np.ndarray, arguments)


def check_forms(row, draw, tiers=TIERS):
    """Draw one call, and check it on each tier."""
    call = row.sample(draw)
    args, kwargs = (call[:-1], call[-1]) if isinstance(call[-1], dict) else (call, {})
    expectation, before = Expectation(row, args, kwargs), _bytes_of(call)
    function, in_place = getattr(opplugin, row.name), getattr(opplugin, f"{row.name}_", None)
    layout = draw.layout.replace("expanded", "strided")
    for tier in tiers:
        with on_tier(tier):
            results = expectation.check(lambda: function(*args, **kwargs))
            assert _bytes_of(call) == before, "an argument was changed"
            if results is None:
                continue
            arrays = as_arrays(results)
            if row.takes_out:
                outs = tuple(
                    laid_out(np.ones_like(array), layout, draw.random, draw.allocate) for array in arrays
                )
                out = outs if len(outs) > 1 else outs[0]
                written = expectation.check(lambda out=out: function(*args, **kwargs, out=out))
                assert all(a is b for a, b in zip(as_arrays(written), outs, strict=True))
            first = args[0]
            if (
                in_place
                and isinstance(first, np.ndarray)
                and (first.shape, first.dtype) == (arrays[0].shape, arrays[0].dtype)
            ):
                target = laid_out(first, layout, draw.random, draw.allocate)
                assert (
                    expectation.check(lambda target=target: in_place(target, *args[1:], **kwargs)) is target
                )
    return args, kwargs, expectation
