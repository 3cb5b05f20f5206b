"""Runs a script on PyTorch's own kernels, and notes where a chip would run each of its calls."""

import contextlib
import functools
import os
import runpy
import site
import sys
import sysconfig
import threading
import traceback
from collections import Counter
from collections.abc import Iterator, Sequence
from types import FrameType
from typing import Any, NamedTuple

from opplugin import settings
from opplugin.errors import PACKAGE_FOLDER
from opplugin.router.call_sites import CallSite, call_site
from opplugin.router.explain import predicted_route
from opplugin.router.route import TORCH, Route
from opplugin.torch import calls, device, install, mode, table
from opplugin.torch.calls import Arguments, Keywords, Runner

_NOT_THE_USERS = (
    PACKAGE_FOLDER,
    "<",
    *(
        folder + os.sep
        for folder in (sysconfig.get_path("stdlib"), *site.getsitepackages(), site.getusersitepackages())
    ),
)


class Finding(NamedTuple):
    """Calls that are alike, from one place."""

    op: str
    dtypes: tuple[str, ...]
    route: Route
    call_site: CallSite
    """The innermost line of the user's own code."""
    library_site: CallSite | None
    """The line of an installed package that made the call on the user's behalf."""


class Result(NamedTuple):
    script: str
    soc: str
    device: str
    """Whose calls are counted: the npu's if the script used it, and otherwise the CPU's."""
    counts: Counter[Finding]
    failure: str | None
    """Why the script did not run to its end."""


def _sites(script: str) -> tuple[CallSite, CallSite | None]:
    nearest = call_site()
    frame: FrameType | None = sys._getframe()
    while frame is not None:
        file = frame.f_code.co_filename
        if file == script or not file.startswith(_NOT_THE_USERS):
            own = CallSite(file, frame.f_lineno, frame.f_code.co_name)
            return own, None if own == nearest else nearest
        frame = frame.f_back
    return nearest, None


class _Survey:
    """One device's calls."""

    def __init__(self, script: str, soc: str) -> None:
        self.counts: Counter[Finding] = Counter()
        self.interception = mode.Interception(self._runner_for)
        self._script, self._soc, self._lock = script, soc, threading.Lock()
        self._on_chip = functools.cache(lambda current: current.model_copy(update={"soc": soc}))

    def _runner_for(self, op: Any) -> Runner:
        binding = table.binding_for(op)
        return functools.partial(self._run, op, binding and calls.Translation(op, binding))

    def _route(
        self, op: Any, translation: calls.Translation | None, args: Arguments, kwargs: Keywords
    ) -> Route:
        if translation is None:
            return Route(TORCH, str(op), "opplugin has no such operator", soc=self._soc)
        try:
            described = translation.describe(args, kwargs)
        except table.Declined as declined:
            return Route(TORCH, str(op), str(declined), soc=self._soc)
        return predicted_route(translation.operator.schema, described, self._on_chip(settings.current()))

    def _run(self, op: Any, translation: calls.Translation | None, args: Arguments, kwargs: Keywords) -> Any:
        if calls.is_on_cpu(args, kwargs):
            names = tuple(dict.fromkeys(calls.dtype_names(list(calls.tensors_in(args)))))
            route = self._route(op, translation, args, kwargs)
            with self._lock:
                self.counts[Finding(table.name_of(op), names, route, *_sites(self._script))] += 1
        return op._op(*args, **kwargs)


@contextlib.contextmanager
def _as_main(script: str, arguments: Sequence[str]) -> Iterator[None]:
    """As `python script.py` would set them."""
    before = sys.argv, sys.path[:], os.getcwd()
    sys.argv = [script, *arguments]
    sys.path.insert(0, os.path.dirname(os.path.realpath(script)))
    try:
        yield
    finally:
        sys.argv, sys.path[:] = before[:2]
        os.chdir(before[2])


def _failure_of(script: str) -> str | None:
    try:
        runpy.run_path(script, run_name="__main__")
    except SystemExit as stop:
        return None if stop.code in (None, 0) else f"it exited with {stop.code!r}"
    except (Exception, KeyboardInterrupt) as error:
        frames = error.__traceback__
        while frames is not None and frames.tb_frame.f_code.co_filename != script:
            frames = frames.tb_next
        traceback.print_exception(type(error), error, frames)
        return f"it raised {traceback.format_exception_only(error)[-1].strip()}"
    return None


def run(script: str, arguments: Sequence[str], soc: str, with_npu: bool) -> Result:
    """`soc` is a canonical name. Nothing is compiled, and no call is refused."""
    path = os.path.abspath(script)
    surveys = {"npu": _Survey(path, soc), "cpu": _Survey(path, soc)}
    if with_npu:
        install.install_npu()
    with (
        _as_main(path, arguments),
        device.intercepted_by(surveys["npu"].interception),
        mode.Mode(surveys["cpu"].interception),
    ):
        failure = _failure_of(path)
    used = "npu" if surveys["npu"].counts else "cpu"
    return Result(script, soc, used, surveys[used].counts, failure)
