"""What the generic tests do not reach: layouts of results, overlap, exact bits, large arrays and errors."""

import numpy as np
import pytest
import torch

import opplugin
from opplugin.dtypes import BFLOAT16
from tests.harness.rows import agrees, noise


def test_a_copy_keeps_or_changes_the_layout(tier):
    x = noise(2, 3, 4, 5).transpose(0, 3, 1, 2)
    assert opplugin.to_copy(x, "float64").strides == x.astype(np.float64).strides
    assert opplugin.clone(x, memory_format=torch.contiguous_format).flags.c_contiguous
    assert opplugin.zeros_like(x.copy(), memory_format="channels_last").strides == x.strides


def test_a_clone_keeps_the_bits_of_nans(tier):
    bits = np.array([0x7F81, 0xFFC5, 0x8000] * 30, np.uint16)
    assert opplugin.clone(bits.view(BFLOAT16.numpy)).tobytes() == bits.tobytes()


def test_casts_truncate_and_test_for_zero(tier):
    assert opplugin.to_copy(np.array([-1.9, 2.9]), "int32").tolist() == [-1, 2]
    assert opplugin.to_copy(np.array([np.nan, -0.0, 0.25]), bool).tolist() == [True, False, True]
    assert opplugin.to_copy(np.array([2j, 0]), bool).tolist() == [True, False]
    with pytest.warns(UserWarning, match="imaginary"):
        assert opplugin.to_copy(np.array([1 + 2j]), "float32").tolist() == [1]


def test_copy_reads_an_overlapping_source_first(tier):
    x = np.arange(1000.0)
    opplugin.copy_(x[1:], x[:-1])
    assert x.tolist() == [0, *range(999)]


def test_each_call_fills_with_its_own_value(tier):
    x = np.zeros(5, np.float16)
    assert [opplugin.fill_(x, value)[4] for value in (5, 6, np.array(7.0))] == [5, 6, 7]
    with pytest.raises(RuntimeError, match="overflow"):
        opplugin.fill_(x, 1e6)
    assert x.tolist() == [7] * 5


def test_arange_is_exact_far_from_zero(tier):
    assert opplugin.arange(2**62, 2**62 + 7, 3).tolist() == [2**62, 2**62 + 3, 2**62 + 6]
    assert np.array_equal(opplugin.arange(0, 10**4, 0.1), (np.arange(10**5) * 0.1).astype(np.float32))
    assert opplugin.arange(3, out=np.empty(3, np.float64)).tolist() == [0, 1, 2]


def test_large_arrays():
    agrees("constant_pad_nd", noise(300, 701).T, (3, -2, -1, 4), 1.5)
    agrees("to_copy", noise(300, 701)[:, ::2], dtype=torch.bfloat16)
    agrees("index", noise(40, 50, 60), [np.arange(-40, 40)[:, None], None, np.arange(-3, 60)])
    agrees("index", noise(400, 300), [None, noise(300) > 0])


def test_index_takes_lists_and_tensors(tier):
    x = np.arange(6).reshape(2, 3)
    assert opplugin.index(x, ([False, True], [0, -1])).tolist() == [3, 5]
    assert opplugin.index(torch.tensor(x), (None, torch.tensor([True, False, True]))).tolist() == [
        [0, 2],
        [3, 5],
    ]


@pytest.mark.parametrize("bad", [3, -4])
def test_index_checks_before_it_writes(tier, bad):
    x, out = noise(2, 3), np.zeros(2, np.float32)
    opplugin.index(x, (np.array([0, 1]), np.array([0, -3])), out=out)
    with pytest.raises(IndexError, match=str(bad)):
        opplugin.index(x, (np.array([1, 0]), np.array([1, bad])), out=out)
    assert out.tolist() == x[:, 0].tolist()


@pytest.mark.parametrize(
    ("call", "error", "words"),
    [
        (lambda x: opplugin.copy_(x, np.ones(2)), RuntimeError, "must match"),
        (lambda x: opplugin.copy_(x, np.ones((4, 2, 3))), RuntimeError, "broadcast shape"),
        (lambda x: opplugin.fill_(x, np.ones(3)), RuntimeError, "0-dimensional"),
        (lambda x: opplugin.clone(x, memory_format="channels_last"), RuntimeError, "rank 4"),
        (lambda x: opplugin.to_copy(x, "flaot32"), TypeError, "did you mean"),
        (lambda x: opplugin.constant_pad_nd(x, (1,)), RuntimeError, "even"),
        (lambda x: opplugin.constant_pad_nd(x, (-4, 5)), RuntimeError, "cuts more"),
        (lambda x: opplugin.arange(), TypeError, "end"),
        (lambda x: opplugin.arange(0, 1e30), RuntimeError, "invalid size"),
        (lambda x: opplugin.index(x, (np.ones(3, bool),)), IndexError, "shape of the mask"),
        (lambda x: opplugin.index(x, ([0, 1], [0, 1, 2])), IndexError, "broadcast"),
        (lambda x: opplugin.index(x, ([0.5],)), IndexError, "float64"),
        (lambda x: opplugin.index(x, (None, None, [0])), IndexError, "too many"),
    ],
)
def test_errors_name_their_cause(tier, call, error, words):
    with pytest.raises(error, match=words):
        call(noise(2, 3))
