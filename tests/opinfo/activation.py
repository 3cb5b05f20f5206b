import math

import torch
from torch.nn import functional

from tests.opinfo import Row, one_operand


def with_keywords(**choices):
    def sample(draw):
        chosen = {name: draw.choice(*values) for name, values in choices.items() if draw.choice(0, 1, 1)}
        return draw.array(draw.shape(), low=-24, high=24), chosen

    return sample


def gelu_of_infinity_is_infinite(input, **keywords):
    return torch.where(input == math.inf, input, functional.gelu(input, **keywords))


Row("relu", one_operand(), slack=0)
Row("leaky_relu", with_keywords(negative_slope=(0.2, -3, 0)))
Row("elu", with_keywords(alpha=(0.3, -2, 0)))
Row("gelu", with_keywords(approximate=("none", "tanh")), gelu_of_infinity_is_infinite, scale=1)
Row("silu", one_operand())
Row("softplus", with_keywords(beta=(2, 0.5, -1), threshold=(1, 7.5, -2)))
Row("hardtanh", with_keywords(min_val=(0, -2.7, 0.1, 3), max_val=(6, 2.7, 0.1, 200)), slack=0)
Row("logsigmoid", one_operand(-24, 24))
