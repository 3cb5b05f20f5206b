"""PyTorch's own samples, under `use()` and without it. The table is the same on both tiers, so these
run on legacy, which compiles nothing."""

import itertools
import os
import warnings

import pytest
import torch
from torch.testing._internal.common_methods_invocations import op_db
from torch.utils._pytree import tree_leaves, tree_map_only

import opplugin
from opplugin.torch import table, use

SAMPLES = int(os.getenv("PLUGIN_SAMPLES", "5"))
DTYPES = torch.float32, torch.bfloat16, torch.int64, torch.uint8, torch.bool, torch.complex64
COMPOSITES = """
    __getitem__ __rsub__ clamp_max clamp_min clone contiguous einsum full_like new_ones ones_like repeat
    reshape to zeros_like pad conv1d conv2d conv_transpose2d batch_norm normalize dropout relu6
    cosine_similarity new_zeros new_full zero_ adaptive_avg_pool2d max_pool2d avg_pool2d
""".split()
NAMES = {*opplugin.operators(), *map(table.name_of, table.overloads()), *COMPOSITES}
INFOS = [
    info
    for info in op_db
    if info.name.rpartition(".")[2] in NAMES and "." not in info.name.removeprefix("nn.functional.")
]


@pytest.fixture(autouse=True)
def _on_legacy():
    with opplugin.options(force_legacy=True), warnings.catch_warnings():
        warnings.simplefilter("ignore")
        yield


def reversed_axes(tensor):
    axes = tuple(reversed(range(tensor.ndim)))
    return tensor.permute(axes).contiguous().permute(axes)


def channels_last(tensor):
    return tensor.movedim(1, -1).contiguous().movedim(-1, 1) if tensor.ndim > 2 else tensor


def spread(samples):
    samples = list(itertools.islice(samples, 200))
    return samples[:: len(samples) // SAMPLES + 1]


UNTOUCHED = None
"""In place of an arrangement, for inputs whose overlap is what makes them bad."""


def outcome(function, sample, arrange=lambda tensor: tensor):
    """The results and the arguments after the call, or the error."""
    first, args, kwargs = given = tree_map_only(
        torch.Tensor,
        lambda each: arrange(each.detach().clone()) if arrange else each,
        (sample.input, sample.args, sample.kwargs),
    )
    tensors = [each for each in tree_leaves(given) if torch.is_tensor(each)]
    before = [each._version for each in tensors]
    torch.manual_seed(0)
    try:
        results = [
            torch.as_tensor(each).to_dense()
            for each in tree_leaves(function(first, *args, **kwargs))
            if each is not None
        ]
    except Exception as error:
        return None, (type(error), str(error).partition("\n")[0])
    facts = {
        "strides": [
            [step for step, size in zip(each.stride(), each.shape, strict=True) if size > 1]
            for each in results
            if each.numel()
        ],
        "aliases": [[torch._C._is_alias_of(result, each) for each in tensors] for result in results],
        "writes": [each._version > version for each, version in zip(tensors, before, strict=True)],
        "resizable": [each.untyped_storage().resizable() for each in results],
    }
    return [*results, *tensors], facts


def routed(function):
    return use()(function)


def assert_same(info, function, sample, *arrange):
    expected, expected_facts = outcome(function, sample, *arrange)
    actual, facts = outcome(routed(function), sample, *arrange)
    assert facts == expected_facts, sample.summary()
    if expected is not None:
        if info.name in ("topk", "sort", "argsort") and not sample.kwargs.get("stable"):
            position = info.name != "argsort"
            del expected[position], actual[position]  # the order of equal elements is unspecified
        halved = any(each.dtype is torch.bfloat16 for each in expected)
        for ours, theirs in zip(actual, expected, strict=True):
            scale = (
                theirs.nan_to_num(0, 0, 0).abs().max().item()
                if (theirs.is_floating_point() or theirs.is_complex()) and theirs.numel()
                else 0
            )
            slack = (0.04 if halved else 2e-5) * bool(scale)
            torch.testing.assert_close(
                ours,
                theirs,
                rtol=slack,
                atol=slack * max(scale, 0.1),
                equal_nan=True,
                msg=lambda text: f"{text}\n{sample.summary()}",
            )


@pytest.mark.parametrize("info", INFOS, ids=lambda info: info.full_name)
def test_samples_match_eager(info):
    for dtype in DTYPES:
        try:
            samples = spread(info.sample_inputs("cpu", dtype))
        except Exception:
            assert not info.supports_dtype(dtype, "cpu")
            continue
        for sample in samples if dtype is torch.float32 else samples[::2]:
            for function in filter(None, (info.op, info.inplace_variant)):
                assert_same(info, function, sample)
            if dtype is torch.float32:
                assert_same(info, torch.inference_mode()(info.op), sample)
                assert_same(info, info.op, sample, reversed_axes)
                assert_same(info, info.op, sample, channels_last)
    for bad in info.error_inputs("cpu") if info.error_inputs_func else ():
        assert_same(info, info.op, bad.sample_input, UNTOUCHED)


@pytest.mark.parametrize(
    "info", [info for info in INFOS if info.supports_autograd], ids=lambda info: info.full_name
)
def test_gradients_match_eager(info):
    def gradients(first, *args, **kwargs):
        leaves = [
            each.requires_grad_()
            for each in tree_leaves((first, args))
            if torch.is_tensor(each) and each.is_floating_point()
        ]
        result = tree_leaves(info.op(first, *args, **kwargs))[0]
        return torch.autograd.grad(result, leaves, torch.rand(result.shape), allow_unused=True)

    for sample in spread(info.sample_inputs("cpu", torch.float32)):
        # Normalising a single element has the gradient 0, where PyTorch gives magnified rounding errors.
        if not (info.name.endswith("_norm") and sample.input.numel() == 1):
            assert_same(info, gradients, sample)


def test_each_operator_that_aten_has_a_kernel_for_is_in_the_table():
    reached = {table.binding_for(op).operator.schema.name for op in table.overloads()}
    for name in set(opplugin.operators()) - reached:
        packet = getattr(torch.ops.aten, name, None)
        ops = [getattr(packet, overload) for overload in packet.overloads()] if packet else []
        functional = [
            op for op in ops if torch._C._dispatch_has_kernel(op.name()) and torch.Tag.out not in op.tags
        ]
        assert all(table.decomposition_key(op) is not None for op in functional), name
