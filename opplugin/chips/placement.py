"""What a profile answers: where a call runs, and what to change if that is not AICore."""

from collections.abc import Sequence
from typing import NamedTuple

from opplugin.chips import AICPU
from opplugin.dtypes import DType


class Launch(NamedTuple):
    """One L0 op, or several merged, on the core that takes its dtype."""

    op: str
    core: str
    dtype: DType


class Cast(NamedTuple):
    """A conversion that the chip makes before its kernel. It is reported, never executed."""

    source: DType
    target: DType
    core: str | None
    """None if the profile has no fact."""

    @property
    def lossless(self) -> bool:
        return is_lossless(self.source, self.target)


class Advice(NamedTuple):
    """A dtype with which the call would stay on AICore."""

    dtype: DType
    lossless: bool
    """Whether every value reaches the kernel unchanged, through the chip's own cast too."""

    def __str__(self) -> str:
        cost = "loses nothing" if self.lossless else "can lose information"
        return f"{self.dtype} would reach AICore; casting to it {cost}"


class Placement(NamedTuple):
    reason: str
    launch: Launch | None = None
    """The API's main op; None if the profile has no fact."""
    cast: Cast | None = None
    notes: tuple[str, ...] = ()
    advice: Advice | None = None
    judges_merged: bool = False
    """It is known for several operators together, whose merged launches are reported as they are."""

    @property
    def known(self) -> bool:
        return self.launch is not None or self.judges_merged

    @property
    def uses_aicpu(self) -> bool:
        return any(step is not None and step.core == AICPU for step in (self.launch, self.cast))


def of_several(placements: Sequence[Placement], launches: Sequence[Launch]) -> Placement:
    """For operators that share a plan. One on AICPU decides, and failing that, one without facts."""
    for placement in placements:
        if placement.uses_aicpu:
            return placement._replace(launch=None, judges_merged=True)
    for placement in placements:
        if not placement.known:
            return placement
    if any(launch.core == AICPU for launch in launches):
        return Placement("its operators run on AICore, but there are no facts on merging them for this dtype")
    return Placement("each of its operators runs on AICore", judges_merged=True)


_SIGNIFICAND_BITS = {"bfloat16": 8, "float16": 11, "float32": 24, "float64": 53, "longdouble": 64}


def _bits(dtype: DType) -> int:
    return _SIGNIFICAND_BITS[dtype.real.name] if dtype.is_inexact else int(dtype.max).bit_length()


def is_lossless(source: DType, target: DType) -> bool:
    """Whether `target` holds every value of `source`."""
    return (
        target.category >= source.category
        and target.min <= source.min
        and target.max >= source.max
        and _bits(target) >= _bits(source)
    )
