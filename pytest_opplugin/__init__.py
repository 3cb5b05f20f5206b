"""The `opplugin_strict` fixture.

pytest loads this before any conftest.py, which may set `OPPLUGIN_*` variables. So it lives outside opplugin,
and imports that only for a test that asks for the fixture.
"""

from collections.abc import Generator, Iterator

import pytest

_OFFENCES = pytest.StashKey[list[str]]()


@pytest.fixture
def opplugin_strict(request: pytest.FixtureRequest) -> Iterator[list[str]]:
    """Fail the test on a call that lands on AICPU, falls back or is refused, even if the error is caught.

    The value lists the offences so far. A test that expects one clears the list.
    """
    from opplugin.router import strict

    with strict.enforced() as offences:
        request.node.stash[_OFFENCES] = offences
        yield offences


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    yield
    if offences := item.stash.get(_OFFENCES, None):
        pytest.fail("\n".join(["The test caught these errors:", *dict.fromkeys(offences)]), pytrace=False)
