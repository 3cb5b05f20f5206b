import numpy as np
import pytest
import xarray as xr

import opplugin as op
from opplugin.custom.define import forget
from opplugin.dtypes import FLOAT32, INT32
from opplugin.fusion import tracing
from opplugin.testing.calls import on_tier
from opplugin.testing.judge import listed, mapped
from tests.arrays.samples import assert_same, calls, family
from tests.opinfo import ROWS

KEEP_LABELS = {
    *("unary", "binary", "ternary", "activation", "reduction", "loss", "normalization", "scan", "ordering"),
    *("layout", "indexing"),
}
LOSE_LABELS = {
    "index",
    "index_put",
    "masked_select",
    "nonzero",
    "stack",
}  # `stack` needs a name, not a row's number


@pytest.fixture(autouse=True)
def _without_compiling():
    """Labels do not depend on the tier."""
    with on_tier("legacy"):
        yield


def with_labels(array):
    dims = [f"axis {axis}" for axis in range(array.ndim)]
    return xr.DataArray(
        array, {dim: np.arange(size) for dim, size in zip(dims, array.shape, strict=True)}, dims
    )


@pytest.mark.filterwarnings("ignore::UserWarning")
@pytest.mark.parametrize("row", ROWS, ids=str)
def test_every_operator_labels_its_results_or_refuses(row):
    function = getattr(op, row.name)
    for dtype in FLOAT32, INT32:
        for (first, *rest), kwargs, expected in calls(row, dtype, [(5, 7), (), (3, 4, 6)]):
            if not isinstance(first, np.ndarray | list | tuple):
                continue
            if row.name == "cat" and len({array.ndim for array in first}) > 1:
                continue  # PyTorch skips an empty vector; by name it is a mismatch
            labelled = mapped(with_labels, np.ndarray, first)
            if (
                family(row) not in KEEP_LABELS
                or row.name in LOSE_LABELS
                or (row.name == "where" and not rest)
            ):
                with pytest.raises(TypeError, match=r"labels would be lost|a name for the new dimension"):
                    function(labelled, *rest, **kwargs)
                continue
            try:
                results = listed(function(labelled, *rest, **kwargs))
            except ValueError as error:
                if "without labels broadcasts" not in str(error):
                    raise
                assert np.broadcast_shapes(*map(np.shape, (first, *rest, *kwargs.values()))) != first.shape
                continue
            assert all(isinstance(result, xr.DataArray) for result in results)
            assert_same(results, expected, slack=0)


@pytest.fixture
def labelled():
    coords = {"time": [10, 20], "site": ["a", "b", "c"], "height": ("site", [1.0, 2, 3])}
    return xr.DataArray(np.array([[3, 1, 2], [0, 5, -4]], np.float32), coords, ("time", "site"), "rain")


def test_reduction_by_name_keeps_labels(labelled, tier):
    values, indices = op.min(labelled, "time")
    xr.testing.assert_identical(values, labelled.min("time"))
    xr.testing.assert_identical(indices, labelled.argmin("time"))
    xr.testing.assert_identical(op.min(labelled, -1, True).values, labelled.min("site", keepdims=True))
    xr.testing.assert_identical(op.min(labelled), labelled.min())
    with pytest.raises(ValueError, match=r"min\(\).*no dimension 'place'"):
        op.min(labelled, "place")


def test_index_select_by_name_picks_labels(labelled, tier):
    xr.testing.assert_identical(op.index_select(labelled, "site", [2, 0]), labelled.isel(site=[2, 0]))


def test_arrays_broadcast_by_name(labelled, tier):
    by_time = labelled.isel(site=0, drop=True)
    xr.testing.assert_identical(op.minimum(by_time, labelled.T), np.minimum(by_time, labelled.T))
    xr.testing.assert_equal(op.masked_fill(labelled, by_time > 1, 7), labelled.where(by_time <= 1, 7))
    assert op.mse_loss(labelled, labelled.T + 2).item() == 4
    with pytest.raises(ValueError, match="size"):
        op.minimum(xr.DataArray([1, 2]), xr.DataArray([1]))
    with pytest.raises(ValueError, match="align"):
        op.minimum(labelled, labelled.assign_coords(time=[20, 10]))


def test_labelled_out_lines_up_by_name(labelled, tier):
    out = xr.zeros_like(labelled).T.copy()
    assert op.minimum(labelled, 1, out=out) is out
    xr.testing.assert_equal(out.T, np.minimum(labelled, 1))
    assert op.masked_fill_(labelled, (labelled > 2).T, 0).values.tolist() == [[0, 1, 2], [0, 0, -4]]


