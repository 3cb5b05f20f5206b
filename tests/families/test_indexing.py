"""Gathers, scatters and compactions: reported edge cases, and shapes that reach tiling and threads."""

import ml_dtypes
import numpy as np
import pytest
import torch
from numpy import array as A
from numpy.testing import assert_allclose, assert_array_equal

import opplugin as op
from opplugin.errors import OutShapeError
from tests.harness.rows import allocated_beside_result

pytestmark = pytest.mark.usefixtures("tier")
f16, f32, bf16 = np.float16, np.float32, ml_dtypes.bfloat16

SHAPES_AND_DIMS = [
    ((100_003,), 0),
    ((300, 530), 0),
    ((300, 530), 1),
    ((30_000, 3), 0),
    ((30_000, 3), 1),
    ((3, 30_000), 0),
    ((3, 30_000), 1),
    ((20, 50, 130), 1),
]
LAYOUTS = {"C": np.ascontiguousarray, "F": np.asfortranarray, "strided": lambda x: x.repeat(2, -1)[..., ::2]}
in_each_layout = pytest.mark.parametrize("lay", LAYOUTS.values(), ids=LAYOUTS)


@pytest.fixture
def random():
    return np.random.default_rng(0)


def same(result, expected):
    assert_array_equal(result, expected, strict=True)


def test_masked_fill_edge_cases():
    same(op.masked_fill(A([1, 2], f32), A([False, True]), np.nan), A([1, np.nan], f32))
    same(op.masked_fill(np.ones((2, 17), f32), A([[True], [False]]), 0).sum(axis=1), A([0, 17], f32))
    with pytest.raises(RuntimeError, match="boolean masks"):
        op.masked_fill(A([1, 2], f32), A([1, 0], f32), 0)


def test_index_select_edge_cases():
    same(op.index_select(A([[1, 2], [3, 4]], f32), 0, A(1)), A([[3, 4]], f32))
    with pytest.raises(RuntimeError, match="should be positive"):
        op.index_select(np.zeros((0, 2), f32), 0, A([0]))
    with pytest.raises(IndexError, match="3 is out of bounds"):
        op.index_select(A([10, 20, 30], f32), 0, A([0, 3]))


@pytest.mark.parametrize(
    "fill",
    [
        lambda x, value: op.masked_fill(x, A([True, False]), value),
        lambda x, value: op.scatter(x, 0, A([0]), value),
        lambda x, value: op.scatter(x, 0, A([0]), value=value),
        lambda x, value: op.index_put(x, (A([0]),), value),
        lambda x, value: op.index_put(x, (A([True, False]),), value),
    ],
)
def test_a_number_must_fit(fill):
    same(fill(A([1, 2], f16), -100.0), A([-100, 2], f16))
    with pytest.raises(RuntimeError, match="overflow"):
        fill(A([1, 2], f16), -1e6)


UPDATES = {
    "scatter": lambda x, index: (1, np.tile(index, (2, 1)), np.ones((2, len(index)), x.dtype)),
    "scatter_add": lambda x, index: (1, np.tile(index, (2, 1)), np.ones((2, len(index)), x.dtype)),
    "index_add": lambda x, index: (1, index, np.ones((2, len(index)), x.dtype)),
    "index_put": lambda x, index: ((A([[0], [1]]), index), np.ones(len(index), x.dtype), True),
}


@pytest.mark.parametrize("dtype", [f32, bf16])
@pytest.mark.parametrize("bad", [3, -4, 2**32, -(2**63)])
@pytest.mark.parametrize("name", UPDATES)
def test_a_bad_index_leaves_everything_as_it_was(name, bad, dtype):
    x, out, index = np.zeros((2, 3), dtype), np.empty((2, 3), dtype), np.zeros(40_000, np.int64)
    getattr(op, name)(x, *UPDATES[name](x, index), out=out)
    out[...], index[-1] = 7, bad
    with pytest.raises(IndexError, match=f"{bad} is out of bounds"):
        getattr(op, name)(x, *UPDATES[name](x, index), out=out)
    with pytest.raises(IndexError, match=f"{bad} is out of bounds"):
        getattr(op, f"{name}_")(x, *UPDATES[name](x, index))
    assert (out == 7).all()
    assert not x.any()


