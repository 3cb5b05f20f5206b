"""`opplugin info`."""

import importlib.metadata
import json
import platform
from typing import Any

import numpy as np
import typer

import opplugin
from opplugin import chips, loading, settings
from opplugin.cli import common
from opplugin.router.route import ACLNN
from opplugin.runtime.cache import KernelCache

_PACKAGES = "opplugin", "numpy", "numba", "llvmlite", "pydantic", "ml_dtypes", "scipy", "torch", "xarray"
_VECTOR_FEATURES = "sse4", "avx", "fma", "f16c", "neon", "sve", "fullfp16", "bf16"


def why_aclnn_is_off() -> str | None:
    """Asks the router about the simplest of calls."""
    ones = np.ones(2, np.float32)
    with settings.options(disable=(), soc=chips.HOST, aclnn_only=False):
        route = opplugin.explain("minimum", ones, ones)
    if route.tier != ACLNN:
        return route.reason
    if isinstance(numba := loading.optional_module("numba"), str):
        return f"numba failed to import ({numba}), so only the kernels in the cache run"
    return None


def cache_contents() -> tuple[int, int]:
    """How many kernels are on disk, and their bytes."""
    entries = KernelCache(settings.current().cache_dir).entries()
    return len(entries), sum(status.st_size for _, status in entries)


def _version(package: str) -> str:
    try:
        return importlib.metadata.version(package)
    except importlib.metadata.PackageNotFoundError:
        return "not installed"


def _cpu() -> dict[str, Any]:
    if isinstance(target := loading.optional_module("opplugin.runtime.target"), str):
        return {"name": platform.machine()}
    host = target.host()
    present = [feature[1:] for feature in host.features.split(",") if feature.startswith("+")]
    features = sorted(feature for feature in present if feature.startswith(_VECTOR_FEATURES))
    return {"name": host.cpu, "target": host.triple, "features": features}


def _facts() -> dict[str, dict[str, Any]]:
    current, reason = settings.current(), why_aclnn_is_off()
    kernels, size = cache_contents()
    others = {name: value for name, value in current if name not in ("num_threads", "cache_dir")}
    return {
        "versions": {"python": platform.python_version(), **{name: _version(name) for name in _PACKAGES}},
        "cpu": _cpu(),
        "threads": {"num_threads": current.num_threads, "usable_cores": settings.usable_cores()},
        "cache": {"folder": str(current.cache_dir), "kernels": kernels, "bytes": size},
        "settings": {**others, "disable": sorted(current.disable)},
        "aclnn": {"status": "on"} if reason is None else {"status": "off", "reason": reason},
    }


def info(as_json: common.Json = False) -> None:
    """Show versions, CPU features, threads, the kernel cache, and why aclnn is off if it is."""
    facts = _facts()
    if as_json:
        typer.echo(json.dumps(facts, indent=2))
        return
    for section, entries in facts.items():
        typer.secho(section, bold=True)
        for name, value in entries.items():
            typer.echo(f"  {name:14}{(' '.join(value) or 'none') if isinstance(value, list) else value}")
