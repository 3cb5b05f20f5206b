"""PyTorch's own OpInfo inputs, on both tiers."""

import itertools

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db

import opplugin
from opplugin.testing.calls import TIERS, on_tier
from opplugin.testing.draw import TORCH_DTYPES
from opplugin.testing.judge import error_class
from tests.harness.judge import Expectation
from tests.opinfo import ROWS


def _short_name(info):
    return info.name.removeprefix("nn.functional.")


def _infos(row):
    if row.op_db is None:
        return [info for info in op_db if _short_name(info) == row.name]
    return [
        info for info in op_db if f"{_short_name(info)}.{info.variant_test_name}".rstrip(".") in row.op_db
    ]


PAIRS = [
    pytest.param(row, info, id=f"{row}-{info.variant_test_name}".rstrip("-"))
    for row in ROWS
    for info in _infos(row)
]


def _calls(row, samples):
    for sample in samples:
        args, kwargs = row.from_op_db((sample.input, *sample.args)), sample.kwargs
        if not (row.leaves_out and row.leaves_out(args, kwargs)):
            yield args, kwargs


@pytest.mark.parametrize("row", ROWS, ids=str)
def test_row_is_found_in_op_db(row):
    assert _infos(row) or row.op_db == ()


@pytest.mark.parametrize(("row", "info"), PAIRS)
def test_reference_inputs(row, info):
    function = getattr(opplugin, row.name)
    supported = [
        dtype
        for dtype in (getattr(torch, each.name) for each in TORCH_DTYPES)
        if dtype in info.supported_dtypes("cpu")
    ]
    torch.manual_seed(0)
    for args, kwargs in _calls(
        row, itertools.chain.from_iterable(info.reference_inputs("cpu", dtype) for dtype in supported)
    ):
        expectation = Expectation(row, args, kwargs)
        for tier in TIERS:
            with on_tier(tier):
                expectation.check(lambda args=args, kwargs=kwargs: function(*args, **kwargs))


@pytest.mark.parametrize(("row", "info"), [pair for pair in PAIRS if pair.values[1].error_inputs_func])
def test_error_inputs(row, info):
    function = getattr(opplugin, row.name)
    for error in info.error_inputs("cpu"):
        for args, kwargs in _calls(row, [error.sample_input]):
            if error.error_type is Exception and any(isinstance(argument, int | float) for argument in args):
                continue  # PyTorch wants a tensor here; the ruling is that Python numbers just work
            for tier in TIERS:
                with on_tier(tier), pytest.raises(error_class(error.error_type)):
                    function(*args, **kwargs)
