"""`torch.autocast("npu")`, with the main entries of the lists that PyTorch has for accelerators."""

import functools
from typing import Any

import torch
from torch.utils._pytree import tree_map_only

from opplugin.torch.table import overload_named

_KEY = "AutocastPrivateUse1"
_KEYS = torch._C.DispatchKeySet(torch._C.DispatchKey.AutocastPrivateUse1)

_IN_LOWER_PRECISION = """
    addbmm addmm addmv addr baddbmm bmm conv1d conv2d conv3d conv_transpose1d conv_transpose2d.input
    conv_transpose3d.input convolution einsum linear matmul mm mv prelu scaled_dot_product_attention
""".split()
_IN_FLOAT32 = """
    acos asin binary_cross_entropy_with_logits cosh cosine_similarity cross_entropy_loss cumprod cumsum exp
    expm1 group_norm huber_loss kl_div l1_loss layer_norm log log10 log1p log2 log_softmax.int logsumexp
    mse_loss nll_loss nll_loss2d pow.Scalar pow.Tensor_Scalar pow.Tensor_Tensor prod prod.dim_int reciprocal
    rsqrt sinh smooth_l1_loss softmax.int softplus sum sum.dim_IntList tan
""".split()


def _cast_and_run(op: Any, dtype: Any, *args: Any, **kwargs: Any) -> Any:
    def cast(tensor: Any) -> Any:
        is_eligible = not tensor.is_cpu and tensor.is_floating_point() and tensor.dtype is not torch.float64
        return tensor.to(dtype or torch.get_autocast_dtype("npu")) if is_eligible else tensor

    with torch._C._ExcludeDispatchKeyGuard(_KEYS):
        return op(*tree_map_only(torch.Tensor, cast, args), **kwargs)


def register_kernels(operators: Any, fallbacks: Any) -> None:
    fallbacks.fallback(torch.library.fallthrough_kernel, _KEY)
    for names, dtype in (_IN_LOWER_PRECISION, None), (_IN_FLOAT32, torch.float32):
        for name in names:
            operators.impl(name, functools.partial(_cast_and_run, overload_named(name), dtype), _KEY)
