from torch.nn import functional

from tests.opinfo import Row


def input_and_target(draw):
    shape = draw.shape()
    return (
        draw.array(shape),
        draw.operand(shape, numbers=False),
        {"reduction": draw.choice("none", "mean", "sum")},
    )


def weighted(draw):
    input, target, keywords = input_and_target(draw)
    return input, target, {**keywords, "weight": draw.array(input.shape, low=0.5, high=2, specials=False)}


def same_dtypes_with_weight(loss):
    """The ruling that `weight` does not make a loss take dtypes that it otherwise refuses."""

    def reference(*args, weight, **kwargs):
        loss(*args, **kwargs)
        return loss(*args, weight=weight, **kwargs)

    return reference


def deprecated(args, kwargs):
    return "size_average" in kwargs or "reduce" in kwargs


Row("mse_loss", input_and_target, leaves_out=deprecated)
Row("mse_loss", weighted, same_dtypes_with_weight(functional.mse_loss), variant="weighted", op_db=())
