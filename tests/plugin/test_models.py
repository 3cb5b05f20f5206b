import pytest
import torch

import opplugin
from opplugin.torch import use
from tests.plugin import tiny


@pytest.mark.parametrize("context", [torch.no_grad, torch.inference_mode])
@pytest.mark.parametrize("name", tiny.MODELS)
def test_forward_matches_eager_and_stays_on_aclnn(name, context):
    model, inputs = tiny.build(name)
    with context():
        expected = model(**inputs)[0]
        with use(), opplugin.profile() as profile:
            actual = model(**inputs)[0]
    torch.testing.assert_close(actual, expected, rtol=0, atol=1e-4, check_stride=True)
    elsewhere = [(event.op, event.route.reason) for event in profile.events if event.route.tier != "aclnn"]
    assert len(elsewhere) < 0.05 * profile.calls, elsewhere


@pytest.mark.parametrize("name", ["gpt2", "t5"])
def test_greedy_tokens_match_eager(name):
    assert use()(tiny.generate)(name) == tiny.generate(name)


def test_training_matches_eager():
    with use(), opplugin.profile() as profile:
        actual = tiny.train()
    torch.testing.assert_close(actual, tiny.train(), rtol=1e-3, atol=1e-5)
    assert {"native_layer_norm_backward", "addcdiv_"} <= {
        event.op for event in profile.events if event.route.tier == "aclnn"
    }
