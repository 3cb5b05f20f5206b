import torch

from opplugin.dtypes import BOOL
from tests.opinfo import Row
from tests.opinfo.binary import is_integer, widened


def condition_and_choices(draw):
    shape = draw.shape()
    return draw.array(draw.smaller(shape), BOOL), draw.array(shape), draw.operand(shape)


def input_and_limits(draw):
    shape = draw.shape()
    limits = draw.choice(
        [draw.number(), draw.number()], [draw.operand(shape, numbers=False) for _ in range(2)]
    )
    return draw.array(shape), *draw.choice(limits, limits, (limits[0], None), (None, limits[1]))


def ends_and_weight(draw):
    shape = draw.shape()
    return draw.array(shape), draw.array(draw.smaller(shape)), draw.operand(shape, -1, 2)


def three_and_value(draw):
    shape = draw.shape()
    others = [draw.operand(shape, numbers=False) for _ in range(2)]
    return draw.array(shape), *others, draw.choice({}, {"value": draw.number(-2, 2)})


def clamp(input, min=None, max=None):
    """The ruling that integer scalars count by their true values."""
    ones = [
        torch.ones_like(limit) if torch.is_tensor(limit) else limit and type(limit)(1) for limit in (min, max)
    ]
    dtype = torch.clamp(input, *ones).dtype
    if not is_integer(dtype):
        return torch.clamp(input, min, max)
    wide = [operand if operand is None else widened(operand)[0] for operand in (input, min, max)]
    probe = torch.clamp(
        *(operand if operand is None or not operand.ndim else torch.tensor(0) for operand in wide)
    )
    if probe != probe.to(dtype).long():
        raise RuntimeError("the result cannot hold it")
    return torch.clamp(*wide).to(dtype)


Row("where", condition_and_choices, from_op_db=lambda args: (args[1], args[0], *args[2:]), slack=0)
Row("clamp", input_and_limits, clamp, slack=0)
Row("lerp", ends_and_weight, scale=36)
Row("addcmul", three_and_value, scale=162)
Row("addcdiv", three_and_value, scale=9)
