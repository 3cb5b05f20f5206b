"""Matrix products: by BLAS, or as a reduction where BLAS lacks the dtype or would not pay."""

from opplugin.aclnn.apis import api
from opplugin.aclnn.executor import Executor
from opplugin.dtypes import BOOL, DType
from opplugin.l0 import linalg as l0
from opplugin.l0.binary import add, mul
from opplugin.l0.drivers import gemm
from opplugin.l0.drivers.copying import as_bits
from opplugin.l0.drivers.gemm import transposed
from opplugin.l0.expression import Expression, converted
from opplugin.l0.reduction import reduce_any, reduce_sum
from opplugin.meta.tensor import Tensor, empty
from opplugin.runtime.blas import LARGEST_SIZE


def multiply(
    executor: Executor,
    out: Tensor,
    a: Tensor,
    b: Tensor,
    addend: Expression | None = None,
    alpha: Tensor | None = None,
) -> None:
    """`out = addend + alpha * (a @ b)`, for matrices of any layout whose batch axes broadcast to `out`'s.

    `addend` broadcasts to `out`, and may read it. Neither `a` nor `b` may overlap `out`.
    """
    if 0 in out.shape:
        return
    dtype = out.dtype.compute
    op = l0.batch_mat_mul if b.ndim > 2 else l0.mat_mul
    tall_out, tall_a = _folded(out, a, b)
    by_blas = _suits_blas(tall_a, b, dtype)
    is_direct = alpha is None and (gemm.takes(tall_out, dtype) if by_blas else addend is None)
    product = out if is_direct else executor.temporary(empty(out.shape, dtype))
    if by_blas:
        c = tall_out if is_direct else product.view(tall_out.shape, empty(tall_out.shape, dtype).strides)
        a, b = for_blas(executor, tall_a, dtype), for_blas(executor, b, dtype)
        if is_direct and addend is not None:
            executor.store(out, addend, name="BroadcastTo")
        executor.launch(op, dtype, lambda _: gemm.product_steps(c, a, b, is_direct and addend is not None))
    else:
        _sum_products(executor, product, a, b, op.name)
    if not is_direct:
        result = product if alpha is None else l0.weighted(product, alpha)
        executor.store(out, result if addend is None else add(result, converted(addend, dtype)))


def _suits_blas(a: Tensor, b: Tensor, dtype: DType) -> bool:
    (rows, depth), columns = a.shape[-2:], b.shape[-1]
    if not dtype.is_inexact or depth < 2 or rows * columns < 2 or max(rows, depth, columns) > LARGEST_SIZE:
        return False
    # A product with a vector is bound by memory. It cannot repay a copy, which a reduction does not need.
    return min(rows, columns) > 1 or gemm.takes(b if rows == 1 else a, dtype)


def _sum_products(executor: Executor, out: Tensor, a: Tensor, b: Tensor, name: str) -> None:
    if out.dtype.is_integer and out.stored is a.stored is b.stored:  # they wrap alike, signed or not
        out, a, b = as_bits(out), as_bits(a), as_bits(b)
    dtype = out.dtype.compute
    terms = mul(a.to(dtype).unsqueeze(a.ndim), b.to(dtype).unsqueeze(b.ndim - 2))
    shape = (*out.shape[:-1], a.shape[-1], out.shape[-1])
    op = reduce_any if dtype is BOOL else reduce_sum
    executor.reduce((out,), op, (terms,), (out.ndim - 1,), name=name, shape=shape)


def for_blas(executor: Executor, matrices: Tensor, dtype: DType) -> Tensor:
    """The matrices where they lie if BLAS can read them there, else a copy in the workspace."""
    if gemm.takes(matrices, dtype):
        return matrices
    down, across = matrices.strides[-2:]
    if 0 < abs(down) < abs(across) and 1 not in matrices.shape[-2:]:
        return transposed(for_blas(executor, transposed(matrices), dtype))
    copy = executor.temporary(empty(matrices.shape, dtype))
    executor.store(copy, matrices, name="Contiguous" if matrices.stored is dtype else "Cast")
    return copy


def _folded(out: Tensor, a: Tensor, b: Tensor) -> tuple[Tensor, Tensor]:
    """`out` and `a` with batches that share one `b` stacked into taller matrices, where strides allow."""
    for dim in range(-3, -a.ndim - 1, -1):
        if b.ndim >= -dim and b.shape[dim] != 1:
            break
        taller_out, taller_a = _stacked(out, dim), _stacked(a, dim)
        if taller_out is None or taller_a is None:
            break
        out, a = taller_out, taller_a
    return out, a


def _stacked(matrices: Tensor, dim: int) -> Tensor | None:
    shape, strides = list(matrices.shape), list(matrices.strides)
    if shape[-2] == 1:
        strides[-2] = strides[dim]
    elif shape[dim] != 1 and strides[dim] != shape[-2] * strides[-2]:
        return None
    shape[dim], shape[-2] = 1, shape[dim] * shape[-2]
    return matrices.view(tuple(shape), tuple(strides))


@api("aclnnMatmul", "aclnnMm", "aclnnBatchMatMul")
def matmul(executor: Executor, out: Tensor, input: Tensor, other: Tensor, bias: Tensor | None = None) -> None:
    if other.ndim == 1:
        out, other, bias = out.unsqueeze(out.ndim), other.unsqueeze(1), bias and bias.unsqueeze(bias.ndim)
    if input.ndim == 1:
        out, input = out.unsqueeze(out.ndim - 1), input.unsqueeze(0)
    multiply(executor, out, input, other, bias)


@api("linear")
def linear(executor: Executor, out: Tensor, input: Tensor, weight: Tensor, bias: Tensor | None) -> None:
    matmul(executor, out, input, weight.view(weight.shape[::-1], weight.strides[::-1]), bias)


@api("aclnnAddmm", "aclnnBaddbmm")
def addmm(
    executor: Executor,
    out: Tensor,
    input: Tensor,
    first: Tensor,
    second: Tensor,
    beta: Tensor | None,
    alpha: Tensor | None,
) -> None:
    addend = input if beta is None else l0.weighted(input.to(beta.dtype), beta)
    multiply(executor, out, first, second, addend, alpha)
