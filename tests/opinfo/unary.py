import numpy as np
import torch

from tests.opinfo import Row, one_operand


def with_decimals(draw):
    return draw.array(draw.shape(), low=-120, high=120), {"decimals": draw.choice(-2, -1, 1, 2, 3)}


def with_replacements(draw):
    names = [name for name in ("nan", "posinf", "neginf") if draw.choice(True, False)]
    return draw.array(draw.shape()), {name: draw.choice(None, 0.1, -7, 1e6) for name in names}


def acos(x):
    """PyTorch's complex one is `pi / 2 - asin(x)`, which cancels near 1. NumPy's decides there."""
    if not x.is_complex():
        return torch.acos(x)
    with np.errstate(all="ignore"):
        return torch.where((x - 1).abs() < 0.1, torch.as_tensor(np.arccos(x.numpy())), torch.acos(x))


for _name in ("neg", "sign", "floor", "ceil", "trunc", "isnan", "isinf", "isfinite"):
    Row(_name, one_operand(), slack=0)
for _name in ("logical_not", "bitwise_not"):
    Row(_name, one_operand(), slack=0)
for _name in ("abs", "reciprocal", "square", "exp", "exp2", "expm1", "erf", "sigmoid"):
    Row(_name, one_operand())
for _name in ("sin", "cos", "tan", "atan", "sinh", "cosh", "tanh"):
    Row(_name, one_operand())
for _name in ("sqrt", "rsqrt", "log", "log2", "log10", "log1p"):
    Row(_name, one_operand(-2, 20))
Row("asin", one_operand(-1.2, 1.2))
Row("acos", one_operand(-1.2, 1.2), acos)
Row("round", one_operand(), slack=0)
Row("round", with_decimals, variant="decimals", op_db=(), slack=0)
Row("nan_to_num", with_replacements, slack=0)
