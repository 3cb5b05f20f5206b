"""The commands that `OpCommand` can run: a NumPy kernel each, and the schema of its attributes."""

import functools
import inspect
from collections.abc import Callable
from typing import Any

import numpy as np
import pydantic

from opplugin.registry import Registry

Array = np.ndarray[Any, Any]
Kernel = Callable[..., Any]
"""`kernel(*inputs, **attributes)` returns its results. One that takes `out` may write them there."""

COMMANDS: Registry["Command"] = Registry("opplugin.legacy")
_STRICT = pydantic.ConfigDict(extra="forbid", strict=True)


class Command:
    """Positional parameters are inputs; annotated keyword-only ones are attributes."""

    def __init__(self, kernel: Kernel, outputs: int, moves_data: bool, elementwise: bool) -> None:
        self.kernel, self.outputs, self.moves_data = kernel, outputs, moves_data
        self.elementwise = elementwise
        self.validated = functools.lru_cache(maxsize=256, typed=True)(self._validate)
        """pydantic sees each set of attribute values once."""

    @functools.cached_property
    def _parameters(self) -> list[inspect.Parameter]:
        return list(inspect.signature(self.kernel, eval_str=True).parameters.values())

    @functools.cached_property
    def takes_out(self) -> bool:
        return any(parameter.name == "out" for parameter in self._parameters)

    @functools.cached_property
    def input_counts(self) -> range:
        inputs = [parameter for parameter in self._parameters if parameter.kind is not parameter.KEYWORD_ONLY]
        required = sum(p.default is p.empty and p.kind is not p.VAR_POSITIONAL for p in inputs)
        return range(
            required, 1 << 31 if any(p.kind is p.VAR_POSITIONAL for p in inputs) else len(inputs) + 1
        )

    @functools.cached_property
    def _schema(self) -> type[pydantic.BaseModel]:
        fields: dict[str, Any] = {
            parameter.name: (
                parameter.annotation,
                ... if parameter.default is parameter.empty else parameter.default,
            )
            for parameter in self._parameters
            if parameter.kind is parameter.KEYWORD_ONLY and parameter.name != "out"
        }
        return pydantic.create_model("Attributes", __config__=_STRICT, **fields)

    def _validate(self, /, **attributes: Any) -> dict[str, Any]:
        try:
            return dict(self._schema(**attributes))
        except pydantic.ValidationError as invalid:
            error = invalid.errors()[0]
        known = ", ".join(self._schema.model_fields) or "none"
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
