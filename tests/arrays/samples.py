"""Calls drawn from the operators' rows, whose answer on NumPy arrays is the reference."""

import inspect
import random
import warnings

import numpy as np

import opplugin
from opplugin import dtypes
from opplugin.testing.draw import Draw
from opplugin.testing.judge import TOLERANCES, listed


def family(row):
    return inspect.unwrap(getattr(opplugin, row.name)).__module__.rpartition(".")[2]


def calls(row, dtype, shapes):
    """Each drawn call that is valid, with its results."""
    generator = random.Random(f"{row} {dtype}")
    for shape in shapes:
        call = row.sample(Draw(generator, dtype, shape=shape))
        args, kwargs = (call[:-1], call[-1]) if isinstance(call[-1], dict) else (call, {})
        try:
            with warnings.catch_warnings(action="ignore"):
                expected = getattr(opplugin, row.name)(*args, **kwargs)
        except (RuntimeError, IndexError, ValueError, TypeError, OverflowError):
            continue
        yield args, kwargs, listed(expected)


def assert_same(results, expected, slack=1, scale=0):
    """Equal, but for the order in which sums are rounded."""
    for ours, theirs in zip(listed(results), listed(expected), strict=True):
        ours, dtype = np.asarray(ours), dtypes.from_numpy(theirs.dtype)
        assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
        if not dtype.is_inexact:
            np.testing.assert_array_equal(ours, theirs)
            continue
        relative, absolute = (TOLERANCES[each.real.name] * slack for each in (dtype, dtype.compute))
        wide = complex if dtype.is_complex else float
        np.testing.assert_allclose(ours.astype(wide), theirs.astype(wide), relative, absolute * scale)
