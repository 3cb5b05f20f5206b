"""Input as people bring it, and bad input. Each bad call follows a good one with the same plan key."""

import inspect

import ml_dtypes
import numpy as np
import pytest
from numpy.lib.stride_tricks import as_strided
from numpy.testing import assert_array_equal

import opplugin as op

pytestmark = pytest.mark.usefixtures("tier")

X = np.array([[3, 1, 2], [0, 5, -4]], np.float32)


def unaligned(array):
    room = np.zeros(array.nbytes + 1, np.uint8)[1:].view(array.dtype).reshape(array.shape)
    room[...] = array
    return room


def read_only(array):
    array = array.copy()
    array.flags.writeable = False
    return array


def swapped(array):
    return array.astype(array.dtype.newbyteorder())


class Subclass(np.ndarray):
    pass


def in_records(array):
    records = np.zeros(array.shape, [("tag", "u1"), ("value", array.dtype)])
    records["value"] = array
    return records["value"]


WRITABLE_FORMS = [unaligned, swapped, in_records, lambda array: array.copy().view(Subclass)]


@pytest.mark.parametrize(
    "form", [*WRITABLE_FORMS, read_only, memoryview, lambda array: array[::-1].copy()[::-1]]
)
def test_odd_input_gives_the_same_result(form):
    assert_array_equal(op.minimum(form(X), form(X * 2)), op.minimum(X, X * 2), strict=True)
    assert_array_equal(op.index_select(form(X), 1, form(np.array([2, 0]))), X[:, [2, 0]], strict=True)


@pytest.mark.parametrize("form", WRITABLE_FORMS)
def test_odd_array_can_be_written(form):
    out, target = form(np.zeros_like(X)), form(X)
    assert op.minimum(X, 1, out=out) is out
    assert op.masked_fill_(target, X > 1, 1) is target
    assert out.tolist() == target.tolist() == np.minimum(X, 1).tolist()


def test_memory_mapped_arrays(tmp_path):
    mapped = np.memmap(tmp_path / "data", np.float32, "w+", shape=X.shape)
    op.minimum(X, 1, out=mapped)
    mapped.flush()
    assert op.min(np.memmap(tmp_path / "data", np.float32, "r")) == -4


def test_lists_and_scalars():
    assert_array_equal(op.minimum([1, 5], [2.5, 2.5]), np.array([1, 2.5]), strict=True)
    assert_array_equal(op.minimum(2, X), np.minimum(X, 2), strict=True)
    assert_array_equal(op.minimum(X, np.float64(2)), np.minimum(X, 2), strict=True)
    assert_array_equal(op.minimum(np.float64(0.1), np.float64(2)), np.array(0.1), strict=True)
    assert op.index_select(X, np.int64(1), []).shape == (2, 0)
    assert op.mse_loss(X, X + 1, "SUM") == 6


def test_any_byte_in_a_bool_array_is_true():
    mask = np.array([0, 2, 255], np.uint8).view(bool)
    assert op.masked_fill(X[0], mask, 9).tolist() == [3, 9, 9]


def test_full_reduction_is_a_0d_array():
    assert type(op.min(X)) is type(op.mse_loss(X, X)) is np.ndarray


def test_axis_and_keepdims():
    assert op.min(X, axis=-1, keepdims=True).values.tolist() == [[1], [-4]]
    assert op.index_select(X, axis=0, index=[1]).tolist() == [[0, 5, -4]]
    with pytest.raises(TypeError, match="both 'dim' and 'axis'"):
        op.min(X, 0, axis=1)


def test_signatures_are_real():
    assert list(inspect.signature(op.index_select).parameters) == ["input", "dim", "index", "out"]
    assert list(inspect.signature(op.masked_fill_).parameters) == ["input", "mask", "value"]


@pytest.mark.parametrize(
    "order", [(0, 1, 2, 3), (3, 2, 1, 0), (0, 3, 1, 2)], ids=["C", "Fortran", "channels-last"]
)
def test_result_follows_the_input_layout(order):
    x = np.zeros((2, 3, 4, 5), np.float32).transpose(order)
    for result in op.minimum(x, 1), op.minimum(x[0, 0, 0], x), op.index_select(x, 1, range(x.shape[1])):
        assert result.strides == x.strides


@pytest.mark.parametrize(
    ("first", "second", "expected"),
    [
        ("int64", "float16", "float16"),
        ("uint8", "int8", "int16"),
        (ml_dtypes.bfloat16, "float16", "float32"),
        ("uint16", "int16", "int32"),
        ("uint64", "int64", "float64"),
        ("uint32", "bool", "uint32"),
        ("longdouble", "float32", "longdouble"),
    ],
)
def test_promotion(first, second, expected):
    with op.options(aclnn_only=False):
        assert op.minimum(np.ones(2, first), np.ones(2, second)).dtype == expected


def test_integer_scalar_counts_by_its_true_value():
    x = np.array([7, 200], np.uint8)
    for scalar in (int, np.array):
        assert op.minimum(x, scalar(100)).tolist() == [7, 100]
        assert op.minimum(x, scalar(300)).tolist() == op.minimum(scalar(2**63), x).tolist() == [7, 200]
        with pytest.raises(RuntimeError, match="-3, which uint8 cannot hold"):
            op.minimum(x, scalar(-3))
    with pytest.raises(OverflowError, match="minimum"):
        op.minimum(x, 2**64)


