"""One row of data for each operator. It drives the matrix, PyTorch's own inputs and the fuzzer."""

import importlib
import pkgutil
from collections.abc import Callable
from dataclasses import dataclass

import torch

import opplugin
from opplugin.testing.calls import takes_out
from tests.harness.judge import Expectation

ROWS = []


@dataclass
class Row:
    name: str
    sample: Callable
    """From a `Draw` to the call's arguments; a dict at the end holds its keywords."""
    reference: Callable | None = None
    """PyTorch's function of the same name, unless a ruling in docs/semantics.md departs from it."""
    variant: str = ""
    op_db: tuple | None = None
    """Names in PyTorch's `op_db`, as `name` or `name.variant`. By default, all that have this row's name."""
    leaves_out: Callable | None = None
    """From an `op_db` sample's args and kwargs to whether it uses what our signature leaves out."""
    from_op_db: Callable = tuple
    """From an `op_db` sample's args to ours, where its entry takes them in another order."""
    slack: float = 1
    """Multiplies the dtype's tolerance; 0 asks for equality."""
    scale: float = 0
    """The size of the terms, for a result that can cancel: error is allowed relative to that too."""
    unsigned_result: str | None = None
    """The dtype that uint16 and up give by NumPy's rule, where they do not act as uint8 does."""

    def __post_init__(self):
        self.reference = (
            self.reference or getattr(torch.nn.functional, self.name, None) or getattr(torch, self.name)
        )
        ROWS.append(self)

    @property
    def function(self):
        return getattr(opplugin, self.name)

    @property
    def takes_out(self):
        return takes_out(self.function)

    def expect(self, args, kwargs):
        return Expectation(self, args, kwargs)

    def __str__(self):
        return f"{self.name}-{self.variant}".rstrip("-")


def one_operand(low=-9, high=9):
    return lambda draw: (draw.array(draw.shape(), low=low, high=high),)


def two_operands(low=-9, high=9, numbers=True):
    def sample(draw):
        shape = draw.shape()
        pair = draw.array(shape, low=low, high=high), draw.operand(shape, low, high, numbers)
        return pair[::-1] if draw.random.random() < 0.2 else pair

    return sample


def with_numbers(function):
    """For a function of PyTorch's that takes only tensors where ours takes a number too."""

    def reference(*args, **kwargs):
        if all(isinstance(argument, torch.Tensor) for argument in args):
            return function(*args, **kwargs)
        dtype = torch.result_type(*args)
        return function(*(torch.as_tensor(argument, dtype=dtype) for argument in args), **kwargs)

    return reference


for _module in pkgutil.iter_modules(__path__):
    importlib.import_module(f"{__name__}.{_module.name}")
