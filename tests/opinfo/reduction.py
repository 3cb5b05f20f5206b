import torch

from tests.opinfo import Row, one_operand, two_operands
from tests.opinfo.binary import by_true_value


def along_dim(draw):
    shape = draw.shape()
    return draw.array(shape), draw.dim(len(shape)), {"keepdim": draw.choice(False, True)}


Row("min", one_operand(), variant="all", op_db=("min.reduction_no_dim",), slack=0)
Row("min", along_dim, variant="dim", op_db=("min.reduction_with_dim",), slack=0)
Row("min", two_operands(numbers=False), by_true_value(torch.minimum, True), "other", ("min.binary",), slack=0)
