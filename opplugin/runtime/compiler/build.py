"""numba turns each function into LLVM IR once; a kernel links what it calls and is optimised as a whole."""

import re
from collections.abc import Callable
from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import codegen, compiler, errors, lowering, typed_passes, types, untyped_passes
from numba.core.compiler_lock import global_compiler_lock
from numba.core.compiler_machinery import PassManager, register_pass
from numba.core.registry import cpu_target

from opplugin.errors import CompileError
from opplugin.runtime import lang
from opplugin.runtime.compiler import halves, loops
from opplugin.runtime.compiler.calls import LINK_PARAMETERS, Build, Code, ConstantType
from opplugin.runtime.compiler.dialect import Dialect
from opplugin.runtime.compiler.kernel_types import WORD, NumbaType, Symbol, value_type
from opplugin.runtime.fingerprint import Fingerprints
from opplugin.runtime.target import Target

_COMPILER_ROUTINE = re.compile(rb"\0(__[a-z]+[23])(?=\0)")
_compiled: dict[Any, tuple[Any, Any]] = {}


class _Library(codegen.JITCodeLibrary):
    """IR that is only tidied and linked. numba would optimise every helper for this CPU and load it."""

    def _optimize_functions(self, module: Any) -> None:
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.run(
            module, llvm.create_pass_builder(self._codegen._tm, llvm.create_pipeline_tuning_options(0))
        )

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        self._finalized = True


class _Lower(lowering.Lower):
    def lower_call(self, result_type: NumbaType, call: Any) -> Any:
        callee = self.typeof(call.func.name)
        if not isinstance(callee, ConstantType):
            return super().lower_call(result_type, call)
        arguments = [Symbol(self.typeof(given.name), self.loadvar(given.name)) for given in call.args]
        if call.vararg is not None:
            rest = self.loadvar(call.vararg.name)
            members = enumerate(self.typeof(call.vararg.name))
            arguments += [
                Symbol(member, self.builder.extract_value(rest, index)) for index, member in members
            ]
        result = Code(self.context, self.builder).invoke(callee.value, arguments)
        return self.context.cast(self.builder, result.value, result.type, result_type)

    def post_block(self, block: Any) -> None:
        super().post_block(block)
        loops.mark_loop_entry(self.builder)

    def lower_normal_function(self, description: Any) -> None:
        super().lower_normal_function(description)
        loops.attach_hints(self.function)


@register_pass(mutates_CFG=True, analysis_only=False)
class _Lowering(typed_passes.NativeLowering):
    _name = "opplugin_lowering"
    lowering_class = _Lower


class _Pipeline(compiler.CompilerBase):
    def define_pipelines(self) -> list[Any]:
        manager = PassManager("opplugin")
        for step in (
            untyped_passes.TranslateByteCode,
            untyped_passes.FixupArgs,
            untyped_passes.IRProcessing,
            untyped_passes.InlineClosureLikes,
            untyped_passes.GenericRewrites,
            untyped_passes.ReconstructSSA,
            Dialect,
            untyped_passes.DeadBranchPrune,
            typed_passes.NopythonTypeInference,
            typed_passes.PreLowerStripPhis,
            typed_passes.IRLegalization,
            _Lowering,
        ):
            manager.add_pass(step)
        manager.finalize()
        return [manager]


def _compile_function(function: Any, parameters: tuple[NumbaType, ...]) -> tuple[Any, Any]:
    key = Build.fingerprints.of(function), parameters, Build.target
    if key not in _compiled:
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = flags.forceinline = True
        flags.error_model = "numpy"
        flags.nrt = flags.boundscheck = flags.debuginfo = False
        context = cpu_target.target_context
        library = _Library(context.codegen(), function.__name__)
        lowered = compiler.compile_extra(
            cpu_target.typing_context, context, function, parameters, None, flags, {}, library, _Pipeline
        )
        _compiled[key] = lowered.fndesc, library
    return _compiled[key]


