"""The APIs of authors' operators, and of built-in operators whose formula an author has replaced."""

import functools
import linecache
import logging
import math
import os
import re
from collections.abc import Callable
from types import BuiltinFunctionType, FunctionType
from typing import Any

import numpy as np

from opplugin import errors
from opplugin.aclnn.apis import FOR_FAMILY, Planner
from opplugin.aclnn.executor import Executor
from opplugin.dtypes import FLOAT64, DType
from opplugin.errors import CompileError, UnsupportedError
from opplugin.l0.expression import Node
from opplugin.l0.op_types import Elementwise, Formula, Reduction
from opplugin.l0.scalar_math import VECTORISED, power_for
from opplugin.meta.custom import FAMILY, Definition
from opplugin.meta.formula import Freezer, place
from opplugin.meta.reduction import count_along
from opplugin.meta.tensor import Tensor
from opplugin.runtime import kernels, lang
from opplugin.runtime.lang import Call, Value, cast, highest, lowest, macro, pointer
from opplugin.watch import mentions

logger = logging.getLogger("opplugin.router")

_CANNOT_RUN = {"RAISE_VARARGS": "raise or assert", "IMPORT_NAME": "import", "STORE_GLOBAL": "set a global"}
_LIBRARIES = "builtins", "math", "cmath", "numpy", "_operator"


def _for_kernels(value: Any, used_at: str) -> Any:
    """Admit only what the kernel cache can tell apart by content, so that it never serves stale code."""
    if callable(value) and value in VECTORISED:
        return VECTORISED[value]
    is_ours = isinstance(value, FunctionType) and not hasattr(value, "operator")
    is_known = isinstance(value, BuiltinFunctionType | type) and value.__module__ in _LIBRARIES
    if is_ours or is_known or isinstance(value, int | float | complex | np.generic | np.ufunc | DType | None):
        return float(value) if type(value) is np.float64 else value
    raise CompileError(
        f"{used_at}: a formula cannot use {value!r:.60}; it can use numbers, tuples, constant arrays, "
        "scalar functions of math and NumPy, and helpers written the same way"
    )


@functools.cache
def _compilable(function: Formula) -> Formula:
    freezer = Freezer(_for_kernels)
    formula = freezer.frozen(function)
    for copy in freezer.copies.values():
        for opcode, _, _, line in mentions(copy.__code__):
            if opcode in _CANNOT_RUN:
                raise CompileError(f"{place(copy, line)}: a formula cannot {_CANNOT_RUN[opcode]}")
        copy.__globals__[lang.POWER] = power_for
        # The kernel cache's key follows the names that code mentions.
        copy.__code__ = copy.__code__.replace(co_names=(*copy.__code__.co_names, lang.POWER))
    return formula


@macro
def _apply(call: Call, formula: Formula, dtypes: tuple[DType, ...], address: int) -> Value:
    return call(formula, *(call(lang.load, call(pointer, address, dtype), 0) for dtype in dtypes))


def _trial(formula: Formula, dtypes: tuple[DType, ...], result: DType) -> Callable[[int], None]:
    def trial(address: int) -> None:
        pointer(address, result)[0] = _apply(formula, dtypes, address)

    return trial


def _checked(function: Formula, dtypes: tuple[DType, ...], result: DType) -> Formula:
    """A formula that is known to compile. Compiled on its own, its errors are about the author's lines."""
    formula = _compilable(function)
    try:
        kernels.kernel(_trial, formula, dtypes, result, vectorise=False)
    except UnsupportedError:
        raise
    except Exception as error:
        given = ", ".join(map(str, dtypes))
        raise CompileError(
            f"numba cannot compile the formula for ({given}): {_gist(error, function)}"
        ) from error
    return formula


def _gist(error: Exception, function: Formula) -> str:
    """The first cause in numba's report, and the innermost of the author's lines that it quotes."""
    text = re.sub(r"\x1b\[\d+m", "", str(error))
    cause = next(
        (line for line in text.splitlines() if line.strip() and not line.startswith("Failed in")), ""
    )
    for name, line in re.findall(r'File "(.+?)", line (\d+)', text):
        path = os.path.abspath(name) if os.path.exists(name) else name
        if not path.startswith(errors.PACKAGE_FOLDER) and f"{os.sep}numba{os.sep}" not in path:
            return f'{cause}\n  File "{path}", line {line}\n    {linecache.getline(path, int(line)).strip()}'
    return f"{cause}\n  {place(function)}"


@functools.cache
def _elementwise(definition: Definition, dtypes: tuple[DType, ...], result: DType) -> Elementwise:
    formula = _checked(definition.formula, dtypes, result)
    return Elementwise(definition.op, definition.aicore, definition.cost, formula=formula)


def _terms(definition: Definition, out: Tensor, operands: Any) -> Node:
    dtypes = tuple([operand.dtype.compute for operand in operands])
    return _elementwise(definition, dtypes, out.dtype.compute)(*operands, dtype=out.dtype)


@functools.cache
def _reduction(definition: Definition, dtype: DType) -> Reduction:
    assert definition.combine is not None
    identity, combine = definition.identity, _checked(definition.combine, (dtype, dtype), dtype)
    real = dtype.real if dtype.is_inexact else FLOAT64
    finish: Formula = (
        _checked(definition.finish, (dtype, real), dtype) if definition.finish else lambda total, _: total
    )
    limit: Formula = {math.inf: highest, -math.inf: lowest}.get(identity, lambda like: cast(identity, like))
    return Reduction(
        definition.op,
        definition.aicore,
        start=lambda like: (limit(like),),
        combine=lambda first, second: (cast(combine(first[0], second[0]), dtype),),
        finish=lambda state, count: (finish(state[0], cast(count, real)),),
    )


def _plan(executor: Executor, out: Tensor, definition: Definition, *arguments: Any) -> None:
    if definition.combine is None:
        executor.store(out, _terms(definition, out, arguments))
        return
    shape, dims, *operands = arguments
    op, terms = _reduction(definition, out.dtype.compute), _terms(definition, out, operands)
    executor.reduce([out], op, (terms,), dims, [count_along(shape, dims)])


FOR_FAMILY[FAMILY] = _plan


def replacing(built_in: Planner, definition: Definition) -> Planner:
    """A planner that uses the author's formula for the calls that it fits."""

    def plan(executor: Executor, out: Tensor, *arguments: Any) -> None:
        given = [argument for argument in arguments if argument is not None]
        if (
            len(given) == definition.formula.__code__.co_argcount
            and all(isinstance(argument, Tensor | int | float) for argument in given)
            and given[0].dtype in definition.accepted
        ):
            dtype = given[0].dtype.compute
            operands = [each if type(each) is Tensor else executor.constant(each, dtype) for each in given]
            try:
                return _plan(executor, out, definition, *operands)
            except CompileError as error:
                _report(definition.op, str(error))
        return built_in(executor, out, *arguments)

    return plan


@functools.cache
def _report(op: str, error: str) -> None:
    logger.warning("opplugin: using the built-in kernel, not %s: %s", op, error)
