import gc
import sys
import tracemalloc
import weakref

import numpy as np
import pytest
import torch
from numpy.lib.stride_tricks import as_strided

import opplugin as op
from opplugin.runtime.native import buffers
from tests.harness import child

linux_only = pytest.mark.skipif(sys.platform != "linux", reason="uses mprotect, /proc and overcommit")
_ONE_FOR_EACH_DRIVER = (
    "minimum min mse_loss index_select masked_fill cumsum softmax scatter_add masked_select sort"
)


@linux_only
@pytest.mark.parametrize(
    ("names", "dtypes", "lengths"),
    [
        (_ONE_FOR_EACH_DRIVER.split(), ["uint8", "bfloat16", "float32", "float64"], range(131)),
        ([], ["float32"], [3, 17, 63, 130, 257]),
    ],
    ids=["every length", "every operator"],
)
def test_kernels_stay_inside_their_operands(names, dtypes, lengths):
    script = f"from tests.runtime import guarded; guarded.main({names}, {dtypes}, {lengths})"
    assert int(child.run(script, prelude="", OPPLUGIN_ACLNN_ONLY=1, PYTHONWARNINGS="ignore")[0]) > 2000


@linux_only
def test_guard_pages_do_catch_an_overrun():
    script = """
        from tests.runtime.guarded import between_guards
        op.min(np.lib.stride_tricks.as_strided(between_guards((64,), 'f4', True), (65,)))
    """
    process = child.start(script)
    process.communicate()
    assert process.returncode == -11


@linux_only
def test_offsets_past_two_to_the_31():
    huge = np.zeros(2**31 + 64, np.int8)  # untouched pages take no memory
    huge[2**31 + 5] = -5
    assert [int(part) for part in op.min(huge, 0)] == [-5, 2**31 + 5]
    assert op.index_select(huge, 0, [2**31 + 5, 0]).tolist() == [-5, 0]
    sparse = as_strided(huge[5:], (3, 20), (2**30, 1))
    assert op.min(sparse, 0).indices[0] == 2
    op.masked_fill_(sparse, sparse < 0, 7)
    assert huge[2**31 + 5] == 7


@pytest.mark.parametrize("hold", [lambda result: result[5:], memoryview, torch.from_numpy, np.from_dlpack])
def test_buffer_is_reused_only_when_nothing_sees_it(hold):
    x = np.ones(1 << 18, np.float32)
    op.empty_cache()
    result = op.minimum(x, 0.5)
    address, holder = result.ctypes.data, hold(result)
    del result
    other = op.minimum(x, 0.25)
    assert other.ctypes.data != address
    assert float(holder[-1]) == 0.5
    del holder
    assert op.minimum(x, 0.25).ctypes.data == address


def test_result_is_an_ordinary_array():
    result = op.minimum(np.ones(1 << 18, np.float32), 2)
    assert result.flags.owndata
    result.resize(1 << 19, refcheck=False)
    assert result.sum() == 1 << 18


def test_cached_buffers_are_capped_and_can_be_freed():
    row = np.broadcast_to(np.float32(1), (1 << 24,))
    results = [op.minimum(row, 2) for _ in range(5)]
    del results
    assert buffers.MAX_CACHED_BYTES // 2 < buffers.cached_bytes() <= buffers.MAX_CACHED_BYTES
    op.empty_cache()
    assert buffers.cached_bytes() == 0


def test_plans_keep_no_array_alive():
    x, index, out = np.ones((13, 11)), np.array([1, 2]), np.empty((2, 11))
    op.index_select(x, 0, index, out=out)
    references = [weakref.ref(array) for array in (x, index, out)]
    del x, index, out
    gc.collect()
    assert [reference() for reference in references] == [None] * 3


@pytest.mark.parametrize(
    "call",
    [
        lambda x, y: op.minimum(x.T, y),
        lambda x, y: op.minimum(x, y[0].astype(np.float16)),
        lambda x, y: op.mse_loss(x, y.T),
        lambda x, y: op.min(x, 0),
        lambda x, y: op.min(x[:, ::2]),
        lambda x, y: op.logaddexp2(x, y, out=y),
        lambda x, y: op.index_select(x.T, 1, np.arange(1000)),
    ],
)
def test_peak_memory_is_the_result_and_little_more(call):
    x, y = np.ones((2, 1000, 1000), np.float32)
    call(x, y)
    tracemalloc.start()
    result = call(x, y)
    with_result, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert result is not None
    assert peak - with_result < x.nbytes // 16


@linux_only
def test_a_million_calls_keep_memory_flat():
    script = """
        data = np.ones(1 << 20, 'f4')

        def resident_after(first, last):
            for call in range(first, last):
                step = call // 8  # a new scalar in each call, and a new layout in every eighth
                op.minimum(np.ndarray((2, 1 + step % 90), 'f4', data, 0, (4 * step, 4)), call / 7)
            return int(open('/proc/self/statm').read().split()[1]) * os.sysconf('SC_PAGE_SIZE')

        settled = resident_after(0, 100_000)
        print(resident_after(100_000, 1_100_000) - settled)
    """
    assert int(child.run(script)[0]) < 4 << 20


@pytest.mark.parametrize("side", [1 << 23, 1 << 31])
@pytest.mark.usefixtures("tier")
def test_impossible_result_fails_at_once(side):
    column = np.broadcast_to(np.float32(1), (side, 1))
    with pytest.raises((MemoryError, ValueError)):
        op.minimum(column, column.T)
    assert op.minimum(column[:2], 0).tolist() == [[0], [0]]
