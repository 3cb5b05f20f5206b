"""The strides that PyTorch's CPU kernels give their results. Programs depend on them, through `view`."""

from collections.abc import Callable, Iterable, Sequence
from typing import Any

import torch
from torch._prims_common import suggest_memory_format

from opplugin.meta.tensor import Shape
from opplugin.torch.table import Declined, name_of

Rule = Callable[[Shape, Sequence[Any]], Shape]
"""From a result's shape and the call's tensors, in the order of its arguments, to strides in elements."""


def _dense(shape: Shape, fastest_first: Iterable[int]) -> Shape:
    strides, step = [0] * len(shape), 1
    for axis in fastest_first:
        strides[axis] = step
        step *= shape[axis] or 1
    return tuple(strides)


def _contiguous(shape: Shape, tensors: Sequence[Any] = ()) -> Shape:
    return _dense(shape, reversed(range(len(shape))))


def _channels_last(shape: Shape) -> Shape:
    return _dense(shape, (1, *range(len(shape) - 1, 1, -1), 0))


def _elementwise(shape: Shape, tensors: Sequence[Any]) -> Shape:
    """TensorIterator's rule: the first operand that can tell two axes apart orders them."""
    if all(tensor.shape == shape for tensor in tensors):
        if all(tensor.is_contiguous() for tensor in tensors):
            return _contiguous(shape)
        if all(tensor.is_contiguous(memory_format=torch.channels_last) for tensor in tensors):
            return _channels_last(shape)
    operands = [tensor.expand(shape).stride() for tensor in tensors]

    def is_slower(axis: int, other: int) -> bool | None:
        for strides in operands:
            if strides[axis] and strides[other]:
                if strides[axis] != strides[other]:
                    return strides[axis] > strides[other]
                if shape[axis] > shape[other]:
                    return True
        return None

    order = list(reversed(range(len(shape))))
    for moving in range(1, len(order)):
        for earlier in reversed(range(moving)):
            if slower := is_slower(order[earlier], order[moving]):
                order[earlier], order[moving], moving = order[moving], order[earlier], earlier
            elif slower is not None:
                break
    return _dense(shape, order)


def _preserved(shape: Shape, tensors: Sequence[Any]) -> Shape:
    return torch.empty_like(tensors[0]).stride()


def _suggested(count: int | None, combine: Callable[[Iterable[bool]], bool] = all) -> Rule:
    """Channels-last if all, or any, of the first `count` tensors are."""

    def rule(shape: Shape, tensors: Sequence[Any]) -> Shape:
        votes = (suggest_memory_format(tensor) != torch.contiguous_format for tensor in tensors[:count])
        return _channels_last(shape) if len(shape) > 3 and combine(votes) else _contiguous(shape)

    return rule


def _transposed(shape: Shape, tensors: Sequence[Any]) -> Shape:
    return _dense(shape, range(len(shape)))


def _of_contiguous(rule: Rule) -> Rule:
    """For operators whose layout is intricate once an argument is permuted."""

    def checked(shape: Shape, tensors: Sequence[Any]) -> Shape:
        for tensor in tensors:
            steps = [
                step for step, size in zip(tensor.stride(), tensor.shape, strict=True) if step and size > 1
            ]
            if steps != sorted(steps, reverse=True):
                raise Declined("an argument is permuted, and PyTorch has its own layout for the result")
        return rule(shape, tensors)

    return checked


def _stacked(shape: Shape, tensors: Sequence[Any]) -> Shape:
    return (_of_contiguous(_contiguous) if len(shape) > 3 else _contiguous)(shape, tensors)


def _convolved(shape: Shape, tensors: Sequence[Any]) -> Shape:
    return (_suggested(2, any) if len(shape) == 4 else _of_contiguous(_contiguous))(shape, tensors)


def _normalised(shape: Shape, tensors: Sequence[Any]) -> Shape:
    return (_contiguous if tensors[0].is_contiguous() else _suggested(1))(shape, tensors)


def _attended(shape: Shape, tensors: Sequence[Any]) -> Shape:
    """The output follows the query, and its `logsumexp` has the heads last."""
    return _preserved(shape, tensors) if len(shape) == 4 else _dense(shape, (1, 2, 0))


_RULES: dict[str, Rule] = {
    name: rule
    for rule, names in [
        (_contiguous, "masked_fill"),
        (_elementwise, "floor_divide mse_loss smooth_l1_loss huber_loss"),
        (lambda shape, tensors: _elementwise(shape, tensors[::-1]), "threshold_backward"),
        (_preserved, "flip sort index_put nan_to_num hardtanh copy fill"),
        (_suggested(None), "cat"),
        (_suggested(1), "max_pool2d_with_indices avg_pool2d _adaptive_avg_pool2d"),
        (_of_contiguous(_suggested(1)), "constant_pad_nd"),
        (_of_contiguous(_contiguous), "index binary_cross_entropy_with_logits"),
        (_stacked, "stack"),
        (_convolved, "convolution"),
        (_normalised, "native_batch_norm"),
        (_attended, "_scaled_dot_product_flash_attention_for_cpu"),
        (_transposed, "nonzero"),
    ]
    for name in names.split()
}


def rule_for(op: Any) -> Rule:
    return _RULES.get(name_of(op), _elementwise if torch.Tag.pointwise in op.tags else _contiguous)