def test_attributes_and_multi_indexes_follow_xarray(labelled):
    labelled.attrs["units"] = "mm"
    for keep in True, False, "default":
        with xr.set_options(keep_attrs=keep):
            xr.testing.assert_identical(op.amax(labelled, "site"), labelled.max("site"))
            xr.testing.assert_identical(op.abs(labelled), np.abs(labelled))
    stacked = labelled.expand_dims(run=2).stack(cell=("time", "site"))
    xr.testing.assert_identical(op.sum(stacked, "run"), stacked.sum("run"))


def test_rows_by_name(labelled):
    xr.testing.assert_allclose(op.softmax(labelled, "time"), np.exp(labelled) / np.exp(labelled).sum("time"))
    values, indices = op.topk(labelled, 2, "site")
    assert (values.dims, list(values.coords)) == (labelled.dims, ["time"])
    assert indices.values.tolist() == [[0, 2], [1, 0]]
    weight = labelled.isel(time=0, drop=True)
    xr.testing.assert_allclose(op.rms_norm(labelled, 3, weight), op.rms_norm(labelled, 3) * weight)
    with pytest.raises(ValueError, match="dimensions"):
        op.rms_norm(labelled, 3, weight.rename(site="other"))
    with pytest.raises(ValueError, match="align"):
        op.rms_norm(labelled, 3, weight[::-1])


def test_classes_lie_along_the_dimension_that_the_target_lacks(labelled):
    target = xr.DataArray([2, 0], {"time": [10, 20]})
    expected = xr.DataArray(op.cross_entropy(labelled.values, [2, 0], reduction="none"), target.coords)
    for logits in labelled, labelled.T:
        xr.testing.assert_allclose(op.cross_entropy(logits, target, reduction="none"), expected)


def test_a_loss_broadcasts_its_weight_by_name(labelled):
    expected = (labelled**2).weighted(labelled.height).mean()
    xr.testing.assert_allclose(op.mse_loss(labelled, 0 * labelled.T, weight=labelled.height), expected)


def test_moved_elements_take_their_labels_along(labelled):
    same, later = xr.testing.assert_identical, labelled.assign_coords(time=[30, 40])
    same(op.flip(labelled, "site"), labelled.isel(site=slice(None, None, -1)))
    same(op.roll(labelled, 1, "site"), labelled.roll(site=1))
    same(op.cat([labelled, later.T], "time"), xr.concat([labelled, later], "time"))
    same(op.stack([labelled, labelled.T], "run"), xr.concat([labelled, labelled], "run"))
    same(op.stack([labelled[0], labelled[1]], "time"), labelled)
    bare = xr.DataArray(labelled.values, dims=labelled.dims)
    same(op.cat([bare, bare], "site"), xr.concat([bare, bare], "site"))
    with pytest.raises(ValueError, match="align"):
        op.cat([labelled, later], "site")


def test_indices_line_up_by_name(labelled):
    values, indices = op.sort(labelled, "site")
    xr.testing.assert_identical(op.gather(labelled, "site", indices.T), values)
    xr.testing.assert_identical(op.scatter(labelled * 0, "site", indices.T, values), labelled)
    words = xr.DataArray([1, 0, 1], {"word": ["x", "y", "z"]})
    xr.testing.assert_identical(op.embedding(words, labelled), labelled.isel(time=words).drop_vars("time"))


def test_fused_functions_go_by_name_and_stay_fused(labelled, monkeypatch):
    def anomaly(x, base):
        gap = op.abs(base - x) * 2
        return op.max(gap, "site").values, gap / op.mean(gap, "time")

    monkeypatch.setattr(tracing, "_result_counts", {})  # as in a new process
    base, fused = labelled.isel(site=0, drop=True) + 1, op.fuse(anomaly)
    with on_tier("aclnn"):
        for ours, theirs in zip(fused(labelled.T, base), anomaly(labelled.T, base), strict=True):
            xr.testing.assert_identical(ours, theirs)
        with op.profile() as profile:
            fused(labelled.T, base)
    assert [event.route.api for event in profile.events] == ["aclnnFused"] * 3


def test_users_own_reductions_go_by_name(labelled):
    @op.define_op(combine=lambda a, b: a + b)
    def inner(x, y):
        return x * y

    try:
        xr.testing.assert_equal(inner(labelled, labelled.height, "site"), xr.dot(labelled, labelled.height))
    finally:
        forget(inner)
