import gc

import pytest
import torch

from opplugin.testing.calls import TIERS, on_tier

torch.set_num_threads(1)  # its idle threads would spin on the cores that other test workers need


@pytest.fixture(params=TIERS)
def tier(request):
    """Runs a test once on each tier."""
    with on_tier(request.param):
        yield request.param


def pytest_collection_finish():
    """Compiling makes much garbage, and each full collection would walk all of torch's objects."""
    gc.freeze()
    gc.set_threshold(50_000)
