"""The commands that `OpCommand` can run: a NumPy kernel each, and the schema of its attributes."""

import functools
import inspect
import sys
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import pydantic

from opplugin import loading
from opplugin.registry import Registry

Array = np.ndarray[Any, Any]
Kernel = Callable[..., Any]
"""`kernel(*inputs, **attributes)` returns its results. One that takes `out` may write them there."""

COMMANDS: Registry["Command"] = Registry("opplugin.legacy")
_STRICT = pydantic.ConfigDict(extra="forbid", strict=True)


class Signature(NamedTuple):
    """A kernel's positional parameters are inputs; its annotated keyword-only ones are attributes."""

    input_counts: range
    takes_out: bool
    attributes: type[pydantic.BaseModel]


class Command(NamedTuple):
    kernel: Kernel
    outputs: int
    moves_data: bool
    elementwise: bool


@functools.cache
def signature_of(kernel: Kernel) -> Signature:
    parameters = inspect.signature(kernel, eval_str=True).parameters.values()
    inputs = [each for each in parameters if each.kind is each.POSITIONAL_OR_KEYWORD]
    most = sys.maxsize - 1 if any(each.kind is each.VAR_POSITIONAL for each in parameters) else len(inputs)
    fields: dict[str, Any] = {
        each.name: (each.annotation, ... if each.default is each.empty else each.default)
        for each in parameters
        if each.kind is each.KEYWORD_ONLY
    }
    takes_out = fields.pop("out", None) is not None
    with loading.lock:  # pydantic imports parts of itself on first use
        attributes = pydantic.create_model("Attributes", __config__=_STRICT, **fields)
    return Signature(
        range(sum(each.default is each.empty for each in inputs), most + 1), takes_out, attributes
    )


@functools.lru_cache(maxsize=1024, typed=True)
def validated(schema: type[pydantic.BaseModel], /, **attributes: Any) -> dict[str, Any]:
    """pydantic sees each set of attribute values once."""
    try:
        return dict(schema(**attributes))
    except pydantic.ValidationError as invalid:
        error = invalid.errors()[0]
    known = ", ".join(schema.model_fields) or "none"
    raise ValueError(f"attribute {error['loc'][0]!r}: {error['msg']} (its attributes: {known})")


def command(
    name: str, outputs: int = 1, moves_data: bool = False, elementwise: bool = False
) -> Callable[[Kernel], Kernel]:
    """Register a kernel. It sees float16 and bfloat16 as float32, unless it only `moves_data`.

    An `elementwise` kernel is still right when `out` is one of its inputs, as a single ufunc is.
    """

    def register(kernel: Kernel) -> Kernel:
        COMMANDS[name] = Command(kernel, outputs, moves_data, elementwise)
        return kernel

    return register
