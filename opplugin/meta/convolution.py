"""Convolutions. A transposed one is an ordinary one, with flipped weights, over an input with gaps."""

from collections.abc import Callable
from typing import Any, NamedTuple

from opplugin.dtypes import NUMBERS
from opplugin.meta import checks
from opplugin.meta.call import Call
from opplugin.meta.tensor import Shape, Tensor, channels_last_order, empty


class Geometry(NamedTuple):
    """The first five have a number for each spatial dim."""

    stride: Shape
    dilation: Shape
    spread: Shape
    """How far apart the input's elements are put, with zeros between."""
    before: Shape
    after: Shape
    """Zeros at each end; a negative count cuts elements off."""
    groups: int
    transposed: bool

    def spans(self, sizes: Shape) -> list[int]:
        """The input's spatial sizes once it is spread."""
        return [max((size - 1) * spread + 1, 0) for size, spread in zip(sizes, self.spread, strict=True)]


def is_channels_last(tensor: Tensor) -> bool:
    spatial = [abs(step) for size, step in zip(tensor.shape[2:], tensor.strides[2:], strict=True) if size > 1]
    return tensor.shape[1] > 1 and 0 < abs(tensor.strides[1]) < min(spatial, default=0)


def _check_operands(input: Tensor, weight: Tensor, bias: Tensor | None, groups: int, transposed: bool) -> int:
    """Return the number of output channels. The input has a batch dim."""
    if checks.integer("groups", groups) <= 0:
        raise RuntimeError("non-positive groups is not supported")
    given = f"Given groups={groups} and weight of size {list(weight.shape)}"
    if weight.shape[0] < groups or weight.shape[0] % groups:
        raise RuntimeError(f"{given}, expected its size at dimension 0 to be a positive multiple of groups")
    outputs, inputs = weight.shape[0], weight.shape[1] * groups
    if transposed:
        outputs, inputs = inputs, outputs
    if input.shape[1] != inputs:
        raise RuntimeError(f"{given}, expected input to have {inputs} channels, but got {input.shape[1]}")
    if bias is not None and bias.shape != (outputs,):
        raise RuntimeError(f"{given}, expected bias of size [{outputs}], but got {list(bias.shape)}")
    for name, other in ("weight", weight), ("bias", bias):
        if other is not None and other.dtype is not input.dtype:
            raise RuntimeError(
                f"Input type ({input.dtype}) and {name} type ({other.dtype}) should be the same"
            )
    if 0 in weight.shape[2:] or (0 in input.shape[2:] and 0 not in input.shape[:2]):
        raise RuntimeError(f"{given} and input of size {list(input.shape)}, no spatial dim may be empty")
    checks.supported(input.dtype, NUMBERS)
    return outputs


def _padding(padding: Any, reaches: Shape, stride: Shape) -> tuple[Shape, Shape]:
    if isinstance(padding, str):
        if checks.choice("padding", padding, ("valid", "same"), RuntimeError) == "same":
            if max(stride) > 1:
                raise RuntimeError("padding='same' is not supported for strided convolutions")
            return tuple([reach // 2 for reach in reaches]), tuple([reach - reach // 2 for reach in reaches])
        padding = 0
    widths = checks.per_dim("padding", padding, len(reaches))
    if min(widths) < 0:
        raise RuntimeError("negative padding is not supported")
    return widths, widths


def convolution(
    input: Tensor,
    weight: Tensor,
    bias: Tensor | None,
    stride: Any,
    padding: Any,
    dilation: Any,
    transposed: bool,
    output_padding: Any,
    groups: int,
) -> Call:
    if weight.ndim < 3 or input.ndim != weight.ndim:
        raise RuntimeError(
            "input and weight should have the same number of dimensions, three or more, "
            f"but got sizes {list(input.shape)} and {list(weight.shape)}"
        )
    rank = weight.ndim - 2
    stride, dilation = checks.per_dim("stride", stride, rank), checks.per_dim("dilation", dilation, rank)
    if min(stride) <= 0:
        raise RuntimeError("non-positive stride is not supported")
    if min(dilation) <= 0:
        raise RuntimeError("dilation should be greater than zero")
    outputs = _check_operands(input, weight, bias, groups, checks.flag("transposed", transposed))
    reaches = tuple([(size - 1) * step for size, step in zip(weight.shape[2:], dilation, strict=True)])
    before, after = _padding(padding, reaches, stride)
    spread = (1,) * rank
    if transposed:
        extra = checks.per_dim("output_padding", output_padding, rank)
        if any(not 0 <= more < max(steps) for more, *steps in zip(extra, stride, dilation, strict=True)):
            raise RuntimeError("output padding must be non-negative, and smaller than stride or dilation")
        before = tuple([reach - width for reach, width in zip(reaches, before, strict=True)])
        after = tuple([width + more for width, more in zip(before, extra, strict=True)])
        stride, spread = spread, stride
    geometry = Geometry(stride, dilation, spread, before, after, groups, transposed)
    padded = list(map(sum, zip(geometry.spans(input.shape[2:]), before, after, strict=True)))
    sizes = [
        (size - reach - 1) // step + 1 for size, reach, step in zip(padded, reaches, stride, strict=True)
    ]
    if min(sizes) <= 0:
        raise RuntimeError(
            f"Kernel size {[reach + 1 for reach in reaches]} can't be greater than padded input size {padded}"
        )
    order = channels_last_order(input.ndim)
    channels_last = rank > 1 and (is_channels_last(input) or is_channels_last(weight))
    result = empty((input.shape[0], outputs, *sizes), input.dtype, order if channels_last else None)
    return Call(input.dtype, (result,), (input, weight, bias, geometry))


def of_rank(rank: int) -> Callable[..., Call]:
    """The meta function of `conv1d` or `conv2d`. Its input and result may lack the batch dim."""

    def infer(
        input: Tensor,
        weight: Tensor,
        bias: Tensor | None,
        stride: Any,
        padding: Any,
        dilation: Any,
        groups: int,
    ) -> Call:
        if input.ndim not in (rank + 1, rank + 2):
            raise RuntimeError(
                f"Expected {rank + 1}D (unbatched) or {rank + 2}D (batched) input, "
                f"but got input of size {list(input.shape)}"
            )
        batch = input if input.ndim == rank + 2 else input.unsqueeze(0)
        call = convolution(batch, weight, bias, stride, padding, dilation, False, 0, groups)
        if batch is not input:
            (result,) = call.results
            call.results = (result.view(result.shape[1:], result.strides[1:]),)
        return call

    return infer
