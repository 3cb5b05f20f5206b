"""The format of a profile's TOML file."""

import tomllib
from typing import Annotated, Any

import pydantic

from opplugin import dtypes
from opplugin.dtypes import DType, DTypes
from opplugin.registry import unknown

_WIDE_UINTS = frozenset({dtypes.UINT16, dtypes.UINT32, dtypes.UINT64})
_GROUPS = {
    "ints": dtypes.INTEGERS - _WIDE_UINTS,
    "wide_uints": _WIDE_UINTS,
    "floats": dtypes.FLOATS - dtypes.EXTENDED,
    "complex": dtypes.COMPLEX - dtypes.EXTENDED,
}


def _one_dtype(name: Any) -> DType:
    try:
        return dtypes.as_dtype(str(name))
    except TypeError:
        raise ValueError(unknown("dtype", name, [*dtypes.BY_NAME, *_GROUPS])) from None


def _dtype_set(names: Any) -> DTypes:
    words = names if isinstance(names, list) else str(names).replace(",", " ").split()
    return frozenset(dtype for word in words for dtype in _GROUPS.get(str(word)) or (_one_dtype(word),))


_DType = Annotated[DType, pydantic.PlainValidator(_one_dtype)]
_DTypes = Annotated[DTypes, pydantic.PlainValidator(_dtype_set)]


class _Table(pydantic.BaseModel):
    model_config = pydantic.ConfigDict(frozen=True, extra="forbid", arbitrary_types_allowed=True)


class ApiFacts(_Table):
    """What an aclnn API takes and launches. None always means that there is no fact."""

    accepts: _DTypes | None = None
    op: str | None = None
    op_for: dict[str, _DTypes] = {}
    """L0 ops that take the place of `op` for some dtypes."""
    casts: dict[_DType, _DTypes] | None = None
    """Each dtype that reaches the op, with those that are cast to it."""
    skips: _DTypes = dtypes.NONE
    """Accepted, but `op` is not launched."""
    undetermined: _DTypes = dtypes.NONE
    """Accepted, but it is not known which dtype reaches which op."""
    note: str = ""


class OpFacts(_Table):
    always_aicore: bool = False
    aicore: _DTypes = dtypes.NONE
    aicpu: bool = False
    """Whether unlisted dtypes go to AICPU. If not, they are refused."""
    note: str = ""


class ChipFacts(_Table):
    name: str = pydantic.Field(min_length=1)
    aclnn_only: bool = False
    bfloat16: bool = True
    max_dims: int = pydantic.Field(default=8, ge=0)
    apis: dict[Annotated[str, pydantic.Field(pattern=r"^aclnn\w+$")], ApiFacts] = {}
    ops: dict[str, OpFacts] = {}
    aicore_casts: dict[_DType, _DTypes] | None = None
    """From each dtype, the casts that run on AICore. The rest run on AICPU."""

    @pydantic.model_validator(mode="after")
    def _ops_are_listed(self) -> "ChipFacts":
        for api, facts in self.apis.items():
            for op in (facts.op, *facts.op_for):
                if op is not None and op not in self.ops:
                    raise ValueError(f"apis.{api}: {unknown('entry of [ops]', op, self.ops)}")
        return self


def parse(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError as error:
        raise ValueError(f"invalid TOML: {error}") from None


def merged(base: dict[str, Any], changes: dict[str, Any], depth: int = 3) -> dict[str, Any]:
    """`base`, changed key by key down to the fields of each API and op, which are replaced whole."""
    return base | {
        key: merged(base[key], value, depth - 1)
        if depth > 1 and isinstance(value, dict) and isinstance(base.get(key), dict)
        else value
        for key, value in changes.items()
    }


def validated(table: dict[str, Any]) -> ChipFacts:
    try:
        return ChipFacts.model_validate(table)
    except pydantic.ValidationError as invalid:
        error = invalid.errors()[0]
    place, cause = error["loc"], error["msg"].removeprefix("Value error, ")
    if error["type"] == "extra_forbidden":
        entries: dict[object, type[_Table]] = {"apis": ApiFacts, "ops": OpFacts}
        cause = unknown("key", place[-1], entries.get(place[0], ChipFacts).model_fields)
    raise ValueError(f"{'.'.join(map(str, place))}: {cause}" if place else cause)
