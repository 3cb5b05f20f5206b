"""What `use()` promises beyond each operator's values. A bad call follows a good one with the same plan."""

import threading

import numpy as np
import pytest
import torch
from torch.testing._internal.two_tensor import TwoTensor

import opplugin as op
from opplugin.torch import use
from tests.harness import child


def tiers(profile):
    return [(event.op, event.route.tier) for event in profile.events]


def test_a_profile_has_computations_only(tier):
    x = torch.ones(2, 3)
    with use(), use(), op.profile() as profile:
        torch.empty(3)
        torch.lgamma((x + x).t().unsqueeze(0))[0, 0, 0].item()
    assert tiers(profile) == [("add", tier), ("lgamma", "torch")]
    assert {event.call_site.file for event in profile.events} == {__file__}
    assert (profile.events[1].shapes, profile.events[1].dtypes) == (((1, 3, 2),), ("float32",))


def test_it_ends_with_the_block_and_stays_in_its_thread():
    x, seen = torch.ones(3), []

    def elsewhere():
        with op.profile() as profile:
            x + x
        seen.append(profile.calls)

    with pytest.raises(KeyError), use():  # noqa: PT012
        thread = threading.Thread(target=elsewhere)
        thread.start()
        thread.join()
        raise KeyError
    elsewhere()
    assert seen == [0, 0]


SMALL = torch.tensor([0, 100, 255], dtype=torch.uint8)
RULED = {
    "scalar out of range": lambda bad: (-3 if bad else 3) < SMALL,
    "0-d operand out of range": lambda bad: torch.minimum(SMALL, torch.tensor(300 if bad else 30)),
    "half accumulation": lambda bad: torch.zeros(1, dtype=torch.bfloat16 if bad else None).index_add(
        0, torch.zeros(600, dtype=torch.int64), torch.ones(600, dtype=torch.bfloat16 if bad else None)
    ),
    "complex infinity": lambda bad: torch.tensor([torch.inf * (1j if bad else 1)]) + 1,
}


@pytest.mark.parametrize("name", RULED)
def test_our_rulings_do_not_show(name):
    for bad in False, False, True, False:
        with use(), op.profile() as profile:
            actual = RULED[name](bad)
        torch.testing.assert_close(actual, RULED[name](bad), equal_nan=True)
        assert profile.events[-1].route.tier == ("torch" if bad else "aclnn")


def test_the_default_dtype_is_followed():
    x = torch.tensor([1, 2])
    with use():
        assert [(x / 3).dtype for _ in range(2)] == [torch.float32] * 2
        torch.set_default_dtype(torch.float64)
        try:
            assert (x / 3).tolist() == [1 / 3, 2 / 3]
        finally:
            torch.set_default_dtype(torch.float32)


def test_errors_are_pytorchs():
    x = torch.arange(4.0)
    with use():
        x[1:].add_(torch.zeros(3))
        with pytest.raises(RuntimeError, match="single memory location"):
            x[1:].add_(x[:3])
        x.scatter_(0, torch.tensor([0, 0]), 0.0)
        with pytest.raises(RuntimeError, match="index 9 is out of bounds for dimension 0"):
            x.scatter_(0, torch.tensor([9, 1]), 0.0)
    assert x.tolist() == [0, 1, 2, 3]


def test_versions_count_as_in_eager():
    x = torch.ones(3)
    with use():
        x.mul_(2)
        torch.add(torch.ones(3), 1, out=x)
        with torch.inference_mode():
            x.reshape(1, 3).square_()
    assert (x._version, x.tolist()) == (3, [4, 4, 4])


def test_results_can_be_resized():
    with use():
        result = torch.ones(3) + 1
        grown = torch.add(torch.ones(5), 1, out=torch.empty(0))
    assert (result.resize_(1000)[2], grown.shape) == (2, (5,))


def test_other_kinds_of_tensor_pass_through():
    x = torch.eye(2)
    with use():
        assert (x.to("meta") + 1).is_meta
        assert (x.to_sparse() * 2).clone().to_dense().tolist() == [[2, 0], [0, 2]]
        assert (TwoTensor(x, -x) + 1).b.tolist() == [[0, 1], [1, 0]]
        assert torch.mm(torch._neg_view(x), x)[0, 0] == -1
        assert torch.vmap(torch.func.grad(lambda row: (row * row).sum()))(x).tolist() == [[2, 0], [0, 2]]
        assert torch.func.jvp(torch.mul, (x, x), (x, x))[1].tolist() == [[2, 0], [0, 2]]


def test_a_large_unaligned_table_is_not_copied_for_one_row():
    aligned = torch.arange(1 << 16, dtype=torch.float32).view(-1, 4)
    memory = bytearray(1) + aligned.numpy().tobytes()
    shifted = torch.frombuffer(memory, dtype=torch.float32, offset=1).view(-1, 4)
    with use(), op.profile() as profile:
        rows = [torch.embedding(table, torch.tensor([2])).tolist() for table in (aligned, aligned, shifted)]
        doubled = shifted + shifted
    assert rows == [[[8, 9, 10, 11]]] * 3
    assert torch.equal(doubled, aligned * 2)
    assert [tier for _, tier in tiers(profile)] == ["aclnn", "aclnn", "torch", "aclnn"]


def test_a_chip_refuses():
    x = torch.ones(3, dtype=torch.float64)
    with use(), op.options(soc="ascend910b"), pytest.raises(op.AclnnError, match="float64"):
        torch.logaddexp2(x, x)


@pytest.mark.parametrize(
    "function",
    [
        lambda library, x: library.min(x, 1).values,
        lambda library, x: library.add(x, x, alpha=3),
        lambda library, x: library.where(x > 2, x, 0.5),
        lambda library, x: library.cat([x, x * 2], dim=1),
        lambda library, x: library.sum(x, dim=(0,), keepdim=True, dtype=torch.float64),
        lambda library, x: library.relu_(x - 2),
    ],
)
def test_our_functions_are_differentiable(function):
    x = torch.tensor([[3.0, 1], [0, 5]], requires_grad=True)
    with use():
        (gradient,) = torch.autograd.grad(function(op, x).sum(), x)
    assert torch.equal(gradient, *torch.autograd.grad(function(torch, x).sum(), x))


def test_differentiable_calls_take_our_spellings():
    x = torch.tensor([3.0, 1], requires_grad=True)
    with use():
        op.mse_loss(op.minimum(x, 2), np.zeros(2, np.float32), reduction="sum").backward()
        with pytest.raises(RuntimeError, match="out= are not differentiable"):
            op.neg(x, out=torch.empty(2))
    assert x.grad.tolist() == [0, 2]


def test_the_core_does_not_import_torch():
    child.run("import opplugin.cli; op.add(np.ones(2), 1); assert 'torch' not in sys.modules")
