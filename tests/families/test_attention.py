import numpy as np
import pytest

import opplugin
from tests.harness.rows import agrees, allocated_beside_result, noise

FLASH = "scaled_dot_product_flash_attention_for_cpu"


def heads(tokens, count=4):
    return (noise(2, tokens, count, 16) / 3).swapaxes(1, 2)


@pytest.mark.parametrize(("queries", "keys"), [(301, 301), (301, 100), (130, 400), (1, 301)])
def test_causal_bands(queries, keys):
    agrees(FLASH, heads(queries), heads(keys, 2), heads(keys, 2)[:, :, ::-1], is_causal=True)


def test_a_mask_follows_the_bands():
    mask = np.where(noise(2, 1, 300, 1001) < 0, -np.inf, noise(300, 1001))
    agrees(FLASH, heads(300), heads(1001), heads(1001), attn_mask=mask)


def test_key_and_value_are_grouped_apart():
    agrees("scaled_dot_product_attention", heads(9, 6), heads(20, 2), heads(20, 3), enable_gqa=True)


def test_a_query_that_sees_nothing_gives_zeros(tier):
    mask = np.ones((5, 7), bool)
    mask[2] = False
    output, logsumexp = getattr(opplugin, FLASH)(heads(5), heads(7), heads(7), attn_mask=mask)
    assert not output[:, :, 2].any()
    assert not logsumexp[:, :, 2].any()
    assert output[:, :, 3].all()


def test_nan_reaches_only_its_query(tier):
    query = heads(5)
    query[:, :, 1, 0] = np.nan
    output = opplugin.scaled_dot_product_attention(query, heads(7), heads(7))
    assert (
        np.isnan(output).all((0, 1, 3)).tolist()
        == np.isnan(output).any((0, 1, 3)).tolist()
        == [0, 1, 0, 0, 0]
    )


def test_scores_are_not_all_held_at_once():
    x = noise(1, 1, 4000, 4)
    assert allocated_beside_result(opplugin.scaled_dot_product_attention, x, x, x) < 4000 * 4000


@pytest.mark.parametrize(
    ("keywords", "error", "message"),
    [
        ({"dropout_p": 0.1}, NotImplementedError, "no random numbers"),
        ({"attn_mask": np.ones((5, 7), int)}, RuntimeError, "attn_mask must be bool"),
        ({"attn_mask": np.ones((3, 2, 4, 5, 7), bool)}, RuntimeError, "cannot be expanded"),
        ({"key": heads(7, 3), "enable_gqa": True}, RuntimeError, "must divide"),
        ({"key": heads(7, 2)}, RuntimeError, "must match"),
        ({"value": heads(8)}, RuntimeError, "as many tokens"),
    ],
)
def test_refusals(tier, keywords, error, message):
    with pytest.raises(error, match=message):
        opplugin.scaled_dot_product_attention(heads(5), **{"key": heads(7), "value": heads(7), **keywords})
