import pytest
import torch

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
