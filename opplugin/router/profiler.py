"""Records calls as they pass the router."""

import collections
import contextlib
import dataclasses
import os
import threading
import time
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np

from opplugin import dtypes, loading, settings
from opplugin.meta import graph
from opplugin.router.call_sites import CallSite, call_site
from opplugin.router.explain import route_of
from opplugin.router.operator import Operator
from opplugin.router.route import LEGACY, Route
from opplugin.settings import Observer, Scope

MAX_GROUPS = 10_000
ELSEWHERE = CallSite("(other call sites)", 0, "")

Destination = str | os.PathLike[str]


class Event(NamedTuple):
    """One call. It holds none of the call's arrays."""

    op: str
    route: Route
    seconds: float
    """The time to run it. Planning and compiling come before the clock starts."""
    shapes: tuple[tuple[int, ...], ...]
    dtypes: tuple[str, ...]
    """Like `shapes`, one for each array among the arguments, without `out`."""
    call_site: CallSite
    start: float
    """By `time.perf_counter`."""
    thread: int
    error: str | None = None
    """The name of the exception that the call raised."""


@dataclasses.dataclass
class Group:
    """The calls of one operator from one line, with the same dtypes and outcome."""

    op: str
    route: Route
    dtypes: tuple[str, ...]
    call_site: CallSite
    calls: int = 0
    seconds: float = 0.0


class Profile:
    """The latest `max_events` calls in full, and totals over every call."""

    def __init__(self, max_events: int) -> None:
        if isinstance(max_events, bool) or not isinstance(max_events, int) or max_events < 0:
            raise ValueError(f"profile(): max_events must be a whole number, 0 or more, not {max_events!r}")
        self.started = time.perf_counter()
        self.calls = 0
        self.is_open = True
        self._events: collections.deque[Event] = collections.deque(maxlen=max_events)
        self._groups: dict[tuple[Any, ...], Group] = {}
        self._lock = threading.RLock()

    def record(self, event: Event) -> None:
        route, site = event.route, event.call_site
        kind = event.op, route.api, route.soc, route.outcome, event.dtypes
        with self._lock:
            self.calls += 1
            self._events.append(event)
            if (kind, site) not in self._groups:
                site = site if len(self._groups) < MAX_GROUPS else ELSEWHERE
                self._groups.setdefault((kind, site), Group(event.op, route, event.dtypes, site))
            group = self._groups[kind, site]
            group.calls += 1
            group.seconds += event.seconds

    @property
    def events(self) -> list[Event]:
        """Oldest first."""
        with self._lock:
            return list(self._events)

    @property
    def dropped(self) -> int:
        """How many early calls are no longer among the events. The groups still count them."""
        return self.calls - len(self._events)

    @property
    def groups(self) -> list[Group]:
        """Totals by operator, outcome, dtypes and call site, the most time first."""
        with self._lock:
            return sorted(map(dataclasses.replace, self._groups.values()), key=lambda group: -group.seconds)

    def summary(self, by_call_site: bool = False) -> str:
        """A table of calls and time by operator and route, the most time first."""
        return _reports().summary(self, by_call_site)

    def export_chrome_trace(self, path: Destination) -> None:
        """Write the events as JSON that Perfetto and chrome://tracing open."""
        _reports().write_chrome_trace(self, path)

    def export_csv(self, path: Destination) -> None:
        """Write the events, one on each row."""
        _reports().write_csv(self, path)

    def __str__(self) -> str:
        return self.summary()


def _reports() -> Any:
    return loading.module("opplugin.router.reports")


class Recorder:
    """The observer for all the profiles that are open, so that none of them times another's work."""

    def __init__(self, profile: Profile, outer: Observer | None) -> None:
        self.profiles: tuple[Profile, ...] = (profile,)
        self.run: Observer = outer or Operator.run
        if isinstance(outer, Recorder):
            self.profiles, self.run = (*outer.profiles, profile), outer.run

    def record(self, event: Event) -> None:
        for profile in self.profiles:
            if profile.is_open:  # a task that began in the block may outlive it
                profile.record(event)

    def __call__(self, operator: Operator, scope: Scope, out: Any, arguments: Sequence[Any]) -> Any:
        route = route_of(operator, scope, out, arguments)
        if route.tier == LEGACY and route.api == graph.API:  # its operators record themselves
            return self.run(operator, scope, out, arguments)
        arrays = list(_arrays(arguments))
        shapes = tuple([array.shape for array in arrays])
        names = tuple([dtypes.from_numpy(array.dtype).name for array in arrays])
        site, thread, failure, start = call_site(), threading.get_native_id(), None, time.perf_counter()
        try:
            return self.run(operator, scope, out, arguments)
        except BaseException as error:
            failure = type(error).__name__
            raise
        finally:
            seconds = time.perf_counter() - start
            self.record(
                Event(operator.schema.name, route, seconds, shapes, names, site, start, thread, failure)
            )


def _arrays(arguments: Sequence[Any]) -> Iterator[Any]:
    for argument in arguments:
        if type(argument) is np.ndarray:
            yield argument
        elif type(argument) is list:
            yield from _arrays(argument)


@contextlib.contextmanager
def recording(max_events: int) -> Iterator[Profile]:
    profile = Profile(max_events)
    try:
        with settings.observed(Recorder(profile, settings.scope().observer)):
            yield profile
    finally:
        profile.is_open = False
