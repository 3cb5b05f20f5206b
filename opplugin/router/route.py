"""Where a call runs and why, as data and as text."""

from dataclasses import dataclass
from typing import Any

from opplugin.chips import AICORE, AICPU, HOST
from opplugin.chips.placement import Advice, Cast, Launch

ACLNN, LEGACY, REFUSED, TORCH = "aclnn", "legacy", "refused", "torch"
UNKNOWN = "unknown"

LABELS = {AICORE: "AICore", AICPU: "AICPU", UNKNOWN: "no facts"}
"""Outcomes whose name for people is not the one for programs."""


@dataclass(frozen=True)
class Route:
    tier: str
    """One of aclnn, legacy and refused; torch for a call that was left to PyTorch."""
    api: str
    reason: str
    launches: tuple[Launch, ...] = ()
    """On aclnn, each with its L0 `op`, its `core` ("aicore" or "aicpu") and its `dtype`."""
    soc: str = HOST
    known: bool = True
    """False if the chip's profile has no fact for the call. The launches are then the host's."""
    casts: tuple[Cast, ...] = ()
    """What the chip converts before its kernel."""
    advice: Advice | None = None
    notes: tuple[str, ...] = ()

    @property
    def outcome(self) -> str:
        """The route in one word: on aclnn "aicore", "aicpu" or "unknown", and otherwise the tier."""
        if self.tier != ACLNN:
            return self.tier
        if not self.known:
            return UNKNOWN
        cores = [launch.core for launch in self.launches] + [cast.core for cast in self.casts]
        return AICPU if AICPU in cores else AICORE

    @property
    def passes_strict(self) -> bool:
        return self.outcome in (AICORE, UNKNOWN)

    @property
    def headline(self) -> str:
        outcome = f"{ACLNN}, {LABELS[self.outcome]}" if self.tier == ACLNN else self.tier
        return f"{self.api} on {self.soc}: {outcome}"

    def details(self) -> list[tuple[str, str]]:
        """Labelled lines, in the order to read them."""
        lines = [("why", self.reason)]
        for cast in self.casts:
            core = f" on {LABELS[cast.core]}" if cast.core else ""
            loss = "" if cast.lossless else ", which can lose information"
            lines.append(("cast", f"{cast.source} to {cast.target}{core}{loss}"))
        for op, core, dtype in self.launches if self.known else ():
            lines.append(("launch", f"{op} on {LABELS[core]} ({dtype})"))
        if self.advice is not None:
            lines.append(("try", str(self.advice)))
        return lines + [("note", note) for note in self.notes]

    def __str__(self) -> str:
        return "\n".join([self.headline, *(f"  {label + ':':8}{text}" for label, text in self.details())])

    def _repr_pretty_(self, printer: Any, cycle: bool) -> None:
        """IPython shows this."""
        printer.text(str(self))

    def as_dict(self) -> dict[str, Any]:
        """For JSON."""
        advice = self.advice
        return {
            "outcome": self.outcome,
            "tier": self.tier,
            "api": self.api,
            "soc": self.soc,
            "reason": self.reason,
            "launches": [
                {"op": op, "core": core, "dtype": str(dtype)}
                for op, core, dtype in (self.launches if self.known else ())
            ],
            "casts": [
                {
                    "from": str(cast.source),
                    "to": str(cast.target),
                    "core": cast.core,
                    "lossless": cast.lossless,
                }
                for cast in self.casts
            ],
            "advice": advice and {"dtype": str(advice.dtype), "lossless": advice.lossless},
            "notes": list(self.notes),
        }
