"""DO_COMPATIBILITY: aclnn if it can take the call, else legacy. Decided before any work starts."""

import functools
import logging
from collections.abc import Callable
from typing import Any

from opplugin import chips, loading
from opplugin.errors import AclnnError, Status, UnsupportedError
from opplugin.meta.schema import Described, Schema
from opplugin.settings import Settings

logger = logging.getLogger("opplugin.router")

FORCED = "force_legacy is set"


def choose(schema: Schema, described: Described, settings: Settings, prepare: Callable[[], Any]) -> Any:
    """The aclnn plan, or the reason to go legacy as a string. `prepare` readies the runtime."""
    if settings.force_legacy:
        return FORCED
    try:
        plan = _planning().make_plan(schema, described, settings)
        prepare()
    except UnsupportedError as error:
        if settings.aclnn_only or (settings.soc != chips.HOST and _is_aclnn_only(settings.soc)):
            cause = "aclnn_only is set" if settings.aclnn_only else f"{settings.soc} has no legacy path"
            raise AclnnError(f"{error}, and {cause}", Status.FIND_KERNEL_ERROR) from None
        return str(error)
    return plan


def _planning() -> Any:
    """A process that stays on legacy never loads LLVM."""
    if isinstance(planning := loading.optional_module("opplugin.aclnn.planning"), str):
        raise UnsupportedError(f"numba's llvmlite failed to import ({planning})")
    return planning


def _is_aclnn_only(soc: str) -> bool:
    return loading.module("opplugin.chips.profile").load(soc).aclnn_only


@functools.lru_cache(maxsize=1024)
def log_fallback(reason: str) -> None:
    """Once for each reason."""
    logger.log(
        logging.INFO if reason is FORCED else logging.WARNING, "opplugin: using the legacy tier: %s", reason
    )
