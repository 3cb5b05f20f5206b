"""Arrays that have no adapter come in through a standard protocol, and lose nothing on the way."""

import contextlib
import sys
from typing import Any

import numpy as np

from opplugin import loading

_HARMLESS = frozenset({bool, int, float, complex, np.ndarray})
_DLPACK_HOST_MEMORY = 1, 3, 11  # plain, and pinned by CUDA or ROCm


def to_numpy(value: Any) -> Any:
    """An exact `ndarray`, on the value's own memory if its library allows that."""
    return np.asarray(_readable(value))


def _readable(value: Any) -> Any:
    """Something that `np.asarray` reads faithfully."""
    if isinstance(value, list | tuple):
        return value if _HARMLESS.issuperset(map(type, value)) else [_readable(item) for item in value]
    if isinstance(value, np.ndarray | np.generic | int | float | complex):
        if "numpy.ma" in sys.modules and isinstance(value, np.ma.MaskedArray):
            raise TypeError(
                "masked arrays are not supported: the mask would be lost; use .filled() or .compressed()"
            )
        return value
    if isinstance(value, bytes):
        return memoryview(value)
    kind = type(value)
    if hasattr(kind, "__dask_graph__") and value.__dask_graph__() is not None:
        raise TypeError(
            f"got a lazy {kind.__name__}, which would all be loaded; make it one Dask array, or .compute() it"
        )
    if not _is_in_host_memory(value):
        raise TypeError(
            f"got a {kind.__module__}.{kind.__name__} on a GPU or another device; "
            "opplugin runs on the CPU, so copy it there first"
        )
    libraries = {base.__module__.partition(".")[0] for base in kind.__mro__}
    if "pandas" in libraries and hasattr(kind, "isna"):
        return _from_pandas(value)
    if "pyarrow" in libraries and hasattr(kind, "is_valid") and hasattr(kind, "as_py"):  # a scalar
        return _from_arrow(loading.module("pyarrow").repeat(value, 1))[0]
    if hasattr(kind, "__arrow_c_array__") or hasattr(kind, "__arrow_c_stream__"):
        return _from_arrow(value)
    # `__array__` goes first, as DLPack cannot bring bfloat16 to NumPy.
    return np.from_dlpack(value) if hasattr(kind, "__dlpack__") and not hasattr(kind, "__array__") else value


def _is_in_host_memory(value: Any) -> bool:
    # Arrays that DLPack cannot describe (sharded ones, Arrow's with nulls) each raise in their own way.
    with contextlib.suppress(Exception):
        return value.__dlpack_device__()[0] in _DLPACK_HOST_MEMORY
    return not hasattr(value, "__cuda_array_interface__")


def _check_complete(library: str, missing: int, fill: str, drop: str) -> None:
    if missing:
        raise TypeError(
            f"got {library} data with {missing} missing value(s), which an array cannot hold; "
            f"use .{fill}() or .{drop}()"
        )


def _from_pandas(value: Any) -> Any:
    """NaN in a column of NumPy's floats is a number like any other. `pd.NA` is not."""
    if value.ndim == 2 and not all(isinstance(dtype, np.dtype) for dtype in value.dtypes):
        return np.stack([_from_pandas(column) for _, column in value.items()], axis=1)
    if value.ndim == 1 and not isinstance(value.dtype, np.dtype):
        _check_complete("pandas", value.isna().sum(), "fillna", "dropna")
    return np.asarray(value)


def _from_arrow(value: Any) -> Any:
    """A column as a vector, and a table as a matrix."""
    if isinstance(arrow := loading.optional_module("pyarrow"), str):
        raise TypeError(f"reading Arrow data needs pyarrow ({arrow})")
    column = arrow.chunked_array([value] if isinstance(value, arrow.Array) else value)
    if arrow.types.is_run_end_encoded(column.type):  # an encoding hides its values' nulls from the count
        return _from_arrow(loading.module("pyarrow.compute").run_end_decode(column))
    if arrow.types.is_dictionary(column.type):
        return _from_arrow(column.cast(column.type.value_type))
    if isinstance(column.type, arrow.BaseExtensionType):
        raise TypeError(f"Arrow's {column.type} is not supported; convert it to a NumPy array first")
    _check_complete("Arrow", column.null_count, "fill_null", "drop_null")
    if arrow.types.is_struct(column.type):
        return np.stack([_from_arrow(field) for field in column.flatten()], axis=1)
    return np.asarray(column)
