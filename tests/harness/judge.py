"""Judges opplugin's answer to a call by PyTorch's answer to the same call."""

import warnings

import numpy as np
import torch

from opplugin import dtypes
from opplugin.adapters.torch import to_array, to_tensor
from opplugin.testing.judge import Judge, listed, mapped

_WIDE_UNSIGNED = torch.uint16, torch.uint32, torch.uint64


def as_tensors(value):
    """Copies, so that the reference is computed from what the arguments held before our call."""
    value = mapped(torch.clone, torch.Tensor, value)
    return mapped(lambda array: to_tensor(np.array(array, order="C")), np.ndarray, value)


def as_arrays(results):
    return [to_array(result) if isinstance(result, torch.Tensor) else result for result in listed(results)]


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


class Expectation(Judge):
    """What PyTorch returns or raises."""

    def __init__(self, row, args, kwargs):
        super().__init__(as_tensors((args, kwargs)), row.slack, row.scale)
        self.row, found = row, []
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

    def arrays(self, results):
        return as_arrays(results)

    def in_double(self):
        call = mapped(lambda dtype: torch.double if dtype is torch.float else dtype, torch.dtype, self.call)
        return _call(self.row.reference, call, _in_double)