@pytest.mark.parametrize("bad", [3, -1, 2**32])
@pytest.mark.parametrize(
    "pick",
    [
        lambda x, index, out: op.index_select(x, 1, index, out=out),
        lambda x, index, out: op.gather(x, 0, np.tile(index, (3, 1)), out=out),
        lambda x, index, out: op.embedding(index, x, out=out),
        lambda x, index, out: op.embedding(index, x, max_norm=1.0, out=out),
    ],
)
def test_a_bad_index_stops_a_gather(pick, bad):
    x, out = np.ones((3, 3), f32), np.empty((3, 3), f32)
    pick(x, A([0, 1, 2]), out)
    out[...] = 7
    with pytest.raises(IndexError, match=f"{bad} is out of bounds"):
        pick(x, A([0, 1, bad]), out)
    assert (out == 7).all()


def test_an_array_that_overlaps_itself_is_not_written():
    x = np.lib.stride_tricks.as_strided(A([1, 2, 3], f32), (2, 3), (0, 4))
    with pytest.raises(RuntimeError, match="single memory location"):
        op.masked_fill_(x, np.eye(2, 3, dtype=bool), 9)
    for name, arguments in UPDATES.items():
        with pytest.raises(RuntimeError, match="single memory location"):
            getattr(op, f"{name}_")(x, *arguments(x, A([0])))


@pytest.mark.parametrize(
    ("call", "expected"),
    [
        (lambda x: op.index_select(x, 0, A([2, 1, 0]), out=x), [1, 0, 2]),
        (lambda x: op.gather(x, 0, x, out=x), [1, 2, 0]),
        (lambda x: op.scatter_(x, 0, x, x), [0, 1, 2]),
        (lambda x: op.scatter_add_(x, 0, A([1, 2, 0]), x), [3, 2, 1]),
        (lambda x: op.index_add_(x, 0, x, x, alpha=2), [2, 2, 5]),
        (lambda x: op.index_put_(x, (A([1, 2]),), x[:2]), [2, 2, 0]),
        (lambda x: op.scatter(x[:2], 0, A([0]), 9, out=x[1:]), [2, 9, 0]),
        (lambda x: op.masked_select(x, A([True, True, False]), out=x[1:]), [2, 2, 0]),
        (lambda x: op.nonzero(x, out=x[1:, None]), [2, 0, 2]),
    ],
)
def test_inputs_are_read_before_out_is_written(call, expected):
    x = A([2, 0, 1])
    call(x)
    same(x, A(expected))


def test_one_plan_serves_an_out_that_is_the_input_and_one_that_is_not():
    x, other = A([1, 2, 3], f32), np.zeros(3, f32)
    same(op.scatter(x, 0, A([0]), 9.0, out=x), A([9, 2, 3], f32))
    same(op.scatter(x, 0, A([1]), 9.0, out=other), A([9, 9, 3], f32))


@in_each_layout
@pytest.mark.parametrize(("shape", "dim"), SHAPES_AND_DIMS, ids=str)
def test_large_gathers(shape, dim, lay, random):
    x, index = lay(random.random(shape, f32)), random.integers(0, shape[dim], shape)
    vector = random.integers(0, shape[dim], shape[dim])
    same(op.gather(x, dim, index), np.take_along_axis(x, index, dim))
    same(op.index_select(x, dim, vector), x.take(vector, dim))


@in_each_layout
@pytest.mark.parametrize(("shape", "dim"), SHAPES_AND_DIMS, ids=str)
def test_repeated_indices_apply_in_order_on_any_number_of_threads(shape, dim, lay, random):
    x, src = random.random(shape, f32), random.random(shape, f32)
    index, vector = (random.integers(0, min(shape[dim], 40), size) for size in (shape, shape[dim]))
    places = list(np.indices(shape, sparse=True))
    places[dim] = index
    put, added, slices_added = x.copy(), x.copy(), x.copy()
    put[tuple(places)] = src
    np.add.at(added, tuple(places), src)
    np.add.at(slices_added, (*(slice(None),) * dim, vector), src)
    for threads in (1, 3):
        with op.options(num_threads=threads):
            same(op.scatter(lay(x), dim, index, src), put)
            same(op.scatter_add(x, dim, lay(index), lay(src)), added)
            same(op.index_add(lay(x), dim, vector, src), slices_added)


@in_each_layout
@pytest.mark.parametrize("trailing", [(), (2,), (40,)], ids=str)
def test_index_put_goes_through_indices_in_c_order(trailing, lay, random):
    x, values = np.zeros((5, 6, *trailing), f32), random.random((7, 50, 90, *trailing), f32)
    rows, columns = random.integers(-5, 5, (7, 50, 90)), random.integers(-6, 6, (50, 1))
    flat = rows.ravel(), np.broadcast_to(columns, rows.shape).ravel()
    put, added = x.copy(), x.copy()
    put[flat] = values.reshape(-1, *trailing)
    np.add.at(added, flat, values.reshape(-1, *trailing))
    same(op.index_put(x, (lay(rows), columns), lay(values)), put)
    same(op.index_put(x, (lay(rows), columns), lay(values), accumulate=True), added)