def _with_c_entry(function: Callable[..., Any], name: str, link: lang.Linked | None) -> Any:
    """A module in which `name` is `function` under the C calling convention."""
    context = cpu_target.target_context
    library = _Library(context.codegen(), name)
    module = library.create_ir_module(name)
    entry = ir.Function(module, ir.FunctionType(WORD, [WORD] * function.__code__.co_argcount), name)
    code = Code(context, ir.IRBuilder(entry.append_basic_block()))
    with context.push_code_library(library):
        result = code.invoke(function, [Symbol(types.int64, word) for word in entry.args])
        code.builder.ret(
            WORD(0) if result.type == types.none else code.convert(result.value, result.type, types.int64)
        )
        if link is not None:
            _define_link(link, module, library._linking_libraries[0])
    library.add_ir_module(module)
    library.finalize()
    return library._final_module


def _define_link(link: lang.Linked, module: Any, caller: _Library) -> None:
    context = cpu_target.target_context
    declared = {function.name for function in caller._final_module.functions}
    for parameters, number in list(LINK_PARAMETERS.items()):
        if f"linked_{number}" in declared:
            result = context.get_value_type(types.BaseTuple.from_types(list(map(value_type, link.results))))
            signature = ir.FunctionType(result, list(map(context.get_value_type, parameters)))
            function = ir.Function(module, signature, f"linked_{number}")
            function.attributes.add("alwaysinline")
            code = Code(context, ir.IRBuilder(function.append_basic_block()))
            code.builder.ret(code.follow_link(link, list(map(Symbol, parameters, function.args))).value)


def optimised_module(function: Callable[..., Any], name: str, target: Target, vectorise: bool = True) -> Any:
    whole = Fingerprints()
    whole.of(function)
    link = next(iter(whole.links)) if len(whole.links) == 1 else None
    with global_compiler_lock:
        Build.target, Build.compile_function = target, _compile_function
        Build.fingerprints, Build.defers_link = Fingerprints(follow_links=not link), bool(link)
        try:
            module = _with_c_entry(function, name, link)
        except (errors.NumbaError, errors.UnsupportedBytecodeError) as error:
            raise CompileError(str(error)) from None
        if any(lang.POWER in each.__globals__ for each in whole.functions()):
            module = loops.without_forced_widths(module)
    machine = target.machine()
    module.triple, module.data_layout = target.triple, str(machine.target_data)
    for symbol in (*module.functions, *module.global_variables):
        if not symbol.is_declaration and symbol.name != name:
            symbol.linkage = "internal"
    tuning = llvm.create_pipeline_tuning_options(speed_level=2)
    tuning.loop_vectorization = tuning.loop_interleaving = tuning.slp_vectorization = vectorise
    tuning.loop_unrolling = False  # it would take `lanes` loops apart before they are vectorised
    passes = llvm.create_pass_builder(machine, tuning)
    passes.getModulePassManager().run(module, passes)
    return module


def build(
    function: Callable[..., Any], name: str, target: Target, vectorise: bool
) -> tuple[list[str], bytes]:
    """The outside symbols that a kernel needs, and its object code."""
    module = optimised_module(function, name, target, vectorise)
    code = target.machine().emit_object(module)
    if halves.DOUBLE_TO_HALF.encode() in code:
        module = optimised_module(function, name, target, vectorise)
        module.link_in(halves.double_to_half(module))
        code = target.machine().emit_object(module)
    outside = (symbol for symbol in (*module.functions, *module.global_variables) if symbol.is_declaration)
    needed = {symbol.name for symbol in outside if not symbol.name.startswith("llvm.")}
    # The code generator adds calls of its own, which only the object's table of names shows.
    added = {routine.decode() for routine in _COMPILER_ROUTINE.findall(code)} - {halves.DOUBLE_TO_HALF}
    return sorted(needed | added), code
