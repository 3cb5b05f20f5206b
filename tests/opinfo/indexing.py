import numpy as np
import torch

from opplugin.dtypes import BOOL
from tests.opinfo import Row


def selection(draw):
    shape = draw.shape()
    dim = draw.dim(len(shape))
    index_shape = draw.choice((), (0,), (1,), (6,), (41,)) if shape else draw.choice((), (1,))
    return draw.array(shape), dim, draw.indices(shape[dim] if shape else 1, index_shape)


def masking(draw):
    shape = draw.shape()
    return (
        draw.array(shape),
        draw.array(draw.smaller(shape), BOOL),
        draw.choice(draw.number(), draw.array(())),
    )


def _size(input, dim):
    return (input.shape or (1,))[dim]


def _is_out_of_range(index, size, lowest=0):
    return not index.is_floating_point() and bool(((index < lowest) | (index >= size)).any())


def _check_range(index, size, lowest=0):
    if _is_out_of_range(index, size, lowest):
        raise IndexError("index out of range")


def index_select(input, dim, index):
    """The ruling that an index out of range is an IndexError, along every dim."""
    size = _size(input, dim)
    if not size and index.numel():
        raise RuntimeError("nothing to select from")
    _check_range(index, size)
    return torch.index_select(input, dim, index)


Row("index_select", selection, index_select, slack=0)
Row("masked_fill", masking, slack=0)


def gathering(draw):
    shape = draw.shape()
    dim = draw.dim(len(shape))
    index_shape = [draw.choice(size, size, (size + 1) // 2) for size in shape]
    if shape:
        index_shape[dim] = draw.choice(index_shape[dim], 1, 9)
    return draw.array(shape), dim, draw.indices((shape or (1,))[dim], tuple(index_shape))


def scattering(draw):
    input, dim, index = gathering(draw)
    reduce = draw.choice(None, None, "add", "multiply")
    low, high = (-1, 1) if reduce == "multiply" else (-9, 9)
    shape = tuple(size + draw.choice(0, 0, 1) for size in index.shape)
    src = draw.array(shape, low=low, high=high)
    return (
        input,
        dim,
        index,
        draw.choice(src, src, draw.number(low, high)),
        {"reduce": reduce} if reduce else {},
    )


def scattering_arrays(draw):
    input, dim, index = gathering(draw)
    return input, dim, index, draw.array(tuple(size + draw.choice(0, 0, 1) for size in index.shape))


def adding(draw):
    input, dim, index = selection(draw)
    shape = list(input.shape)
    if shape:
        shape[dim] = index.size
    return input, dim, index, draw.array(tuple(shape)), draw.choice({}, {"alpha": draw.number()})


def putting(draw):
    shape = draw.shape(min_rank=1)
    dims = draw.random.randint(1, len(shape))
    if draw.random.random() < 0.4:
        indices = [draw.array(shape[:dims], BOOL)]
        picks = (int(indices[0].sum()),)
    else:
        picks = draw.choice((), (0,), (7,), (3, 5), (2, 1, 4))
        indices = [draw.place(draw.indices(2 * size, draw.smaller(picks)) - size) for size in shape[:dims]]
        picks = np.broadcast_shapes(*(index.shape for index in indices))
    values = draw.array(draw.smaller(picks + shape[dims:]))
    return draw.array(shape), tuple(indices), values, draw.choice(False, True)


def looking_up(draw):
    weight = draw.array(draw.shape(2, 2, nonempty=True), specials=False)
    index = draw.indices(len(weight), draw.choice((), (0,), (9,), (4, 1, 3)))
    norm = {"max_norm": 7.5, "norm_type": draw.choice(2.0, 2.0, 1, 0.0, 2.5, np.inf, -np.inf)}
    return index, weight, draw.choice({}, {"padding_idx": -1}, norm if draw.dtype.is_inexact else {})


def finding(draw):
    shape = draw.shape()
    values = np.where(draw.array(shape, BOOL), draw.array(shape), np.zeros((), draw.dtype.numpy))
    return (draw.place(values),)


def _in_float32(function, input, *args, **kwargs):
    """The ruling that half types accumulate in float32 and are rounded once."""
    if input.dtype not in (torch.float16, torch.bfloat16):
        return function(input, *args, **kwargs)
    args = [each.float() if getattr(each, "dtype", None) == input.dtype else each for each in args]
    return function(input.float(), *args, **kwargs).to(input.dtype)


def along_dim(function):
    """The rulings on half types and on indices out of range, for a function of input, dim and index."""

    def reference(input, dim, index, *args, **kwargs):
        _check_range(index, _size(input, dim))
        return _in_float32(function, input, dim, index, *args, **kwargs)

    return reference


def index_put(input, indices, values, accumulate=False):
    """The same rulings, and that the last of equal indices wins, which PyTorch leaves undefined."""
    if indices[0].dtype != torch.bool:
        for index, size in zip(indices, input.shape, strict=False):
            _check_range(index, size, -size)
        indices = torch.broadcast_tensors(*indices)
        values = values.expand(indices[0].shape + input.shape[len(indices) :]).contiguous()
    was_deterministic = torch.are_deterministic_algorithms_enabled()
    torch.use_deterministic_algorithms(True)
    try:
        return _in_float32(
            torch.index_put, input, [index.contiguous() for index in indices], values, accumulate
        )
    finally:
        torch.use_deterministic_algorithms(was_deterministic)


def embedding(input, weight, **kwargs):
    return _in_float32(lambda table: torch.nn.functional.embedding(input, table, **kwargs), weight)


def _writes_over_an_input(args, kwargs):
    """An error in PyTorch; the ruling is that inputs are read first."""
    tensors = [each for each in args if isinstance(each, torch.Tensor)]
    return "out" in kwargs and kwargs["out"].untyped_storage().data_ptr() in {
        each.untyped_storage().data_ptr() for each in tensors
    }


def _has_a_ruling(args, kwargs):
    """PyTorch raises RuntimeError for an index out of range here, and the ruling is IndexError."""
    input, dim, index = args[:3]
    return _writes_over_an_input(args, kwargs) or _is_out_of_range(index, _size(input, dim))


Row("gather", gathering, along_dim(torch.gather), leaves_out=_has_a_ruling, slack=0)
Row("scatter", scattering, along_dim(torch.scatter), leaves_out=_has_a_ruling)
Row("scatter_add", scattering_arrays, along_dim(torch.scatter_add), leaves_out=_has_a_ruling)
Row("index_add", adding, along_dim(torch.index_add), scale=81)
Row("index_put", putting, index_put)
Row("embedding", looking_up, embedding, from_op_db=lambda args: args[::-1])
Row("masked_select", lambda draw: masking(draw)[:2], leaves_out=_writes_over_an_input, slack=0)
Row("nonzero", finding, slack=0)


def advanced_indexing(draw):
    shape = draw.shape(min_rank=1, nonempty=True)
    if draw.random.random() < 0.25:
        first = draw.random.randrange(len(shape))
        mask = draw.array(shape[first : first + draw.choice(1, 2, 4)], BOOL)
        return draw.array(shape), [*[None] * first, mask]
    picks = draw.choice((), (5,), (2, 3), (0,), (40,))
    dims = draw.random.sample(range(len(shape)), min(draw.choice(1, 2, 2), len(shape)))
    indices = [
        draw.place(draw.numpy.integers(-size, size, draw.smaller(picks))) if dim in dims else None
        for dim, size in enumerate(shape[: max(dims) + 1])
    ]
    return draw.array(shape), indices


Row("index", advanced_indexing, torch.ops.aten.index, op_db=(), slack=0)
