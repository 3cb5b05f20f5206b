"""DO_COMPATIBILITY: aclnn if it can take the call, else legacy. Decided before any work starts."""

import functools
import logging
from collections.abc import Callable
from typing import Any

from opplugin import chips, loading
from opplugin.errors import AclnnError, Status, UnsupportedError
from opplugin.meta.schema import Described, Schema
from opplugin.settings import JIT_COMPILE, Settings

logger = logging.getLogger("opplugin.router")

FORCED = "force_legacy is set"


def choose(
    schema: Schema, described: Described, settings: Settings, prepare: Callable[[], Any] | None = None
) -> Any:
    """The aclnn plan, or the reason to go legacy as a string.

    `prepare` readies the runtime. Without it nothing is compiled, and the plan is only an outline.
    """
    if settings.force_legacy:
        return FORCED
    try:
        if (reason := settings.why_legacy_is_preferred) and _has_legacy_version(schema):
            raise UnsupportedError(reason)
        if prepare is None:
            return _planning().outline(schema, described, settings)
        plan = _planning().make_plan(schema, described, settings)
        prepare()
    except UnsupportedError as error:
        chip = chips.profile_of(settings.soc)
        if settings.aclnn_only or (chip is not None and chip.aclnn_only):
            cause = f"{chip.name} has no legacy path" if chip and chip.aclnn_only else "aclnn_only is set"
            raise AclnnError(f"{error}, and {cause}", Status.FIND_KERNEL_ERROR) from None
        return str(error)
    return plan


def _planning() -> Any:
    """A process that stays on legacy never loads LLVM."""
    if isinstance(planning := loading.optional_module("opplugin.aclnn.planning"), str):
        raise UnsupportedError(f"numba's llvmlite failed to import ({planning})")
    return planning


def _has_legacy_version(schema: Schema) -> bool:
    versions = loading.module("opplugin.legacy.operators").VERSIONS
    return versions.find(schema.overload, schema.family) is not None


@functools.lru_cache(maxsize=1024)
def log_fallback(reason: str) -> None:
    """Once for each reason."""
    logger.log(
        logging.INFO if reason in (FORCED, JIT_COMPILE) else logging.WARNING,
        "opplugin: using the legacy tier: %s",
        reason,
    )
