import torch

from tests.opinfo import Row, two_operands, with_numbers


def by_true_value(function, is_upper):
    """The ruling on integer scalars that the other operand's dtype cannot hold."""

    def reference(*pair):
        dtype = torch.result_type(*pair)
        if dtype.is_floating_point or dtype.is_complex or dtype == torch.bool:
            return with_numbers(function)(*pair)
        limits, true = torch.iinfo(dtype), function(*(torch.as_tensor(operand).long() for operand in pair))
        for operand in map(torch.as_tensor, pair):
            if operand.ndim == 0 and (
                operand.item() < limits.min if is_upper else operand.item() > limits.max
            ):
                raise RuntimeError("the result cannot hold it")
        return true.to(dtype)

    return reference


Row("minimum", two_operands(), by_true_value(torch.minimum, is_upper=True), slack=0)
Row("logaddexp2", two_operands(), with_numbers(torch.logaddexp2), scale=1)
