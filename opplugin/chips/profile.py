"""One chip's routing facts, read from its TOML table."""

import functools
import tomllib
from pathlib import Path
from typing import Annotated, Any

import pydantic

from opplugin import dtypes
from opplugin.dtypes import DType
from opplugin.errors import AclnnError

_DType = Annotated[Any, pydantic.AfterValidator(dtypes.as_dtype)]
_DTypes = Annotated[frozenset[_DType], pydantic.BeforeValidator(str.split)]


class _Facts(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid")


class ApiFacts(_Facts):
    accepts: _DTypes
    op: str
    op_for: dict[_DType, str] = {}
    casts: dict[_DType, _DType] = {}


class OpFacts(_Facts):
    always_aicore: bool = False
    aicore: _DTypes = frozenset()
    aicpu: bool = False


class Profile(_Facts):
    name: str
    aclnn_only: bool
    apis: dict[str, ApiFacts]
    ops: dict[str, OpFacts]

    def _facts(self, api: str) -> ApiFacts | None:
        return self.apis.get(api) or self.apis.get(api.replace("Inplace", ""))

    def admit(self, api: str, dtype: DType) -> None:
        """Refuse a dtype as the chip would."""
        facts = self._facts(api)
        if facts is not None and dtype not in facts.accepts:
            raise AclnnError(
                f"{api} on {self.name} does not take {dtype}; it accepts {dtypes.names(facts.accepts)}"
            )

    def place(self, api: str, dtype: DType) -> tuple[str, str, DType] | None:
        """The L0 op that the chip launches, its core, and the dtype that reaches it."""
        if (facts := self._facts(api)) is None:
            return None
        name, reaching = facts.op_for.get(dtype, facts.op), facts.casts.get(dtype, dtype)
        op = self.ops[name]
        if op.always_aicore or reaching in op.aicore:
            return name, "aicore", reaching
        if not op.aicpu:
            raise AclnnError(
                f"{name} on {self.name} does not take {dtype}; it accepts {dtypes.names(op.aicore)}"
            )
        return name, "aicpu", reaching


@functools.cache
def load(name: str) -> Profile:
    return Profile(**tomllib.loads(Path(__file__).with_name(f"{name}.toml").read_text()))
