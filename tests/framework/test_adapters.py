import numpy as np
import pytest
import torch
import xarray as xr

import opplugin as op

pytestmark = pytest.mark.usefixtures("tier")


@pytest.mark.parametrize("dtype", [torch.float32, torch.bfloat16, torch.int64, torch.bool])
def test_tensors_go_in_and_come_out(dtype):
    x = torch.tensor([[3, 1, 2], [0, 5, -4]]).to(dtype).t()
    torch.testing.assert_close(tuple(op.min(x, 1)), tuple(torch.min(x, 1)))
    address = x.data_ptr()
    assert op.masked_fill_(x, x == 5, 1) is x
    assert (x.data_ptr(), x[1, 1].item()) == (address, 1)


def test_a_gradient_is_never_dropped():
    x, parameter = torch.ones(3), torch.nn.Parameter(torch.zeros(3))
    op.minimum(x, x, out=x)
    for call in lambda: op.minimum(parameter, x), lambda: op.minimum(x, x, out=parameter):
        with pytest.raises(RuntimeError, match=r"minimum\(\).*requires grad"):
            call()
    assert not parameter.any()
    with torch.no_grad():
        assert op.minimum(x, x, out=parameter).all()


def test_writing_to_a_tensor_bumps_its_version():
    weight, saved = torch.ones(3, requires_grad=True), torch.ones(3)
    loss = (weight * saved).sum()
    op.masked_fill_(saved, saved > 0, 2)
    with pytest.raises(RuntimeError, match="modified by an inplace operation"):
        loss.backward()


def test_tensor_out_is_resized_but_an_in_place_input_is_not():
    x, values, indices = torch.tensor([[3.0, 1], [0, 5]]), torch.empty(0), torch.empty(0, dtype=torch.int64)
    op.min(x, 1, out=(values, indices))
    assert (values.tolist(), indices.tolist()) == ([1, 0], [1, 0])
    assert values.resize_(1000).shape == (1000,)
    with pytest.raises(RuntimeError, match="shape"):
        op.masked_fill_(x[0], x > 0, 1)


def test_lazily_conjugated_tensors():
    x = torch.tensor([1 + 2j, 3 - 4j]).conj()
    assert op.index_select(x, 0, [1]).tolist() == [3 + 4j]
    assert op.masked_fill_(x, [True, False], 5j).tolist() == [5j, 3 + 4j]
    assert op.min(x.imag).item() == 4


@pytest.mark.parametrize(
    ("tensor", "cause"),
    [(torch.ones(2, device="meta"), "runs on the CPU"), (torch.ones(2).to_sparse(), "to_dense")],
)
def test_other_tensors_are_refused(tensor, cause):
    with pytest.raises(TypeError, match=cause):
        op.min(tensor)


@pytest.fixture
def labelled():
    coords = {"time": [10, 20], "site": ["a", "b", "c"], "height": ("site", [1.0, 2, 3])}
    return xr.DataArray(np.array([[3, 1, 2], [0, 5, -4]], np.float32), coords, ("time", "site"), "rain")


def test_reduction_by_name_keeps_labels(labelled):
    values, indices = op.min(labelled, "time")
    xr.testing.assert_identical(values, labelled.min("time"))
    xr.testing.assert_identical(indices, labelled.argmin("time"))
    xr.testing.assert_identical(op.min(labelled, -1, True).values, labelled.min("site", keepdims=True))
    xr.testing.assert_identical(op.min(labelled), labelled.min())
    with pytest.raises(ValueError, match=r"min\(\).*no dimension 'place'"):
        op.min(labelled, "place")


def test_index_select_by_name_picks_labels(labelled):
    xr.testing.assert_identical(op.index_select(labelled, "site", [2, 0]), labelled.isel(site=[2, 0]))


def test_arrays_broadcast_by_name(labelled):
    by_time = labelled.isel(site=0, drop=True)
    xr.testing.assert_identical(op.minimum(by_time, labelled.T), np.minimum(by_time, labelled.T))
    xr.testing.assert_equal(op.masked_fill(labelled, by_time > 1, 7), labelled.where(by_time <= 1, 7))
    assert op.mse_loss(labelled, labelled.T + 2).item() == 4
    with pytest.raises(ValueError, match="align"):
        op.minimum(labelled, labelled.assign_coords(time=[20, 10]))


def test_labelled_out_lines_up_by_name(labelled):
    out = xr.zeros_like(labelled).T.copy()
    assert op.minimum(labelled, 1, out=out) is out
    xr.testing.assert_equal(out.T, np.minimum(labelled, 1))
    assert op.masked_fill_(labelled, (labelled > 2).T, 0).values.tolist() == [[0, 1, 2], [0, 0, -4]]
