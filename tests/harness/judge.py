"""Judges opplugin's answer to a call by PyTorch's answer to the same call."""

import warnings

import numpy as np
import torch

from opplugin import dtypes
from opplugin.adapters.torch import to_array, to_tensor

TOLERANCES = {"float16": 1e-3, "bfloat16": 8e-3, "float32": 1e-6, "float64": 1e-14}
"""Relative. Absolute error is allowed only by a row's `scale`, for results that cancel."""

_WIDE_UNSIGNED = torch.uint16, torch.uint32, torch.uint64


def mapped(function, kind, value):
    """Apply a function to everything of one kind in nested arguments."""
    if isinstance(value, kind):
        return function(value)
    if isinstance(value, dict):
        return {name: mapped(function, kind, item) for name, item in value.items()}
    if isinstance(value, tuple | list):
        return (list if isinstance(value, list) else tuple)(mapped(function, kind, item) for item in value)
    return value


def as_tensors(value):
    """Copies, so that the reference is computed from what the arguments held before our call."""
    value = mapped(torch.clone, torch.Tensor, value)
    return mapped(lambda array: to_tensor(np.array(array, order="C")), np.ndarray, value)


def as_arrays(results):
    results = results if isinstance(results, tuple | list) else (results,)
    return [to_array(result) if isinstance(result, torch.Tensor) else result for result in results]


def _call(reference, call, convert=torch.clone):
    args, kwargs = mapped(convert, torch.Tensor, call)
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            results = reference(*args, **kwargs)
            if getattr(results, "dtype", None) is not torch.complex32:
                return as_arrays(results)
        except RuntimeError as error:
            if "ComplexHalf" not in str(error):
                raise
        # NumPy has no complex32, so float16 promotes with a complex scalar as float32 does.
        args, kwargs = mapped(
            lambda x: x.float() if x.dtype is torch.half else x, torch.Tensor, (args, kwargs)
        )
        return as_arrays(reference(*args, **kwargs))


def _in_double(tensor):
    return tensor.to(
        torch.complex128
        if tensor.is_complex()
        else torch.float64
        if tensor.is_floating_point()
        else tensor.dtype,
        copy=True,
    )


def _unsigned_results(reference, call, dtype, result_dtype):
    """PyTorch has few kernels for uint16 and up. They act as uint8 does, with int64's values."""
    narrow, wide = (
        _call(
            reference,
            call,
            lambda tensor, stand_in=stand_in: tensor.to(
                stand_in if tensor.dtype == dtype else tensor.dtype, copy=True
            ),
        )
        for stand_in in (torch.uint8, torch.int64)
    )
    own = dtypes.as_dtype(dtype).numpy
    return [
        value.astype(result_dtype or (own if model.dtype == np.uint8 else model.dtype))
        for model, value in zip(narrow, wide, strict=True)
    ]


class Expectation:
    """What PyTorch returns or raises. Make it before opplugin's call, which may write to its arguments."""

    def __init__(self, row, args, kwargs):
        self.row, self.call, self.error = row, as_tensors((args, kwargs)), None
        found = []
        mapped(lambda tensor: found.append(tensor.dtype), torch.Tensor, self.call)
        unsigned = [dtype for dtype in found if dtype in _WIDE_UNSIGNED]
        try:
            self.results = (
                _unsigned_results(row.reference, self.call, unsigned[0], row.unsigned_result)
                if unsigned
                else _call(row.reference, self.call)
            )
        except (RuntimeError, IndexError, ValueError, TypeError, OverflowError) as error:
            self.error = error

    def check(self, run):
        """`run()` must raise what PyTorch raised, or return what it returned. Returns our results."""
        try:
            with warnings.catch_warnings():
                warnings.simplefilter("ignore", UserWarning)
                results = run()
        except Exception as error:
            if self.error is None or not isinstance(error, error_class(type(self.error))):
                raise
            return None
        assert self.error is None, f"PyTorch raises {self.error!r}"
        for position, (ours, theirs) in enumerate(zip(as_arrays(results), self.results, strict=True)):
            assert isinstance(ours, np.ndarray)
            assert (ours.dtype, ours.shape) == (theirs.dtype, theirs.shape)
            wrong = ~self._agrees(ours, theirs)
            if wrong.any() and dtypes.from_numpy(ours.dtype).is_inexact:
                # Where PyTorch's own rounding is the larger error, the true value decides.
                with np.errstate(all="ignore"):
                    truth = _call(self.row.reference, self.call, _in_double)[position].astype(ours.dtype)
                wrong &= ~self._agrees(ours, truth)
            where = tuple(np.argwhere(wrong)[0]) if wrong.any() else None
            assert where is None, (
                f"{wrong.sum()} of {wrong.size} differ; at {where}, {ours[where]!r} for {theirs[where]!r}; "
                f"call: {self.call}"
            )
        return results

    def _agrees(self, ours, theirs):
        dtype = dtypes.from_numpy(ours.dtype)
        if not dtype.is_inexact:
            return np.asarray(ours == theirs)
        relative = TOLERANCES[dtype.real.name] * self.row.slack
        smallest = float(torch.finfo(getattr(torch, dtype.real.name)).smallest_normal)
        absolute = TOLERANCES[dtype.compute.real.name] * self.row.slack * self.row.scale + relative * smallest
        wide = np.complex128 if dtype.is_complex else np.float64
        with np.errstate(all="ignore"):
            return np.asarray(
                np.isclose(ours.astype(wide), theirs.astype(wide), relative, absolute, equal_nan=True)
            )


def error_class(theirs):
    """PyTorch reports a missing dtype as RuntimeError or as its subclass NotImplementedError, by chance."""
    return RuntimeError if theirs is NotImplementedError else theirs
