"""The tests of the npu device. It cannot be removed, so `test_npu.py` runs them in a child process."""

import copy
import io
import threading

import pytest
import torch

import opplugin
from opplugin.torch import Format, get_npu_format, install_npu, npu_format_cast, use

install_npu()

from tests.plugin import tiny  # noqa: E402  (transformers must find the device when it is imported)


def tiers(profile):
    return [(event.op, event.route.tier) for event in profile.events]


def test_code_for_torch_npu_runs():
    import torch_npu

    install_npu()
    assert torch.npu.is_available()
    assert torch_npu.npu.device_count() == 1
    torch.npu.set_device("npu:0")
    with opplugin.profile() as profile:
        x = torch.tensor([3.0, 1, 2]).npu()
        result = torch.lgamma(x.view(1, 3) + 1)
        assert result.device == torch.device("npu:0")
        assert result[0, 1].item() == 0
    assert tiers(profile) == [("add", "aclnn"), ("lgamma", "torch")]
    assert "npu:0" in repr(x)


def test_use_does_not_count_the_devices_calls_twice():
    x = torch.ones(3).npu()
    with use(), opplugin.profile() as profile:
        torch.lgamma(x + 1)
    assert tiers(profile) == [("add", "aclnn"), ("lgamma", "torch")]


def test_what_is_missing_says_so():
    from torch_npu import npu_fusion_attention

    with pytest.raises(NotImplementedError, match="npu_fusion_attention"):
        npu_fusion_attention()
    with pytest.raises(AttributeError, match=r"torch\.npu\.Stream"):
        torch.npu.Stream()
    with pytest.raises(RuntimeError, match="no npu:1"):
        torch.npu.set_device(1)
    with pytest.raises(RuntimeError, match="no npu:1"):
        torch.ones(1).to("npu:1")


def test_devices_do_not_mix_except_as_on_hardware():
    x = torch.arange(3.0, device="npu")
    with pytest.raises(RuntimeError, match="same device"):
        x + torch.ones(3)
    assert (x * torch.tensor(2.0))[torch.tensor([2])].tolist() == [4]


def test_views_and_resizing_share_memory():
    x = torch.zeros(2, 2, device="npu")
    row = x[0]
    x.resize_(500, 2).fill_(1)
    row.mul_(5)
    assert x[:2].tolist() == [[5, 5], [1, 1]]
    assert torch.add(x, x, out=torch.empty(0, device="npu")).shape == (500, 2)
    assert torch.tensor([1j]).npu().conj().cpu().item() == -1j


def test_copies_and_files():
    layer = torch.nn.Linear(2, 2).npu()
    file = io.BytesIO()
    torch.save(layer.state_dict(), file)
    file.seek(0)
    for weight in copy.deepcopy(layer).weight, torch.load(file)["weight"]:
        assert weight.is_npu
        assert weight.data_ptr() != layer.weight.data_ptr()
        assert torch.equal(weight, layer.weight)


def test_pinned_and_non_blocking_transfers():
    (batch,) = torch.utils.data.DataLoader(torch.arange(4.0), batch_size=4, pin_memory=True)
    assert batch.pin_memory().to("npu", non_blocking=True).to("cpu", non_blocking=True).tolist() == [
        0,
        1,
        2,
        3,
    ]


def test_seeds_give_the_cpus_numbers():
    drawn = []
    for device in "cpu", "npu":
        torch.manual_seed(3)
        generator = torch.Generator(device).manual_seed(4)
        assert isinstance(generator, torch.Generator)
        drawn.append([torch.randn(3, device=device, generator=each).tolist() for each in (None, generator)])
    assert drawn[0] == drawn[1]


def test_autocast():
    layer, scaler = torch.nn.Linear(4, 4).npu(), torch.npu.amp.GradScaler(init_scale=4)
    optimizer, before = torch.optim.SGD(layer.parameters(), 1), layer.bias.detach().cpu()
    with torch.autocast("npu", torch.float16):
        hidden = layer(torch.ones(2, 4, device="npu"))
        loss = hidden.sum()
    scaler.scale(loss).backward()
    scaler.step(optimizer)
    scaler.update()
    assert (hidden.dtype, loss.dtype) == (torch.float16, torch.float32)
    torch.testing.assert_close(layer.bias.cpu(), before - 2)


def test_an_error_in_a_backward_hook_is_raised():
    x = torch.ones(2, device="npu", requires_grad=True)
    y = x * 2
    y.register_hook(lambda gradient: {}["from the hook"])
    with pytest.raises(KeyError, match="from the hook"):
        y.sum().backward()
    thread = threading.Thread(target=(x * 3).sum().backward)
    thread.start()
    thread.join()
    assert x.grad.tolist() == [3, 3]


def test_formats():
    x = torch.ones(2, 3).npu()
    assert (get_npu_format(x), get_npu_format(x.view(1, 1, 2, 3) + 1)) == (2, 0)
    assert npu_format_cast(x, 2) is x
    packed = npu_format_cast(x, 29)
    with opplugin.profile() as profile:
        results = x + packed, packed.sum(), x + x
    assert [get_npu_format(each) for each in results] == [Format.FRACTAL_NZ, Format.ND, Format.ND]
    assert [tier for _, tier in tiers(profile)] == ["legacy", "legacy", "aclnn"]
    assert "FRACTAL_NZ" in profile.events[0].route.reason
    assert {get_npu_format(each) for each in (packed[0], packed.clone(), packed.lgamma())} == {29}
    assert get_npu_format(npu_format_cast(packed, "nd")) == 2
    with opplugin.options(soc="ascend950"), pytest.raises(opplugin.AclnnError, match="no legacy path"):
        packed + 1
    with pytest.raises(ValueError, match=r"FRACTAL_NZ \(29\)"):
        npu_format_cast(x, 77)
    with pytest.raises(RuntimeError, match="got cpu"):
        get_npu_format(x.cpu())


@pytest.mark.parametrize("name", tiny.MODELS)
def test_forward_matches_eager(name):
    torch.testing.assert_close(tiny.forward(name, "npu").cpu(), tiny.forward(name), rtol=0, atol=1e-4)


def test_generation_matches_eager():
    assert tiny.generate("gpt2", "npu") == tiny.generate("gpt2")


def test_training_matches_eager_and_keeps_weights_tied():
    model, _ = tiny.build("gpt2", "npu")
    assert model.lm_head.weight is model.transformer.wte.weight
    torch.testing.assert_close(tiny.train("npu"), tiny.train(), rtol=1e-3, atol=1e-5, check_device=False)
