"""What the generic tests do not reach: large and numerous arrays, exact bits, and errors."""

import numpy as np
import pytest

import opplugin
from opplugin import settings
from opplugin.dtypes import BFLOAT16
from opplugin.testing.calls import TIERS, on_tier


@pytest.fixture(params=TIERS, autouse=True)
def _tier(request):
    with on_tier(request.param), opplugin.options(num_threads=3):
        yield


def noise(shape, dtype=np.uint32):
    return np.random.default_rng(0).integers(0, np.iinfo(dtype).max, shape, dtype)


def assert_same(ours, expected):
    assert (ours.dtype, ours.shape) == (expected.dtype, expected.shape)
    assert ours.tobytes() == expected.tobytes()


def each_operator(x):
    """Our result and NumPy's for a matrix."""
    yield opplugin.cat([x, x[::-1]], 1), np.concatenate([x, x[::-1]], 1)
    yield opplugin.stack([x, x[:, ::-1]], 2), np.stack([x, x[:, ::-1]], 2)
    yield opplugin.flip(x, (0, 1)), x[::-1, ::-1]
    yield opplugin.flip(x, 0), x[::-1]
    yield opplugin.flip(x, 1), x[:, ::-1]
    yield opplugin.roll(x, 7), np.roll(x, 7)
    yield opplugin.roll(x, (-5, 2), (0, 1)), np.roll(x, (-5, 2), (0, 1))
    yield opplugin.tril(x, 1), np.tril(x, 1)
    yield opplugin.triu(x, -2), np.triu(x, -2)


@pytest.mark.parametrize("dtype", [np.float16, BFLOAT16.numpy], ids=["float16", "bfloat16"])
@pytest.mark.parametrize("shape", [(256, 256), (16384, 4)])
def test_every_half_value_keeps_its_bits(dtype, shape):
    bits = np.arange(1 << 16, dtype=np.uint16).reshape(shape)
    for (ours, _), (_, expected) in zip(each_operator(bits.view(dtype)), each_operator(bits), strict=True):
        assert_same(ours.view(np.uint16), expected)


@pytest.mark.parametrize("shape", [(700, 530), (90001, 3), (3, 90001)])
def test_large_arrays(shape):
    x = noise(shape)
    for view in x, x.T, x[::2, ::-1]:
        for ours, expected in each_operator(view):
            assert_same(ours, expected)


def test_cat_of_every_width():
    parts = [noise((300, width), np.uint8) for width in range(140)]
    assert_same(opplugin.cat(parts, 1), np.concatenate(parts, 1))


@pytest.mark.parametrize("count", [2, 3, 4, 5])
@pytest.mark.parametrize("dtype", [np.uint8, np.uint64])
def test_stack_along_the_last_axis(count, dtype):
    parts = list(noise((count, 20011), dtype))
    assert_same(opplugin.stack(parts, -1), np.stack(parts, -1))


@pytest.mark.parametrize("count", [381, 382, 383, 511, 512, 3000])
def test_many_arrays(count):
    parts = list(noise((count, 2, 6)))
    parts[1::7] = [np.asfortranarray(part) for part in parts[1::7]]
    for dim in 0, 1, 1:  # the last call finds its plan
        assert_same(opplugin.cat(parts, dim), np.concatenate(parts, dim))
        assert_same(opplugin.stack(parts, dim), np.stack(parts, dim))


def test_many_arrays_that_out_overlaps():
    whole = noise((1000, 3))
    expected = whole[::-1].copy()
    assert opplugin.stack(list(whole[::-1]), out=whole) is whole
    assert_same(whole, expected)


def test_plans_for_many_arrays_are_bounded_by_their_size(monkeypatch):
    monkeypatch.setattr(settings, "MAX_KEY_BYTES", 100_000)
    for count in range(1000, 1010):
        opplugin.cat([np.ones(1)] * count)
    assert sum(map(len, settings.scope())) < 150_000


def test_cat_rounds_to_the_promoted_dtype_before_out():
    out = np.zeros(2)
    opplugin.cat([np.array([2049]), np.array([0.5], np.float16)], out=out)
    assert out.tolist() == [2048, 0.5]


def test_result_follows_the_parts_layout_if_they_agree():
    fortran = np.ones((4, 5), order="F")
    assert opplugin.cat([fortran, fortran], 0).flags.f_contiguous
    assert opplugin.cat([fortran, np.ones((4, 5))], 0).flags.c_contiguous
    assert opplugin.stack([np.ones((4, 1, 5))] * 2, 2).flags.c_contiguous


def test_roll_along_many_dims():
    x, dims = noise((2,) * 13 + (3,)), tuple(range(14))
    assert_same(opplugin.roll(x, (1,) * 14, dims), x[(slice(None, None, -1),) * 13][..., [2, 0, 1]])


@pytest.mark.parametrize("shape", [(500, 3, 4), (2, 3, 70, 90), (5, 11, 12), (40, 1), (1, 40)])
@pytest.mark.parametrize("diagonal", [-(2**62), -3, 0, 2, 2**62])
def test_triangles_in_place(shape, diagonal):
    x = noise(shape)
    above = np.arange(shape[-1]) - np.arange(shape[-2])[:, None]
    assert_same(opplugin.tril_(x.copy(), diagonal), x * (above <= diagonal))
    assert_same(opplugin.triu_(x.copy("F"), diagonal), x * (above >= diagonal))


def test_triangle_replaces_nan_with_zero():
    assert opplugin.triu(np.full((2, 2), np.nan))[1, 0] == 0


@pytest.mark.parametrize(
    ("call", "error", "message"),
    [
        (lambda x: opplugin.stack([]), RuntimeError, "non-empty"),
        (lambda x: opplugin.stack([x, x[1:]]), RuntimeError, "at entry 1"),
        (lambda x: opplugin.stack([x], 3), IndexError, "out of range"),
        (lambda x: opplugin.cat([x, x, x[1:]], 1), RuntimeError, "tensor number 2"),
        (lambda x: opplugin.flip(x, (0, -2)), RuntimeError, "multiple times"),
        (lambda x: opplugin.roll(x, 1.5), TypeError, "shifts"),
        (lambda x: opplugin.tril_(np.broadcast_to(x, (2, 3, 3))), RuntimeError, "read-only"),
    ],
)
def test_errors_name_their_cause(call, error, message):
    with pytest.raises(error, match=message):
        call(np.ones((3, 3)))


def test_each_is_one_launch():
    x = np.ones((4, 6), np.float16)
    with on_tier("aclnn"):
        routes = [
            opplugin.explain("cat", [x, x.T.copy().T] * 400, 1),
            opplugin.explain("stack", [x, x]),
            opplugin.explain("flip", x, [0]),
            opplugin.explain("roll", x, (1, 2), (0, 1)),
            opplugin.explain("tril", x),
            opplugin.explain("triu_", x),
        ]
    names = [launch.op for route in routes for launch in route.launches]
    assert names == ["ConcatD", "Pack", "ReverseV2", "Roll", "Tril", "Triu"]
