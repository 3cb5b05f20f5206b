"""A numba pass that gives plain Python the meaning described in `runtime/lang.py`."""

import operator
from collections.abc import Callable
from types import FunctionType, ModuleType
from typing import Any

from numba.core import errors, ir, ir_utils
from numba.core.compiler_machinery import FunctionPass, register_pass

from opplugin.dtypes import DType
from opplugin.runtime import lang
from opplugin.runtime.compiler.calls import RULES, Constant
from opplugin.runtime.compiler.kernel_types import NumbaType, WeakFloat, dtype_of

_TYPE_TESTS: dict[Any, Callable[[DType], bool]] = {
    lang.is_bool: lambda dtype: dtype.kind == "b",
    lang.is_integer: lambda dtype: dtype.is_integer,
    lang.is_unsigned: lambda dtype: dtype.kind == "u",
    lang.is_float: lambda dtype: dtype.is_float,
    lang.is_single: lambda dtype: dtype.compute.real.name == "float32",
    lang.is_complex: lambda dtype: dtype.is_complex,
}


def _is_plain_data(value: Any) -> bool:
    return all(map(_is_plain_data, value)) if isinstance(value, tuple) else isinstance(value, int | float)


def _translate_constant(value: Any) -> Any:
    """A value from the source or the enclosing scope, as numba should see it."""
    if type(value) is float:
        return WeakFloat(value)
    if type(value) is tuple and _is_plain_data(value):
        return tuple(map(_translate_constant, value))
    is_ours = (
        isinstance(getattr(value, "py_func", value), FunctionType | DType)
        or (isinstance(value, tuple) and not _is_plain_data(value))
        or (isinstance(value, type) and issubclass(value, tuple))
        or any(value is builtin for builtin in (abs, min, max))
    )
    return Constant(value) if is_ours else value


class _Translator:
    def __init__(self, parameters: tuple[NumbaType, ...], power_for: Any) -> None:
        self.parameters, self.power_for = parameters, power_for
        self.parameter_types: dict[str, NumbaType] = {}
        self.constants: dict[str, Any] = {}

    def translate(self, block: Any) -> None:
        statements, block.body = block.body, []
        for statement in statements:
            if isinstance(statement, ir.Assign):
                statement.value = self._value(statement.target.name, statement.value, block)
            block.body.append(statement)

    def _value(self, name: str, value: Any, block: Any) -> Any:
        if isinstance(value, ir.Arg):
            self.parameter_types[name] = self.parameters[value.index]
        elif isinstance(value, ir.Const | ir.Global | ir.FreeVar):
            return self._constant(name, value.value, value)
        elif isinstance(value, ir.Expr) and value.op == "getattr":
            owner = self.constants.get(value.value.name)
            if isinstance(owner, ModuleType) and hasattr(owner, value.attr):
                return self._constant(name, getattr(owner, value.attr), value)
        elif isinstance(value, ir.Expr) and value.op == "call":
            return self._type_test(value)
        elif isinstance(value, ir.Expr) and value.op in ("binop", "inplace_binop", "unary"):
            return self._operation(value, block)
        return value

    def _constant(self, name: str, constant: Any, original: Any) -> Any:
        self.constants[name] = constant
        translated = _translate_constant(constant)
        return original if translated is constant else ir.Global(name, translated, original.loc)

    def _type_test(self, call: Any) -> Any:
        callee = self.constants.get(call.func.name)
        if not isinstance(callee, FunctionType) or callee not in _TYPE_TESTS:
            return call
        tested = self.parameter_types.get(call.args[0].name)
        if tested is None:
            raise errors.TypingError(f"{callee.__name__}() takes a parameter of its function", call.loc)
        return ir.Const(_TYPE_TESTS[callee](dtype_of(getattr(tested, "value", tested))), call.loc)

    def _operation(self, expression: Any, block: Any) -> Any:
        function = expression.immutable_fn if expression.op == "inplace_binop" else expression.fn
        if function not in RULES or function is operator.not_:
            return expression
        operands = [expression.value] if expression.op == "unary" else [expression.lhs, expression.rhs]
        if function is operator.pow and self.power_for:
            function = self.power_for(self.constants.get(expression.rhs.name)) or function
        callee = block.scope.redefine("$operator", expression.loc)
        block.body.append(
            ir.Assign(ir.Global(callee.name, Constant(function), expression.loc), callee, expression.loc)
        )
        return ir.Expr.call(callee, operands, (), expression.loc)


@register_pass(mutates_CFG=False, analysis_only=False)
class Dialect(FunctionPass):
    _name = "opplugin_dialect"

    def __init__(self) -> None:
        super().__init__()

    def run_pass(self, state: Any) -> bool:
        blocks = state.func_ir.blocks
        translator = _Translator(state.args, state.func_id.func.__globals__.get(lang.POWER))
        for label in ir_utils.find_topo_order(blocks):
            translator.translate(blocks[label])
        state.func_ir._definitions = ir_utils.build_definitions(blocks)
        return True
