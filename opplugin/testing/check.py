"""`check_op`: the matrix, with a NumPy function as the reference."""

import functools
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from opplugin.custom.define import DTypeList, dtype_set
from opplugin.dtypes import from_numpy
from opplugin.meta.custom import Definition
from opplugin.router.explain import first_call
from opplugin.testing.calls import check_dtype
from opplugin.testing.draw import ALL_DTYPES, Draw
from opplugin.testing.judge import Judge, listed, mapped, require

Function = Callable[..., Any]


@dataclass
class _Subject:
    function: Function
    reference: Function
    sample: Callable[[Draw], tuple[Any, ...]]
    slack: float
    scale: float

    def __str__(self) -> str:
        return self.function.__name__

    def expect(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Judge:
        """The operator's declaration gives the dtypes, and the reference the shapes and values."""
        judge, routed = (
            Judge((args, kwargs), self.slack, self.scale),
            first_call(self.function, *args, **kwargs),
        )
        try:
            declared = routed.operator.schema.describe(None, routed.arguments).call.results
        except NotImplementedError as refusal:  # a dtype that it does not list: both tiers must refuse it
            judge.error = refusal
            return judge
        has_floats = any(result.dtype.is_inexact for result in declared)
        wide_args, wide_kwargs = mapped(functools.partial(_widened, has_floats), np.ndarray, judge.call)
        with np.errstate(all="ignore"), warnings.catch_warnings():
            warnings.simplefilter("ignore")
            results = listed(self.reference(*wide_args, **wide_kwargs))
            pairs = zip(results, declared, strict=True)
            judge.results = [np.asarray(values).astype(result.dtype.numpy) for values, result in pairs]
        return judge


def _widened(integers_too: bool, array: Any) -> Any:
    dtype = from_numpy(array.dtype)
    if dtype.is_inexact or integers_too:
        return array.astype(np.complex128 if dtype.is_complex else np.float64)
    return array.copy()


def _sample(definition: Definition, low: float, high: float, specials: bool, draw: Draw) -> tuple[Any, ...]:
    shape, formula = draw.shape(), definition.formula
    others = formula.__code__.co_argcount - 1 - draw.choice(0, len(formula.__defaults__ or ()))
    operands = [draw.array(shape, None, low, high, specials)]
    operands += [draw.operand(shape, low, high, specials=specials) for _ in range(others)]
    if definition.combine is None:
        return tuple(operands)
    dim = draw.choice(None, draw.dim(len(shape)), tuple(range(0, len(shape), 2))) if shape else None
    return *operands, {"dim": dim, "keepdim": draw.choice(False, True)}


def _along_axes(reference: Function, *operands: Any, dim: Any = None, keepdim: bool = False) -> Any:
    arrays = np.broadcast_arrays(*operands)
    rank = arrays[0].ndim
    axes = tuple(range(rank)) if dim is None else tuple(each % rank for each in listed(dim))
    results = reference(*arrays, axis=axes)
    return np.expand_dims(results, axes) if keepdim else results


def check_op(
    op: Function,
    reference: Function,
    *,
    dtypes: DTypeList = "all",
    low: float = -9,
    high: float = 9,
    specials: bool = True,
    sample: Callable[[Draw], tuple[Any, ...]] | None = None,
    slack: float = 8,
    scale: float = 1,
) -> int:
    """Compare an operator from `define_op` with a reference, by tier, dtype, shape, layout and `out=`.

    `reference` gets the operands as NumPy arrays in double precision; a reduction's also gets `axis`.
    They are drawn from `low` to `high`, with NaN, infinities and extremes if `specials`, or by `sample`.
    `slack` multiplies each dtype's relative tolerance, and `scale` is the size of terms that may cancel.
    Raises `AssertionError` at the first difference. Returns how many calls were compared.
    """
    if not hasattr(op, "defined"):
        raise TypeError(f"check_op(): {op!r} was not made by opplugin.define_op")
    definition, wanted = op.defined.definition, dtype_set(dtypes)
    if definition.combine is not None:
        reference = functools.partial(_along_axes, reference)
    sample = sample or functools.partial(_sample, definition, low, high, specials)
    subject = _Subject(op, reference, sample, slack, scale)
    checked = (call for dtype in ALL_DTYPES if dtype in wanted for call in check_dtype(subject, dtype))
    compared = sum(judge.error is None for _, _, judge in checked)
    require(compared, f"{subject} takes none of the dtypes to be checked")
    return compared
