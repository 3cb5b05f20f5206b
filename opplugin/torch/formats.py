"""Upstream's storage formats, as a tag on an npu tensor's storage. The memory is never rearranged."""

import contextlib
import enum
import functools
from typing import Any

from opplugin import settings
from opplugin.registry import unknown


class Format(enum.IntEnum):
    NCHW = 0
    NHWC = 1
    ND = 2
    NC1HWC0 = 3
    FRACTAL_Z = 4
    FRACTAL_NZ = 29
    NCDHW = 30


_BASE = frozenset({Format.NCHW, Format.NHWC, Format.ND, Format.NCDHW})
_BY_RANK = {4: Format.NCHW, 5: Format.NCDHW}


class _UnderPrivateFormat(settings.Settings, frozen=True):
    private_format: Format

    @property
    def why_legacy_is_preferred(self) -> str:
        return f"a tensor has the private format {self.private_format.name}"


@functools.lru_cache(maxsize=32)
def _settings_under(current: settings.Settings, private: Format) -> settings.Settings:
    return _UnderPrivateFormat.model_construct(**{**dict(current), "private_format": private})


def routing(tag: Format | None) -> contextlib.AbstractContextManager[None]:
    """The settings for a call on tensors with this tag."""
    if tag is None or tag in _BASE:
        return contextlib.nullcontext()
    return settings.applied(_settings_under(settings.current(), tag))


def tag_of(tensor: Any) -> Format | None:
    return getattr(tensor.untyped_storage(), "npu_format", None)


def leading_tag(tensors: list[Any]) -> Format | None:
    """The first private format among the tensors, or else the first that was set at all."""
    tags = [tag for tag in map(tag_of, tensors) if tag is not None]
    return min(tags, key=_BASE.__contains__, default=None)


def set_tag(tensor: Any, tag: Format) -> None:
    tensor.untyped_storage().npu_format = tag if tensor.ndim else Format.ND


def _check_on_npu(function: str, tensor: Any) -> None:
    if (place := getattr(getattr(tensor, "device", None), "type", type(tensor).__name__)) != "npu":
        raise RuntimeError(f"{function}(): expected a tensor on the npu device, but got {place}")


def get_npu_format(tensor: Any) -> Format:
    """The format of an npu tensor's storage. It equals upstream's number for it."""
    _check_on_npu("get_npu_format", tensor)
    tag = tag_of(tensor)
    return _BY_RANK.get(tensor.ndim, Format.ND) if tag is None else tag


def npu_format_cast(tensor: Any, acl_format: int | str) -> Any:
    """The tensor itself if it has this format, and otherwise a copy that has it."""
    _check_on_npu("npu_format_cast", tensor)
    try:
        tag = Format[acl_format.strip().upper()] if isinstance(acl_format, str) else Format(acl_format)
    except (KeyError, ValueError):
        choices = ", ".join(f"{each.name} ({each.value})" for each in Format)
        raise ValueError(
            f"npu_format_cast(): {unknown('format', acl_format, ())}; choose {choices}"
        ) from None
    if tag is get_npu_format(tensor):
        return tensor
    copy = tensor.clone()
    set_tag(copy, tag)
    return copy
