"""Gradients, and the forward operators that save values for them."""

from typing import Any

from opplugin import dtypes
from opplugin.dtypes import FLOAT16, FLOAT32, FLOATS, INEXACT, INTEGERS
from opplugin.meta import checks, loss, normalization
from opplugin.meta.activation import gelu
from opplugin.meta.call import Call, InPlace
from opplugin.meta.indexing import index_dtype
from opplugin.meta.linalg import check_same_dtype
from opplugin.meta.pointwise import pointwise
from opplugin.meta.schema import Overloads
from opplugin.meta.tensor import Shape, Tensor, empty
from opplugin.meta.unary import real_number

GELU_BACKWARD_APIS = Overloads(
    ("aclnnGeluBackward", "aclnnGeluBackwardV2"),
    lambda *arguments: "aclnnGeluBackward" if arguments[-1].lower() == "none" else "aclnnGeluBackwardV2",
)

of_activation = pointwise(accepted=INEXACT)
_floats = pointwise(accepted=FLOATS)
_numbers = pointwise(accepted=INTEGERS | FLOATS)


def _check_shape(name: str, operand: Tensor, *shapes: Shape) -> None:
    if operand.shape not in shapes:
        raise RuntimeError(f"expected {name} to have shape {list(shapes[0])}, but got {list(operand.shape)}")


def gelu_backward(grad_output: Tensor, input: Tensor, approximate: str) -> Call:
    call = _floats(grad_output, input)
    call.arguments += gelu(call.arguments[1], approximate).arguments[1:]
    return call


def threshold_backward(grad_output: Tensor, input: Tensor, threshold: Tensor) -> Call:
    call = _numbers(grad_output, input)
    call.arguments += (checks.fill_value(real_number("threshold", threshold), call.dtype.compute),)
    return call


def softmax_backward(grad_output: Tensor, output: Tensor, dim: int, input_dtype: Any) -> Call:
    dims = (checks.wrap_dim(dim, grad_output.ndim),)[: grad_output.ndim]
    check_same_dtype(grad_output=grad_output, output=output)
    dtype = checks.supported(output.dtype, FLOATS)
    _check_shape("grad_output", grad_output, output.shape)
    was_half = input_dtype is not None and dtypes.as_dtype(input_dtype) is FLOAT16
    result = empty(output.shape, FLOAT16 if was_half and dtype is FLOAT32 else dtype, output.strides)
    return Call(dtype, (result,), (grad_output, output, dims), in_place=InPlace.ANY)


def native_layer_norm(
    input: Tensor, normalized_shape: Any, weight: Tensor | None, bias: Tensor | None, eps: float
) -> Call:
    call = normalization.layer_norm(input, normalized_shape, weight, bias, eps)
    dims = call.arguments[1]
    shape, dtype = input.shape[: dims[0]] + (1,) * len(dims), (weight or bias or input).dtype
    call.results += empty(shape, dtype), empty(shape, dtype)
    return call


def layer_norm_backward(
    grad_out: Tensor,
    input: Tensor,
    normalized_shape: Any,
    mean: Tensor,
    rstd: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    output_mask: Any,
) -> Call:
    """A gradient that is not wanted has no elements. `mean` and `rstd` may lack their axes of size 1."""
    forward = native_layer_norm(input, normalized_shape, weight, bias, 0.0)
    (grad_input, saved, _), dims = forward.results, forward.arguments[1]
    check_same_dtype(grad_out=grad_out, input=input)
    _check_shape("grad_out", grad_out, input.shape)
    for name, statistic in ("mean", mean), ("rstd", rstd):
        checks.supported(statistic.dtype, FLOATS)
        _check_shape(name, statistic, saved.shape, input.shape[: dims[0]])
    if not isinstance(output_mask, tuple) or len(output_mask) != 3:
        raise TypeError(f"argument 'output_mask' must be three bools, not {output_mask!r}")
    grads = grad_input, *[empty(input.shape[dims[0] :], saved.dtype) for _ in range(2)]
    results = [
        grad if checks.flag("output_mask", is_wanted) else empty((0,), grad.dtype)
        for grad, is_wanted in zip(grads, output_mask, strict=True)
    ]
    compute = input.dtype.compute
    return Call(
        input.dtype, tuple(results), (grad_out, input, dims, mean.to(compute), rstd.to(compute), weight)
    )


def _reduction(reduction: Any) -> str:
    is_code = type(reduction) is int and 0 <= reduction < len(loss.REDUCTIONS)
    return loss.REDUCTIONS[reduction] if is_code else checks.choice("reduction", reduction, loss.REDUCTIONS)


def nll_loss_forward(
    input: Tensor, target: Tensor, weight: Tensor | None, reduction: Any, ignore_index: int
) -> Call:
    if input.ndim not in (1, 2):
        raise RuntimeError(f"input tensor should be 1D or 2D, but has shape {list(input.shape)}")
    _check_shape("target", target, input.shape[:-1], input.shape[:-1] or (1,))
    call = loss.nll_loss(input, target, weight, ignore_index, _reduction(reduction))
    call.results += (empty((), call.dtype),)
    return call


def nll_loss_backward(
    grad_output: Tensor,
    input: Tensor,
    target: Tensor,
    weight: Tensor | None,
    reduction: Any,
    ignore_index: int,
    total_weight: Tensor,
) -> Call:
    forward = nll_loss_forward(input, target, weight, reduction, ignore_index)
    check_same_dtype(grad_output=grad_output, input=input, total_weight=total_weight)
    shape = forward.results[0].shape
    _check_shape("grad_output", grad_output, shape, shape or (1,))
    _check_shape("total_weight", total_weight, (), (1,))
    return Call(
        input.dtype, (empty(input.shape, input.dtype),), (grad_output, total_weight, *forward.arguments)
    )


def mse_loss_backward(grad_output: Tensor, input: Tensor, target: Tensor, reduction: Any) -> Call:
    """Tiers get the factor of `(input - target) * grad_output`."""
    call = _floats(grad_output, input, target)
    call.arguments += (2 / (input.size or 1) if _reduction(reduction) == "mean" else 2.0,)
    return call


def embedding_dense_backward(
    grad_output: Tensor, indices: Tensor, num_weights: int, padding_idx: int, scale_grad_by_freq: bool
) -> Call:
    """Tiers get a `padding_idx` that is a row, or -1."""
    indices, dtype = index_dtype(indices), checks.supported(grad_output.dtype, FLOATS)
    if checks.integer("num_weights", num_weights) < 0:
        raise RuntimeError(f"num_weights cannot be negative, but is {num_weights}")
    if not grad_output.shape or grad_output.shape[:-1] != indices.shape:
        raise RuntimeError(
            f"expected a row of grad_output for each index, but got {grad_output} and {indices}"
        )
    padding = padding_idx if 0 <= checks.integer("padding_idx", padding_idx) < num_weights else -1
    arguments = grad_output, indices, padding, checks.flag("scale_grad_by_freq", scale_grad_by_freq)
    return Call(dtype, (empty((num_weights, grad_output.shape[-1]), dtype),), arguments)
