"""Settings: from the environment, for the process, and for a `with` block."""

import contextlib
import contextvars
import functools
import math
import os
import weakref
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from typing import Annotated, Any, TypedDict, Unpack

import platformdirs
import pydantic

from opplugin import chips, plugins
from opplugin.registry import unknown

MAX_THREADS = 256
MAX_PLANS = 4096
MAX_KEY_BYTES = 8 << 20
"""Of all plans together. A plan for thousands of arrays is large, in proportion to its key."""

JIT_COMPILE = "jit_compile is set"

API_NAMES: dict[str, str] = {}
"""Every aclnn API by its lower-case name. Declaring an operator adds its own."""


class Keywords(TypedDict, total=False):
    """What `options` and `configure` take."""

    force_legacy: bool
    aclnn_only: bool
    disable: str | Iterable[str]
    soc: str | os.PathLike[str]
    jit_compile: bool
    strict: bool
    num_threads: int
    cache_dir: str | os.PathLike[str]


def usable_cores(cgroup: Path = Path("/sys/fs/cgroup")) -> int:
    """The cores that this process may run on, capped by its container's CPU quota."""
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]):  # cgroup v2, v1
        with contextlib.suppress(OSError, ValueError):  # no such file, or a quota of "max"
            quota, period = map(int, " ".join((cgroup / name).read_text() for name in files).split())
            if quota > 0:
                cores = min(cores, math.ceil(quota / period))
    return min(cores, MAX_THREADS)


def _split_names(names: Any) -> Any:
    return names.replace(",", " ").split() if isinstance(names, str) else names


def _api_name(name: str) -> str:
    if name.lower() not in API_NAMES:
        plugins.load()
    if name.lower() not in API_NAMES:
        raise ValueError(unknown("aclnn API", name, API_NAMES.values()))
    return API_NAMES[name.lower()]


class Settings(pydantic.BaseModel, frozen=True, extra="forbid"):
    """The values in force. `docs/settings.md` describes each."""

    force_legacy: bool = False
    aclnn_only: bool = False
    disable: Annotated[
        frozenset[Annotated[str, pydantic.AfterValidator(_api_name)]], pydantic.BeforeValidator(_split_names)
    ] = frozenset()
    soc: Annotated[str, pydantic.PlainValidator(chips.canonical_name)] = chips.HOST
    jit_compile: bool = False
    strict: bool = False
    num_threads: int = pydantic.Field(default_factory=usable_cores, ge=1, le=MAX_THREADS)
    cache_dir: Annotated[Path, pydantic.AfterValidator(lambda path: path.expanduser().absolute())] = (
        pydantic.Field(default_factory=lambda: platformdirs.user_cache_path("opplugin"))
    )

    @property
    def why_legacy_is_preferred(self) -> str | None:
        """If there is such a reason, every operator that has a legacy version takes it."""
        return JIT_COMPILE if self.jit_compile else None

    @pydantic.model_validator(mode="after")
    def _one_tier_remains(self) -> "Settings":
        if self.force_legacy and self.aclnn_only:
            raise ValueError("force_legacy and aclnn_only together leave no tier to run on")
        return self


Observer = Callable[..., Any]
"""`observer(operator, scope, out, arguments)` takes over a call. `Operator.run` carries it out."""


class Scope(dict[bytes, Any]):
    """Settings, and the plans made under them. The native entry reads it as a plain dict."""

    observer: Observer | None = None

    def __init__(self, settings: Settings) -> None:
        self._settings = settings
        self._key_bytes = 0

    @property
    def plans(self) -> "Scope":
        """The scope that holds this one's plans."""
        return self

    @property
    def settings(self) -> Settings:
        return self.plans._settings

    def remember(self, key: bytes, plan: Any) -> None:
        if len(self) >= MAX_PLANS or self._key_bytes > MAX_KEY_BYTES:
            self.clear()
        self._key_bytes = len(key) + (self._key_bytes if self else 0)
        self[key] = plan


