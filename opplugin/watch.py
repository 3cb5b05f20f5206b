"""What a function reads from outside itself, and whether any of it has changed since."""

import builtins
import dis
import functools
from collections.abc import Callable, Iterator
from types import CodeType, FunctionType, ModuleType
from typing import Any, NamedTuple

UNBOUND: Any = object()
"""The value of a name that has none."""

ATTRIBUTE_LOADS = "LOAD_ATTR", "LOAD_METHOD"


class Mention(NamedTuple):
    """An instruction, and the attributes that are then read from its result, one from another."""

    opcode: str
    name: Any
    attributes: list[str]
    line: int | None


@functools.lru_cache(maxsize=1024)
def mentions(code: CodeType) -> list[Mention]:
    """The instructions of a function, and of the lambdas and comprehensions in it."""
    found: list[Mention] = []
    for instruction in dis.get_instructions(code):
        if instruction.opname in ATTRIBUTE_LOADS and not instruction.is_jump_target:
            found[-1].attributes.append(instruction.argval)
        elif instruction.opname != "EXTENDED_ARG" or instruction.is_jump_target:
            line = instruction.positions and instruction.positions.lineno
            found.append(Mention(instruction.opname, instruction.argval, [], line))
    for constant in code.co_consts:
        found += mentions(constant) if isinstance(constant, CodeType) else ()
    return found


class Watch:
    """Remembers what each read gave, to ask later whether it would give the very same object."""

    def __init__(self) -> None:
        self._reads: dict[tuple[str, int], tuple[Any, Any]] = {}
        """From an expression and its owner's id to the owner and the value."""

    def checker(self) -> Callable[[], bool]:
        """Tests the reads so far. It is generated, as it runs on every call: a loop is five times slower."""
        scope: dict[str, Any] = {"UNBOUND": UNBOUND}
        for index, (owner, value) in enumerate(self._reads.values()):
            scope[f"owner{index}"], scope[f"value{index}"] = owner, value
        exec(_compiled(tuple([expression for expression, _ in self._reads])), scope)
        return scope["holds"]

    def _saw(self, expression: str, owner: Any, value: Any) -> Any:
        self._reads.setdefault((expression, id(owner)), (owner, value))
        return value

    def attribute(self, owner: Any, name: str) -> Any:
        try:
            return self._saw(f"{{}}.{name}", owner, getattr(owner, name))
        except (AttributeError, ValueError):  # an empty cell raises ValueError
            return self._saw(f"getattr({{}}, {name!r}, UNBOUND)", owner, UNBOUND)

    def item(self, namespace: dict[str, Any], name: str) -> Any:
        return self._saw(f"{{}}.get({name!r}, UNBOUND)", namespace, namespace.get(name, UNBOUND))

    def defaults(self, function: FunctionType) -> tuple[tuple[Any, ...], dict[str, Any]]:
        keywords: Any = function.__kwdefaults__ and self.attribute(function, "__kwdefaults__")
        positional = function.__defaults__ and self.attribute(function, "__defaults__")
        return positional or (), {name: self.item(keywords, name) for name in keywords or ()}

    def outside_values(self, function: FunctionType) -> Iterator[tuple[Mention, int, Any]]:
        """Each global and closed-over name that it mentions, followed through modules.

        With the mention come how many of its attributes were followed, and the value at the end.
        """
        code = self.attribute(function, "__code__")
        cells = dict(zip(code.co_freevars, function.__closure__ or (), strict=True))
        for mention in mentions(code):
            if mention.opcode == "LOAD_GLOBAL":
                value = self.item(function.__globals__, mention.name)
                value = self.item(vars(builtins), mention.name) if value is UNBOUND else value
            elif mention.opcode == "LOAD_DEREF" and mention.name in cells:
                value = self.attribute(cells[mention.name], "cell_contents")
            else:
                continue
            followed = 0
            while isinstance(value, ModuleType) and followed < len(mention.attributes):
                value, followed = self.attribute(value, mention.attributes[followed]), followed + 1
            yield mention, followed, value


@functools.lru_cache(maxsize=256)
def _compiled(expressions: tuple[str, ...]) -> CodeType:
    tests = [f"{each.format(f'owner{index}')} is value{index}" for index, each in enumerate(expressions)]
    source = f"""def holds():
        try: return {" and ".join(tests) or True}
        except (AttributeError, ValueError): return False"""
    return compile(source, "<watch>", "exec")
