import pytest

from opplugin.custom.define import forget
from opplugin.ops.declare import PUBLIC


@pytest.fixture(autouse=True)
def _forget_what_was_defined():
    before = set(PUBLIC)
    yield
    for name in PUBLIC.keys() - before:
        forget(PUBLIC[name])