@pytest.mark.parametrize("scalar", [float, np.array])
def test_fill_value_that_overflows_is_refused_after_one_that_fits(scalar):
    x = np.ones(2, np.float16)
    op.masked_fill_(x, x > 1, scalar(-6e4))
    with pytest.raises(RuntimeError, match=r"masked_fill_.*overflow"):
        op.masked_fill_(x, x > 0, scalar(-7e4))
    assert x.tolist() == [1, 1]


@pytest.mark.parametrize("shift", [-40, -1, 0, 1, 40])
def test_overlapping_out_acts_as_if_inputs_were_read_first(shift):
    room, limits = np.arange(200_000, dtype=np.float32)[::-1].copy(), np.full(100_000, 1e5, np.float32)
    x, out = room[50:100_050], room[50 + shift : 100_050 + shift]
    expected = op.minimum(x, limits, out=np.empty_like(x))
    assert_array_equal(op.minimum(x, limits, out=out), expected)


def test_out_may_be_a_transpose_or_part_of_the_input():
    square = np.arange(16.0).reshape(4, 4)
    expected = np.minimum(square, square.T)
    assert_array_equal(op.minimum(square, square.T, out=square), expected)
    square = -np.arange(16.0).reshape(4, 4)
    assert op.min(square, 1, out=(square[3], np.empty(4, np.int64))).values.tolist() == [-3, -7, -11, -15]


def test_outputs_may_interleave_but_not_overlap():
    x, room = np.array([[3, 1], [0, 5]]), np.full(4, 9)
    op.min(x, 1, out=(room[::2], room[1::2]))
    assert room.tolist() == [1, 1, 0, 0]
    with pytest.raises(RuntimeError, match=r"min\(\).*overlap"):
        op.min(x * 2, 1, out=(room[::2], room[::2]))
    assert room.tolist() == [1, 1, 0, 0]


@pytest.mark.parametrize(
    ("make", "error", "cause"),
    [
        (lambda room: read_only(room[:6].reshape(2, 3)), RuntimeError, "read-only"),
        (lambda room: as_strided(room, (2, 3), (0, 4)), RuntimeError, "single memory location"),
        (lambda room: as_strided(room, (2, 3), (8, 4)), RuntimeError, "single memory location"),
        (lambda room: room[:6].reshape(3, 2), RuntimeError, "shape"),
        (lambda room: room[:6].reshape(2, 3).view(np.int32), RuntimeError, "cast"),
        (lambda room: np.ma.masked_array(room[:6].reshape(2, 3)), TypeError, "masked"),
        (lambda room: room.tolist(), TypeError, "list"),
        (lambda room: (room[:6].reshape(2, 3),), TypeError, "an array"),
    ],
)
def test_bad_out(make, error, cause):
    room = np.zeros(9, np.float32)
    op.minimum(X, X, out=np.empty_like(X))
    with pytest.raises(error, match=rf"minimum\(\).*{cause}"):
        op.minimum(X, X, out=make(room))
    assert not room.any()


@pytest.mark.parametrize("bad", [3, -1, 2**40])
def test_index_out_of_range_touches_nothing(bad):
    index, out = np.zeros(100_000, np.int64), np.zeros((2, 100_000), np.float32)
    op.index_select(X, 1, index, out=out.copy())
    index[-1] = bad
    with pytest.raises(IndexError, match=rf"index_select\(\).*{bad} is out of bounds"):
        op.index_select(X, 1, index, out=out)
    assert not out.any()


@pytest.mark.parametrize(
    ("call", "error", "cause"),
    [
        (lambda: op.minimum(np.ma.masked_less(X, 0), X), TypeError, "mask"),
        (lambda: op.minimum([np.ma.masked_less(X[1], 0)], X), TypeError, "mask"),
        (lambda: op.minimum(X.astype(object), X), TypeError, "object"),
        (lambda: op.minimum(X, np.array(["a"])), TypeError, "U1"),
        (lambda: op.minimum(X, "a"), TypeError, "U1"),
        (lambda: op.minimum(X, None), TypeError, "'other'"),
        (lambda: op.minimum(X, X.T), RuntimeError, "size of tensor"),
        (lambda: op.min(X, 2), IndexError, "Dimension out of range"),
        (lambda: op.min(X, 1.0), TypeError, "dim"),
        (lambda: op.min(X, "rows"), TypeError, "DataArray"),
        (lambda: op.min(X, 1, "yes"), TypeError, "keepdim"),
        (lambda: op.min(X[:0]), RuntimeError, "Expected reduction dim to be specified"),
        (lambda: op.index_select(X, 0), TypeError, "'index'"),
        (lambda: op.index_select(X, 0, [0.5]), RuntimeError, "int32 or int64"),
        (lambda: op.mse_loss(X, X, "avg"), ValueError, "none, mean, sum"),
        (lambda: op.masked_fill_(X.tolist(), X > 0, 1), TypeError, "list"),
        (lambda: op.masked_fill_(X[0].copy(), X > 0, 1), RuntimeError, "shape"),
    ],
)
def test_bad_input_names_the_operator_and_the_cause(call, error, cause):
    op.minimum(X, X), op.min(X, 1)
    with pytest.raises(error, match=rf"^\w+\(\): .*{cause}"):
        call()


def test_shape_warning_comes_with_every_call_and_points_at_the_caller():
    for _ in range(2):
        with pytest.warns(UserWarning, match="target size") as caught:
            op.mse_loss(X, X[0])
        assert [warning.filename for warning in caught] == [__file__]
