"""`simd` and `lanes`: ranges whose loops carry hints for LLVM's optimiser."""

from typing import Any

import llvmlite.binding as llvm
from llvmlite import ir
from numba.core import types
from numba.core.typing import signature

from opplugin.runtime import lang
from opplugin.runtime.compiler.calls import Code, implements
from opplugin.runtime.compiler.kernel_types import NumbaType
from opplugin.runtime.compiler.memory import constant

_INTERLEAVE, _WIDTH = "llvm.loop.interleave.count", "llvm.loop.vectorize.width"


def _hinted_range(count: NumbaType, hints: dict[str, int]) -> Any:
    def emit(code: Code, stop: Any, *_: Any) -> Any:
        code.builder.loop_hints = hints
        make_range = code.context.get_function(range, signature(types.range_state64_type, types.int64))
        return make_range(code.builder, [code.convert(stop, count, types.int64)])

    return types.range_state64_type, emit


@implements(lang.simd)
def _simd(count: NumbaType, interleave: NumbaType = None) -> Any:
    return _hinted_range(count, {_INTERLEAVE: constant(interleave) if interleave else 0})


@implements(lang.lanes)
def _lanes(width: NumbaType) -> Any:
    return _hinted_range(width, {_WIDTH: constant(width), _INTERLEAVE: 1})


def without_forced_widths(module: Any) -> Any:
    """An author's formula may not vectorise, and LLVM reports a width that it cannot meet on stderr."""
    text = str(module)
    return llvm.parse_assembly(text.replace(_WIDTH, "opplugin.width")) if _WIDTH in text else module


class _DistinctNode(ir.values.MDValue):
    """llvmlite cannot spell the `distinct` metadata that identifies loops and access groups."""

    def __init__(self, module: Any, operands: list[Any]) -> None:
        super().__init__(module, operands, name=str(len(module.metadata)))

    def descr(self, buffer: list[str]) -> None:
        buffer.append("distinct ")
        super().descr(buffer)

    __eq__, __hash__ = object.__eq__, object.__hash__


def mark_loop_entry(builder: Any) -> None:
    """Call at the end of each of numba's blocks: one that made a hinted range jumps into its loop."""
    if hints := vars(builder).pop("loop_hints", None):
        builder.block.loop_hints = hints


def attach_hints(function: Any) -> None:
    """Move the hints onto the loops' back edges, which exist only once the whole function is lowered."""
    module = function.module
    entries = [block for block in function.blocks if hasattr(block, "loop_hints")]
    if not entries:
        return
    accesses = _DistinctNode(module, [])
    for block in function.blocks:
        for instruction in block.instructions:
            if isinstance(instruction, ir.LoadInstr | ir.StoreInstr | ir.CallInstr):
                instruction.set_metadata("llvm.access.group", accesses)
    for entry in entries:
        (header,) = entry.terminator.operands
        loop = _DistinctNode(module, [])
        hints = [[name, ir.IntType(32)(value)] for name, value in entry.loop_hints.items() if value]
        hints.append(["llvm.loop.parallel_accesses", accesses])
        loop.operands = (loop, *map(module.add_metadata, hints))
        for block in function.blocks:
            if block is not entry and any(operand is header for operand in block.terminator.operands):
                block.terminator.set_metadata("llvm.loop", loop)
