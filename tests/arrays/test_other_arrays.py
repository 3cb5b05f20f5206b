import array

import dask.dataframe as dd
import numpy as np
import pandas as pd
import pyarrow as pa
import pyarrow.compute as pc
import pytest

import opplugin as op
from opplugin.meta.intake import plain_array
from tests.harness import child

VALUES = np.array([3.0, 1, 2])


class OnlyDLPack:
    def __init__(self, device=1):
        self.device = device

    def __dlpack__(self, **options):
        return VALUES.__dlpack__(**options)

    def __dlpack_device__(self):
        return self.device, 0


class OnlyCuda:
    """Like libraries that would copy to the host without a word."""

    @property
    def __cuda_array_interface__(self):
        return {}

    def __array__(self, dtype=None, copy=None):
        return VALUES


class OnlyArrowStream:
    def __init__(self, values):
        self.values = values

    def __arrow_c_stream__(self, requested_schema=None):
        return pa.chunked_array([self.values]).__arrow_c_stream__(requested_schema)


SHARING = {
    "DLPack": OnlyDLPack(),
    "memoryview": memoryview(VALUES),
    "Series": pd.Series(VALUES, copy=False),
    "Index": pd.Index(VALUES, copy=False),
    "DataFrame": pd.DataFrame(VALUES[:, None], copy=False),
    "Arrow": pa.array(VALUES),
    "Arrow stream": OnlyArrowStream(VALUES),
}
CONVERTED = {
    "array": array.array("i", [3, 1, 2]),
    "bytes": b"\3\1\2",
    "nullable": pd.Series([3, 1, 2], dtype="Int64"),
    "nullable frame": pd.DataFrame({"a": [3, 1, 2]}, dtype="Int64"),
    "categorical": pd.Series([3, 1, 2], dtype="category"),
    "chunks": pa.chunked_array([[3], [1, 2]]),
    "table": pa.table({"a": [3, 1, 2]}),
    "dictionary": pa.array([3, 1, 2]).dictionary_encode(),
    "scalars": [pa.scalar(value) for value in (3, 1, 2)],
}
INCOMPLETE = {
    **{
        dtype: pd.Series([1, None], dtype=dtype)
        for dtype in ("Int64", "Float32", "category", "int64[pyarrow]")
    },
    "boolean": pd.array([True, None]),
    "frame": pd.DataFrame({"a": [1.0, 2], "b": pd.array([1, None])}),
    "Arrow": pa.array([1, None]),
    "Arrow scalar": pa.scalar(None, pa.float32()),
    "chunks": pa.chunked_array([[1.0], [None]], pa.float64()),
    "table": pa.table({"a": [1, 2], "b": [1, None]}),
    "dictionary": pa.array([1, None]).dictionary_encode("encode"),
    "runs": pc.run_end_encode(pa.array([1, None])),
    "stream": OnlyArrowStream([1, None]),
    "in a list": [pa.array([1, None])],
}


@pytest.mark.parametrize("name", [*SHARING, *CONVERTED])
def test_results_are_numpy_arrays(name):
    result = op.cumsum({**SHARING, **CONVERTED}[name], 0)
    assert type(result) is np.ndarray
    assert result.ravel().tolist() == [3, 4, 6]


@pytest.mark.parametrize("name", SHARING)
def test_no_copy_is_made(name):
    assert np.shares_memory(plain_array(SHARING[name]), VALUES)


@pytest.mark.parametrize("name", INCOMPLETE)
def test_missing_values_are_refused(name):
    with pytest.raises(TypeError, match=r"nansum\(\).*1 missing value"):
        op.nansum(INCOMPLETE[name])


def test_nan_is_a_value_and_tables_have_a_column_for_each_field():
    assert np.isnan(op.cumsum(pd.Series([1, np.nan]), 0)[1])
    assert op.cumsum(pa.table({"a": [1, 2, 3], "b": [0.5, 0, 0]}), 0)[-1].tolist() == [6, 0.5]


@pytest.mark.parametrize("value", [OnlyDLPack(device=2), OnlyDLPack(device=10), OnlyCuda(), [OnlyCuda()]])
def test_gpu_arrays_are_refused(value):
    with pytest.raises(TypeError, match=r"on a GPU.*runs on the CPU"):
        op.add(VALUES, value)


def test_a_lazy_frame_is_not_loaded():
    with pytest.raises(TypeError, match="would all be loaded"):
        op.sum(dd.from_pandas(pd.Series(VALUES), 2))


def test_jax_and_loading_on_demand():
    """In a process of its own, as JAX starts threads that make later forks unsafe."""
    script = """
    import jax.numpy as jnp
    from opplugin.meta.intake import plain_array
    x = jnp.arange(4, dtype=jnp.bfloat16)
    assert plain_array(x).ctypes.data == x.unsafe_buffer_pointer()
    loaded = {"dask", "xarray", "pandas", "pyarrow", "opplugin.adapters"} & set(sys.modules)
    print(op.sum(x).dtype, op.sum(x), loaded)
    """
    assert child.run(script, JAX_PLATFORMS="cpu", OPPLUGIN_FORCE_LEGACY=1)[0] == "bfloat16 6 set()\n"
