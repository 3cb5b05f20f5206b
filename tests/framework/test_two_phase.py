import numpy as np
import pytest

import opplugin as op
from opplugin import aclnn


def arrays(seed, shape=(300, 400)):
    return np.random.default_rng(seed).standard_normal((2, *shape)).astype(np.float32)


def test_plans_once_and_runs_on_new_arrays():
    size, executor = aclnn.get_workspace_size("aclnnMseLoss", *arrays(0), "sum")
    assert size == executor.workspace_size > 0
    assert [(launch.op, launch.core) for launch in executor.launches] == [("MseLoss", "aicore")]
    assert [tensor.shape for tensor in executor.tensors] == [(), (size,)]
    assert aclnn.execute(executor) == op.mse_loss(*arrays(0), "sum")
    for seed in (1, 2):
        assert aclnn.execute(executor, *arrays(seed), "sum") == op.mse_loss(*arrays(seed), "sum")


def test_phase_one_writes_nothing_and_phase_two_writes_out():
    a, b = arrays(0, (4,))
    out = np.zeros(4, np.float32)
    _, executor = aclnn.get_workspace_size("aclnnMinimum", a, b, out=out)
    assert not out.any()
    assert aclnn.execute(executor) is out
    assert (out == np.minimum(a, b)).all()


def test_in_place_api_writes_to_its_first_argument():
    x = np.arange(3.0)
    _, executor = aclnn.get_workspace_size("aclnnInplaceMaskedFillScalar", x, x > 0, 7.0)
    assert aclnn.execute(executor, x, x < 1, 1e9) is x
    assert x.tolist() == [1e9, 1, 2]


@pytest.mark.parametrize(
    "mismatch",
    [lambda a: a[:2], lambda a: a.astype(np.float64), np.asfortranarray, lambda a: 1.0, lambda a: None],
)
def test_mismatched_array_is_refused(mismatch):
    a, b = arrays(0, (3, 4))
    out = np.zeros_like(a)
    _, executor = aclnn.get_workspace_size("aclnnMinimum", a, b, out=out)
    with pytest.raises(op.AclnnError, match="aclnnMinimum") as refusal:
        aclnn.execute(executor, a, mismatch(b), out=out)
    assert refusal.value.status == 161002
    assert not out.any()


@pytest.mark.parametrize(
    "spoil", [lambda out: out.resize(2, refcheck=False), lambda out: out.setflags(write=False)]
)
def test_array_that_went_stale_is_refused(spoil):
    out = np.zeros(64, np.float32)
    _, executor = aclnn.get_workspace_size("aclnnMinimum", *arrays(0, (64,)), out=out)
    spoil(out)
    with pytest.raises(op.AclnnError, match="aclnnMinimum"):
        aclnn.execute(executor)
    assert not out.any()


def test_other_attributes_and_overlap_are_refused():
    x = np.arange(9.0).reshape(3, 3)
    _, executor = aclnn.get_workspace_size("aclnnIndexSelect", x, 0, [2, 1, 0], out=x.copy())
    with pytest.raises(op.AclnnError, match="planned for"):
        aclnn.execute(executor, x, 1, [2, 1, 0], out=x.copy())
    with pytest.raises(op.AclnnError, match="overlaps"):
        aclnn.execute(executor, x, 0, [2, 1, 0], out=x)


@pytest.mark.parametrize(
    ("api", "arguments", "status"),
    [
        ("aclnnMinimun", (), 561003),
        ("aclnnMinimum", (np.ones(2), np.ones(3)), 161002),
        ("aclnnMinimum", (None, np.ones(3)), 161001),
        ("aclnnMinDim", (np.ones(2), 4), 161002),
        ("aclnnLogAddExp2", (np.ones(2, int), np.ones(2, int)), 161002),
    ],
)
def test_errors_carry_upstream_status(api, arguments, status):
    with pytest.raises(op.AclnnError, match=str(status)) as refusal:
        aclnn.get_workspace_size(api, *arguments)
    assert refusal.value.status == status