class _ObservedScope(Scope):
    """It stays empty, so the native entry leaves every call to Python, where the observer gets it."""

    def __init__(self, unobserved: Scope | None, observer: Observer) -> None:
        self.unobserved = unobserved
        """None outside `options` blocks, where `configure` still applies."""
        self.observer = observer

    @property
    def plans(self) -> Scope:
        return process_scope[0] if self.unobserved is None else self.unobserved


_scopes: weakref.WeakValueDictionary[int, Scope] = weakref.WeakValueDictionary()


@functools.lru_cache(maxsize=16)
def _scope_for(settings: Settings) -> Scope:
    made = Scope(settings)
    _scopes[id(made)] = made
    return made


def forget_plans() -> None:
    """For when an API has changed."""
    for each in list(_scopes.values()):
        each.clear()


block_scope: contextvars.ContextVar[Scope] = contextvars.ContextVar("opplugin.scope")
process_scope: list[Scope] = []
"""Holds the one scope in force outside `options` blocks, where the native entry can reach it."""


def scope() -> Scope:
    return block_scope.get(process_scope[0])


def current() -> Settings:
    """The settings in force for this thread or task."""
    return scope().settings


@contextlib.contextmanager
def entered(inner: Scope) -> Iterator[None]:
    token = block_scope.set(inner)
    try:
        yield
    finally:
        block_scope.reset(token)


def observed(observer: Observer) -> contextlib.AbstractContextManager[None]:
    """Hand each call in a block to an observer. To nest, it passes them on to `scope().observer`."""
    outer = block_scope.get(None)
    return entered(_ObservedScope(outer.unobserved if isinstance(outer, _ObservedScope) else outer, observer))


def options(**changes: Unpack[Keywords]) -> contextlib.AbstractContextManager[None]:
    """Change settings inside a `with` block, for this thread or asyncio task only. Blocks nest."""
    return applied(_validated({**dict(current()), **changes}))


def applied(values: Settings) -> contextlib.AbstractContextManager[None]:
    outer, inner = scope(), _scope_for(values)
    return entered(inner if outer.observer is None else _ObservedScope(inner, outer.observer))


def configure(**changes: Unpack[Keywords]) -> Settings:
    """Change settings for the whole process, and return them. Open `options` blocks keep their own."""
    process_scope[0] = _scope_for(_validated({**dict(process_scope[0].settings), **changes}))
    return process_scope[0].settings


def read_environment() -> None:
    """Start the process's settings from `OPPLUGIN_*` variables."""
    variables = {name: f"OPPLUGIN_{name.upper()}" for name in Settings.model_fields}
    values = {name: text for name, variable in variables.items() if (text := os.getenv(variable, "").strip())}
    # OpenMP allows a list, one count per nesting level. A value meant for it alone is no error of ours.
    openmp_threads = os.getenv("OMP_NUM_THREADS", "").partition(",")[0].strip()
    if openmp_threads.isdecimal() and 1 <= int(openmp_threads) <= MAX_THREADS:
        values.setdefault("num_threads", openmp_threads)
    process_scope[:] = [_scope_for(_validated(values, variables))]


def _validated(values: dict[str, Any], spelled: dict[str, str] | None = None) -> Settings:
    try:
        return Settings(**values)
    except pydantic.ValidationError as invalid:
        error = invalid.errors()[0]
    cause = error["msg"].removeprefix("Value error, ")
    if not error["loc"]:
        raise ValueError(cause)
    name = str(error["loc"][0])
    if error["type"] == "extra_forbidden":
        raise TypeError(unknown("setting", name, Settings.model_fields))
    if error["type"] == "bool_parsing":
        cause = "choose 1, true, on, yes, 0, false, off or no"
    raise ValueError(f"{(spelled or {}).get(name, name)}={values[name]!r}: {cause}")
