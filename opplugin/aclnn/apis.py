"""The aclnn APIs by name, as upstream finds symbols in its library."""

from collections.abc import Callable
from typing import Any

from opplugin import loading, plugins
from opplugin.aclnn.executor import Executor
from opplugin.l0.op_types import Elementwise
from opplugin.meta.custom import REPLACEMENTS
from opplugin.meta.schema import in_place_api
from opplugin.meta.tensor import Tensor
from opplugin.registry import Registry

Planner = Callable[..., None]
"""`plan(executor, *results, *arguments)`, with the results and arguments of the operator's `Call`."""

APIS: Registry[Planner] = Registry("opplugin.aclnn")
FOR_FAMILY: dict[str, Planner | None] = {"custom": None, "fused": None}
"""Families whose APIs are named at run time. The module of the same name has one planner for them all."""


def planner_for(api: str, family: str) -> Planner | None:
    plugins.load()
    if family in FOR_FAMILY:
        loading.module(f"{APIS.package}.{family}")
        return FOR_FAMILY[family]
    planner = APIS.get(api) or APIS.find(api, family)
    if planner is not None and api in REPLACEMENTS:
        return loading.module(f"{APIS.package}.custom").replacing(planner, REPLACEMENTS[api])
    return planner


def api(*names: str) -> Callable[[Planner], Planner]:
    """Register a planner. It serves the `aclnnInplace` twin of each name too."""

    def register(planner: Planner) -> Planner:
        for name in names:
            APIS[name] = APIS[in_place_api(name)] = planner
        return planner

    return register


def plan_pointwise(op: Elementwise, *names: str) -> None:
    """Register APIs that launch one formula. Attributes reach it as numbers of the operands' type."""

    @api(*names)
    def plan(executor: Executor, out: Tensor, *arguments: Any) -> None:
        dtype = arguments[0].dtype.compute
        operands = [
            given if type(given) is Tensor else executor.constant(given, dtype) for given in arguments
        ]
        executor.store(out, op(*operands, dtype=out.dtype))
