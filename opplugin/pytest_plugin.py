"""The `opplugin_strict` fixture. pytest loads this module through an entry point."""

import contextlib
from collections.abc import Generator, Iterator, Sequence
from typing import Any

import pytest

from opplugin import settings
from opplugin.errors import AclnnError, StrictError
from opplugin.router.operator import Operator
from opplugin.settings import Scope

_OFFENCES = pytest.StashKey[list[str]]()


@pytest.fixture
def opplugin_strict(request: pytest.FixtureRequest) -> Iterator[list[str]]:
    """Fail the test on a call that lands on AICPU, falls back or is refused, even if the error is caught.

    The value lists the offences so far. A test that expects one clears the list.
    """
    offences = request.node.stash[_OFFENCES] = []
    run = settings.scope().observer or Operator.run

    def observe(operator: Operator, scope: Scope, out: Any, arguments: Sequence[Any]) -> Any:
        try:
            return run(operator, scope, out, arguments)
        except (StrictError, AclnnError) as error:
            if scope.settings.strict:
                offences.append(f"{operator.schema.name}(): {error}")
            raise

    with contextlib.ExitStack() as stack:
        stack.callback(settings.configure, strict=settings.configure().strict)
        settings.configure(strict=True)  # for the test's threads too
        if not settings.current().strict:  # another fixture holds an `options` block open
            stack.enter_context(settings.options(strict=True))
        stack.enter_context(settings.observed(observe))
        yield offences


@pytest.hookimpl(wrapper=True)
def pytest_runtest_call(item: pytest.Item) -> Generator[None, None, None]:
    yield
    if offences := item.stash.get(_OFFENCES, None):
        pytest.fail("\n".join(["The test caught these errors:", *dict.fromkeys(offences)]), pytrace=False)
