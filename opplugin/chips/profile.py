"""Routing by one chip's facts: the accepted dtypes, then the cast, then the L0 op's AICore list."""

import functools
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from opplugin import chips, dtypes
from opplugin.chips import AICORE, AICPU, facts
from opplugin.chips.placement import Advice, Cast, Launch, Placement, is_lossless
from opplugin.dtypes import BFLOAT16, DType
from opplugin.errors import AclnnError
from opplugin.registry import unknown


class ChipProfile:
    def __init__(self, chip: facts.ChipFacts) -> None:
        self.facts = chip
        self.name = chip.name
        self.aclnn_only = chip.aclnn_only
        self.dtypes = dtypes.ALL - dtypes.EXTENDED - (dtypes.NONE if chip.bfloat16 else {BFLOAT16})
        """The dtypes that the chip has at all."""
        self._answer = functools.cache(self._advised)

    def place(self, api: str, dtype: DType, arrays: Iterable[Any] = ()) -> Placement:
        """Where the API runs data of this dtype. `arrays` have the call's `ndim`s and `stored` dtypes.

        Raises `AclnnError` for a call that the chip would refuse.
        """
        placement, advice = self._answer(api, dtype)
        if isinstance(placement, str):
            accepted = frozenset(
                other for other in self.dtypes if not isinstance(self._look_up(api, other), str)
            )
            known = self._api_facts(api)[0].accepts is not None
            refusal = AclnnError(f"{placement}; it accepts {dtypes.names(accepted)}" if known else placement)
            refusal.advice = advice
            raise refusal
        limit = self.facts.max_dims
        for array in arrays:
            if array.ndim > limit:
                raise AclnnError(
                    f"{api} on {self.name} takes at most {limit} dimensions, but got {array.ndim}"
                )
            if array.stored not in self.dtypes:
                raise AclnnError(self._lacks(api, array.stored))
        return placement

    def _lacks(self, api: str, dtype: DType) -> str:
        return f"{api} on {self.name} does not take {dtype}, which the chip lacks"

    def _api_facts(self, api: str) -> tuple[facts.ApiFacts, tuple[str, ...]]:
        apis, twin = self.facts.apis, api.replace("Inplace", "", 1)
        if api not in apis and twin in apis:
            return apis[twin], (f"These are the facts of {twin}; its in-place twin was not analysed.",)
        return apis.get(api) or facts.ApiFacts(), ()

    def _look_up(self, api: str, dtype: DType) -> Placement | str:
        """The placement, or why the dtype is refused."""
        listed, notes = self._api_facts(api)
        where = f"{api} on {self.name}"
        if dtype not in self.dtypes:
            return self._lacks(api, dtype)
        if listed.accepts is not None and dtype not in listed.accepts:
            return f"{where} does not take {dtype}"
        notes += (listed.note,) if listed.note else ()
        name = next((op for op, served in listed.op_for.items() if dtype in served), listed.op)
        if listed.accepts is None:
            return Placement(f"there are no facts on which dtypes {where} takes", notes=notes)
        if name is None or dtype in listed.undetermined:
            return Placement(f"{where} takes {dtype}, but there are no facts on where it runs", notes=notes)
        if dtype in listed.skips:
            reason = (
                f"{where} takes {dtype} without launching {name}; there are no facts on what runs instead"
            )
            return Placement(reason, notes=notes)
        if listed.casts is None:
            notes += ("Casts before the kernel were not analysed for this API.",)
        cast = next(
            (self._cast(dtype, to) for to, cast in (listed.casts or {}).items() if dtype in cast), None
        )
        op, reaching = self.facts.ops[name], cast.target if cast else dtype
        if op.always_aicore or reaching in op.aicore:
            core, reason = AICORE, f"{name} on {self.name} runs {reaching} on AICore"
            if cast and cast.core == AICPU:
                reason += f", but the cast from {dtype} runs on AICPU"
        elif op.aicpu:
            listing = dtypes.names(op.aicore & self.dtypes)
            core, reason = (
                AICPU,
                f"{name} on {self.name} has no AICore kernel for {reaching}; AICore takes {listing}",
            )
        else:
            return f"{where} does not take {dtype}: {name} has no kernel for it"
        return Placement(reason, Launch(name, core, reaching), cast, notes + ((op.note,) if op.note else ()))

    def _cast(self, source: DType, target: DType) -> Cast:
        if (pairs := self.facts.aicore_casts) is None:
            return Cast(source, target, None)
        return Cast(source, target, AICORE if target in pairs.get(source, ()) else AICPU)

    def _advised(self, api: str, dtype: DType) -> tuple[Placement | str, Advice | None]:
        placement = self._look_up(api, dtype)
        if isinstance(placement, str):
            return placement, self._advice(api, dtype)
        return placement._replace(
            advice=self._advice(api, dtype)
        ) if placement.uses_aicpu else placement, None

    def _advice(self, api: str, dtype: DType) -> Advice | None:
        """The nearest dtype that stays on AICore: of the same category if possible, and never a lower one."""
        choices = []
        for other in self.dtypes:
            placement = self._look_up(api, other)
            if isinstance(placement, str) or placement.launch is None or placement.uses_aicpu:
                continue
            if other.category >= dtype.category:
                lossless = is_lossless(dtype, other) and is_lossless(dtype, placement.launch.dtype)
                size = other.itemsize if lossless else -other.itemsize
                changes_sign = (other.kind == "u") != (dtype.kind == "u")
                is_rare = other.kind == "u" and other.itemsize > 1  # PyTorch has few operators for these
                rank = is_rare, other.category != dtype.category, not lossless, size, changes_sign
                choices.append(((*rank, other is BFLOAT16), Advice(other, lossless)))
        return min(choices, key=lambda choice: (choice[0], choice[1].dtype.name))[1] if choices else None


def _built_in(name: Any) -> dict[str, Any]:
    if (canonical := str(name).strip().lower()) not in chips.ASCEND:
        raise ValueError(f"base: {unknown('Ascend profile', name, chips.ASCEND)}")
    return facts.parse(Path(__file__).with_name(f"{canonical}.toml").read_text(encoding="utf-8"))


@functools.lru_cache(maxsize=32)
def load(soc: str) -> ChipProfile:
    if not isinstance(soc, chips.ProfileFile):
        return ChipProfile(facts.validated(_built_in(soc)))
    table = {"name": Path(soc).stem, **facts.parse(soc.text)}
    base = _built_in(table.pop("base")) if "base" in table else {}
    return ChipProfile(facts.validated(facts.merged(base, table)))
