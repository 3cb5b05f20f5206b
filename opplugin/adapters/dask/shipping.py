"""What a task takes to a worker: its operators, and the settings that it was made under."""

import copyreg
import functools
import pickle
from collections.abc import Callable
from typing import Any

import cloudpickle

from opplugin import settings
from opplugin.meta import intake
from opplugin.meta.custom import FAMILY, Definition
from opplugin.meta.schema import Parameter, Schema
from opplugin.ops.declare import OVERLOADS
from opplugin.router.operator import Operator


class Task:
    """A function of blocks. It runs on one thread, as Dask already runs a block on each core."""

    def __init__(self, function: Callable[..., Any], *first: Any) -> None:
        self.function, self.first = function, first
        self.settings: dict[str, Any] = dict(settings.current(), num_threads=1)
        self.settings["disable"] = sorted(self.settings["disable"])
        if self.settings["cache_dir"] == settings.Settings().cache_dir:
            del self.settings["cache_dir"]  # another machine has a default of its own

    def __call__(self, *blocks: Any) -> Any:
        known = [api for api in self.settings["disable"] if api.lower() in settings.API_NAMES]
        with settings.options(**{**self.settings, "disable": known}):
            return self.function(*self.first, *blocks)


def plain_block(block: Any) -> Any:
    """Dask wraps a block in a list for each axis that the result lacks, and may hand over a NumPy scalar."""
    while type(block) is list:
        (block,) = block
    return intake.plain_array(block)


def definition_of(operator: Operator) -> Definition:
    return operator.schema.infer.__self__  # type: ignore[attr-defined]


def custom_operator(name: str, parameters: tuple[Parameter, ...], definition: Definition) -> Operator:
    """A user's operator, in a process that never ran its `define_op`."""
    overload, infer = (
        ("reduction", definition.infer_reduction)
        if definition.combine
        else ("pointwise", definition.infer_pointwise)
    )
    return Operator(Schema(name, f"{FAMILY}_{overload}", FAMILY, parameters, infer, f"aclnn{definition.op}"))


@functools.lru_cache(maxsize=256)
def _unpickled(recipe: bytes) -> Operator:
    """Once in a process, so that its tasks share plans and kernels."""
    return custom_operator(*pickle.loads(recipe))


@functools.cache
def _built_in(name: str, overload: str) -> Operator:
    return next(each for each in OVERLOADS if (each.schema.name, each.schema.overload) == (name, overload))


@functools.lru_cache(maxsize=256)
def _recipe(operator: Operator) -> tuple[Any, ...]:
    schema = operator.schema
    if schema.family != FAMILY:
        return _built_in, (schema.name, schema.overload)
    parameters = tuple(parameter._replace(default=None) for parameter in schema.parameters)
    return _unpickled, (cloudpickle.dumps((schema.name, parameters, definition_of(operator))),)


copyreg.pickle(Operator, _recipe)
