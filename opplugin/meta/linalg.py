"""Matrix products. Tiers get None for a factor of 1."""

from opplugin.meta import checks
from opplugin.meta.binary import coefficient
from opplugin.meta.call import Call, InPlace
from opplugin.meta.tensor import Shape, Tensor, empty


def check_same_dtype(**operands: Tensor | None) -> None:
    given = {name: operand.dtype for name, operand in operands.items() if operand is not None}
    if len(set(given.values())) > 1:
        found = ", ".join(f"{name} is {dtype}" for name, dtype in given.items())
        raise RuntimeError(f"expected operands of the same dtype, but {found}")


def _check_rank(rank: int, **operands: Tensor) -> None:
    for name, operand in operands.items():
        if operand.ndim != rank:
            kind = "a matrix" if rank == 2 else f"a {rank}D tensor"
            raise RuntimeError(f"{name} must be {kind}, but has shape {list(operand.shape)}")


def check_expands(name: str, operand: Tensor, shape: Shape) -> None:
    if checks.broadcast_shapes(shape, operand.shape) != shape:
        raise RuntimeError(f"{name} of shape {list(operand.shape)} cannot be expanded to {list(shape)}")


def _product_shape(first: Shape, second: Shape) -> Shape:
    if not (first and second):
        raise RuntimeError(
            f"both arguments need to be at least 1D, but they are {len(first)}D and {len(second)}D"
        )
    if first[-1] != second[-2:][0]:
        sizes = " and ".join("x".join(map(str, shape)) for shape in (first, second))
        raise RuntimeError(f"mat1 and mat2 shapes cannot be multiplied ({sizes})")
    return (*checks.broadcast_shapes(first[:-2], second[:-2]), *first[-2:-1], *second[1:][-1:])


def matmul(input: Tensor, other: Tensor) -> Call:
    shape = _product_shape(input.shape, other.shape)
    check_same_dtype(mat1=input, mat2=other)
    return Call(input.dtype, (empty(shape, input.dtype),), (input, other))


def mm(input: Tensor, mat2: Tensor) -> Call:
    _check_rank(2, mat1=input, mat2=mat2)
    return matmul(input, mat2)


def bmm(input: Tensor, mat2: Tensor) -> Call:
    _check_rank(3, batch1=input, batch2=mat2)
    if input.shape[0] != mat2.shape[0]:
        raise RuntimeError(
            f"expected batches of the same length, but got {input.shape[0]} and {mat2.shape[0]}"
        )
    return matmul(input, mat2)


def _plus_input(product: Call, input: Tensor, beta: Tensor, alpha: Tensor) -> Call:
    (result,), (first, second) = product.results, product.arguments
    check_same_dtype(input=input, mat2=second)
    check_expands("input", input, result.shape)
    factors = [
        None if coefficient(name, factor).notable() == 1 else checks.fill_value(factor, result.dtype.compute)
        for name, factor in (("beta", beta), ("alpha", alpha))
    ]
    return Call(result.dtype, (result,), (input, first, second, *factors), in_place=InPlace.FIRST)


def addmm(input: Tensor, mat1: Tensor, mat2: Tensor, beta: Tensor, alpha: Tensor) -> Call:
    return _plus_input(mm(mat1, mat2), input, beta, alpha)


def baddbmm(input: Tensor, batch1: Tensor, batch2: Tensor, beta: Tensor, alpha: Tensor) -> Call:
    return _plus_input(bmm(batch1, batch2), input, beta, alpha)


def linear(input: Tensor, weight: Tensor, bias: Tensor | None) -> Call:
    if weight.ndim > 2:
        raise RuntimeError(f"weight must have 1 or 2 dimensions, but has shape {list(weight.shape)}")
    shape = _product_shape(input.shape, weight.shape[::-1])
    check_same_dtype(input=input, weight=weight, bias=bias)
    if bias is not None:
        check_expands("bias", bias, shape)
    return Call(input.dtype, (empty(shape, input.dtype),), (input, weight, bias))
