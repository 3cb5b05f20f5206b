"""What a convolution launches beside its matrix products."""

from opplugin.dtypes import ALL
from opplugin.l0.op_types import OpType

im2col = OpType("Im2col", ALL)
