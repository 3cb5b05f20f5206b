"""Times one case for each contender, in turns, so that the machine's noise falls on all alike."""

import importlib
import importlib.util
import math
import time
import timeit
import warnings
from collections.abc import Callable, Iterable, Mapping
from typing import Any, NamedTuple

import numpy as np

import opplugin
from opplugin.bench.cases import Case
from opplugin.bench.inputs import OUT, Inputs, Shape

OURS = "opplugin"
_INTEGER_FOR = {"float32": "int32", "float64": "int64", "float16": "int16", "bfloat16": "int16"}
_ROUNDS, _ROUND_SECONDS = 2, 0.003
_SETTLE_SECONDS = 0.01  # torch's idle threads spin for 8 ms, holding the cores that the next one needs
_HOPELESS = 3


class Cell(NamedTuple):
    case: Case
    dtype: str
    shape: Shape
    layout: str


class Timing(NamedTuple):
    cell: Cell
    seconds: dict[str, float]
    """The best time for one call, by contender."""
    traffic: int
    """Bytes in the arguments and results."""

    def ratio(self, peer: str | None = None) -> float:
        """How many times faster than a peer, or than the fastest one; NaN if there is none."""
        peers = [time for name, time in self.seconds.items() if name != OURS and peer in (None, name)]
        return min(peers, default=math.nan) / self.seconds[OURS]


def geometric_mean(ratios: Iterable[float]) -> float:
    logs = [math.log(ratio) for ratio in ratios if not math.isnan(ratio)]
    return math.exp(sum(logs) / len(logs)) if logs else math.nan


def timer(
    function: Callable[..., Any], arguments: tuple[Any, ...], keywords: Mapping[str, Any]
) -> timeit.Timer:
    """Times the call as a user would spell it, with no wrapper or unpacking."""
    names = {f"_{position}": argument for position, argument in enumerate(arguments)}
    spelled = ", ".join([*names, *(f"{name}={name}" for name in keywords)])
    return timeit.Timer(f"_function({spelled})", globals={"_function": function, **names, **keywords})


def race(timers: Mapping[str, timeit.Timer]) -> dict[str, float]:
    """Each one's best time for a call. A peer far behind another peer is not timed again."""
    best = {name: min(each.repeat(2, 1)) for name, each in timers.items()}
    for round_number in range(_ROUNDS):
        fastest_peer = min((seconds for name, seconds in best.items() if name != OURS), default=0)
        for name, each in timers.items():
            if (
                name != OURS
                and best[name] > _HOPELESS * fastest_peer
                and (round_number or best[name] > _SETTLE_SECONDS)
            ):
                continue
            calls = math.ceil(_ROUND_SECONDS / 2 / best[name])
            settled = time.perf_counter() + _SETTLE_SECONDS
            while time.perf_counter() < settled:
                each.timeit(calls)
            best[name] = min(best[name], min(each.repeat(2, calls)) / calls)
    return best


def _as_tensors(value: Any) -> Any:
    if isinstance(value, tuple | list):
        return tuple(map(_as_tensors, value))
    if isinstance(value, np.dtype):
        return getattr(importlib.import_module("torch"), value.name)
    if isinstance(value, np.ndarray):
        return importlib.import_module("opplugin.adapters.torch").to_tensor(value)
    return value


def _torch_function(name: str) -> Callable[..., Any]:
    torch = importlib.import_module("torch")
    torch.set_num_threads(opplugin.configure().num_threads)
    functional = getattr(torch.nn.functional, name, None)
    has_faster_builtin = name in ("softmax", "log_softmax", "tanh", "sigmoid", "relu")
    if name.endswith("_"):
        return getattr(torch.Tensor, name)
    if functional and not has_faster_builtin:
        return functional
    spellings = (torch, name), (torch, f"_{name}"), (torch.ops.aten, name), (torch.ops.aten, f"_{name}")
    return next(getattr(*spelling) for spelling in spellings if hasattr(*spelling))


def _bytes_in(value: Any) -> int:
    return sum(map(_bytes_in, value)) if isinstance(value, tuple | list) else getattr(value, "nbytes", 0)


def measure(cell: Cell) -> Timing:
    case, dtype, shape, layout = cell
    arguments = case.arguments(Inputs(_INTEGER_FOR[dtype] if case.integers else dtype, shape, layout))
    ours = getattr(opplugin, case.op)
    with warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        results = ours(*arguments, **case.keywords)
        out = {"out": results} if layout == OUT else {}
        timers = {OURS: timer(ours, arguments, {**case.keywords, **out})}
        if case.numpy is not None:
            timers["numpy"] = timer(case.numpy, arguments, out if isinstance(case.numpy, np.ufunc) else {})
        if importlib.util.find_spec("torch"):
            keywords = {name: _as_tensors(value) for name, value in {**case.keywords, **out}.items()}
            timers["torch"] = timer(_torch_function(case.op), _as_tensors(arguments), keywords)
        working = {name: each for name, each in timers.items() if name == OURS or _runs(each)}
        return Timing(cell, race(working), _bytes_in((arguments, results)))


def _runs(peer: timeit.Timer) -> bool:
    """A peer may lack a dtype, or `out=`."""
    try:
        peer.timeit(1)
    except (TypeError, RuntimeError):
        return False
    return True