@pytest.mark.parametrize("size", [3, 100_000], ids=["dense", "sparse"])
@pytest.mark.parametrize("dtype", [f16, bf16])
@pytest.mark.parametrize("name", ["scatter_add", "index_add", "index_put"])
def test_half_totals_keep_growing(name, dtype, size):
    x = np.full((2, size), 64, dtype)
    expected = x.copy()
    expected[:, 1] = 4160
    same(getattr(op, f"{name}_")(x, *UPDATES[name](x, np.ones(4096, np.int64))), expected)


def test_index_put_by_mask():
    x, mask = np.zeros((3, 2), f32), A([True, False, True])
    same(op.index_put(x, (mask,), A([[1], [2]], f32)), A([[1, 1], [0, 0], [2, 2]], f32))
    with pytest.raises(RuntimeError, match=r"shape \[2, 1\] cannot be broadcast .* \[3, 2\]"):
        op.index_put_(x, (np.ones(3, bool),), A([[1], [2]], f32))
    with pytest.raises(IndexError, match="shape of the mask"):
        op.index_put_(x, (mask[:2],), 1)
    assert not x.any()
    with op.options(aclnn_only=False):
        same(op.index_put(x, (mask, A([1, 0])), A([1, 2], f32)), A([[0, 1], [0, 0], [2, 0]], f32))


def test_embedding_renormalises_its_result_and_not_the_weight():
    weight = A([[3, 4], [0.3, 0.4]], f32)
    assert_allclose(
        op.embedding(A([0, 1, 0]), weight, max_norm=1), [[0.6, 0.8], [0.3, 0.4], [0.6, 0.8]], 1e-6
    )
    same(weight, A([[3, 4], [0.3, 0.4]], f32))


@in_each_layout
@pytest.mark.parametrize("shape", [(100_003,), (300, 530), (30_000, 3), (3, 30_000), (20, 49, 130)], ids=str)
def test_large_compactions(shape, lay, random):
    x = random.random(shape, f32)
    for share in (0, 0.0005, 0.5, 1):
        mask = random.random(shape) < share
        with op.options(num_threads=3):
            same(op.masked_select(lay(x), mask), x[mask])
            same(op.nonzero(lay(mask)), np.argwhere(mask))


def test_what_counts_as_nonzero():
    same(op.nonzero(A([0, -0.0, np.nan, 1e-45], f32)), A([[2], [3]]))
    same(op.nonzero(A([0, 1j], np.complex64)), A([[1]]))
    mask = A([2, 0, 128, 255] * 5, np.uint8).view(bool)
    same(op.masked_select(np.arange(20), mask), np.arange(20)[np.arange(20) % 4 != 1])


def test_nonzero_as_tuple():
    same(op.nonzero(np.eye(2)[::-1], as_tuple=True), A([[0, 1], [1, 0]]))
    same(op.nonzero(A(5), as_tuple=True), A([[0]]))
    with pytest.raises(RuntimeError, match="as_tuple"):
        op.nonzero(A([1]), as_tuple=True, out=np.empty((1, 1), np.int64))


def test_out_must_have_the_counted_length():
    x, out = A([1, 2, 3], f32), np.empty(2, f32)
    same(op.masked_select(x, A([True, False, True]), out=out), A([1, 3], f32))
    for mask in ([True, True, True], [False, True, False]):
        with pytest.raises(OutShapeError, match=rf"shape \[{sum(mask)}\]"):
            op.masked_select(x, A(mask), out=out)
        with pytest.raises(OutShapeError):
            op.masked_select(x, A(mask), out=x[:2])
    same(out, A([1, 3], f32))
    same(x, A([1, 2, 3], f32))


@pytest.mark.parametrize("shape", [(0,), (), (5, 2)], ids=str)
def test_a_tensor_is_resized_to_the_count(shape):
    out = torch.empty(shape, dtype=torch.int64)
    assert op.nonzero(torch.eye(2), out=out) is out
    assert out.tolist() == [[0, 0], [1, 1]]


def test_compaction_and_updates_in_place_allocate_little():
    x, mask = np.ones((1000, 1000), f32), np.eye(1000, dtype=bool)
    assert allocated_beside_result(op.masked_select, x, mask) < 2000
    assert allocated_beside_result(op.nonzero, x) < 2000
    assert allocated_beside_result(op.index_add_, x, 0, A([1]), np.ones((1, 1000), f32)) + x.nbytes < 2000
