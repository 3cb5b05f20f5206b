"""Pretrained Hugging Face models under `opplugin.torch.use()`, against PyTorch eager.

Each task is checked against eager before it is timed.
"""

import contextlib
import copy
import functools
import os
import statistics
import time
from collections.abc import Callable, Iterator, Sequence
from typing import Any, NamedTuple

import torch
import transformers
from torch.utils._python_dispatch import TorchDispatchMode

import opplugin
from benchmarks import tables
from opplugin.torch import use

MODELS = {
    "distilgpt2": ("distilbert/distilgpt2", "AutoModelForCausalLM"),
    "MiniLM": ("sentence-transformers/all-MiniLM-L6-v2", "AutoModel"),
    "t5-small": ("google-t5/t5-small", "AutoModelForSeq2SeqLM"),
    "resnet-50": ("microsoft/resnet-50", "AutoModelForImageClassification"),
}
BATCH, TOKENS, NEW_TOKENS, STEPS = 4, 75, 20, 5
_PRODUCTS = frozenset({"mm", "addmm", "bmm", "baddbmm", "convolution", "convolution_backward"})
_SECONDS, _REST = 1.0, 0.15


class Task(NamedTuple):
    label: str
    prepare: Callable[[], Callable[[], Any]]
    """Makes a function that does the work once, and returns a tensor to compare."""
    tolerance: float = 1e-3
    """On the largest difference from eager, relative to eager's largest value if that is above 1."""
    checked_runs: int = 1


@functools.lru_cache(maxsize=1)
def _model(name: str, dtype: Any = torch.float32) -> Any:
    repository, loader = MODELS[name]
    return getattr(transformers, loader).from_pretrained(repository, dtype=dtype).eval()


def _inputs(name: str, dtype: Any = torch.float32) -> dict[str, Any]:
    generator = torch.Generator().manual_seed(0)
    if name == "resnet-50":
        return {"pixel_values": torch.randn(BATCH, 3, 224, 224, generator=generator).to(dtype)}
    ids = torch.randint(1000, 20000, (BATCH, TOKENS), generator=generator)
    mask = torch.ones_like(ids)
    mask[-1, -10:] = 0
    return {
        "input_ids": ids,
        "attention_mask": mask,
        **({"decoder_input_ids": ids} if name == "t5-small" else {}),
    }


def _forward(name: str, dtype: Any = torch.float32) -> Callable[[], Any]:
    model, inputs = _model(name, dtype), _inputs(name, dtype)
    return torch.no_grad()(lambda: model(**inputs)[0])


def _generation(name: str) -> Callable[[], Any]:
    model, prompt = _model(name, torch.float32), _inputs(name)["input_ids"][:1, :16]
    lengths = {"min_new_tokens": NEW_TOKENS, "max_new_tokens": NEW_TOKENS}
    return lambda: model.generate(prompt, attention_mask=torch.ones_like(prompt), do_sample=False, **lengths)


def _training(name: str) -> Callable[[], Any]:
    """A step gives the loss, and a sample of each gradient in units of its largest element."""
    model, inputs = copy.deepcopy(_model(name, torch.float32)).train(), _inputs(name)
    optimizer = torch.optim.AdamW(model.parameters(), lr=5e-5)

    def step() -> Any:
        optimizer.zero_grad()
        loss = model(**inputs, labels=inputs["input_ids"]).loss
        loss.backward()
        optimizer.step()
        samples = [each.grad.flatten()[:: each.numel() // 1000 + 1] for each in model.parameters()]
        return torch.cat([loss.detach()[None], *(sample / sample.abs().max() for sample in samples)])

    return step


def _tasks() -> Iterator[Task]:
    for name in MODELS:
        yield Task(f"{name} forward", functools.partial(_forward, name))
        if name in ("distilgpt2", "t5-small"):
            yield Task(f"{name} generation", functools.partial(_generation, name), tolerance=0)
        if name == "distilgpt2":
            yield Task(f"{name} training", functools.partial(_training, name), checked_runs=STEPS)
        if name in ("distilgpt2", "MiniLM"):
            yield Task(f"{name} bfloat16", functools.partial(_forward, name, torch.bfloat16), tolerance=0.1)


class _ProductClock(TorchDispatchMode):
    """Adds up the time of matrix products and convolutions, on whatever kernels lie beneath it."""

    seconds = 0.0

    def __torch_dispatch__(self, op: Any, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        started = time.perf_counter()
        results = op(*args, **(kwargs or {}))
        self.seconds += (time.perf_counter() - started) * (op.overloadpacket.__name__ in _PRODUCTS)
        return results


class _Side(NamedTuple):
    """One of the two ways to do a task."""

    work: Callable[[], Any]
    context: Callable[[], Any]

    def results(self, runs: int) -> Any:
        torch.manual_seed(0)
        with self.context():
            return torch.stack([self.work() for _ in range(runs)])

    def timings(self) -> list[float]:
        time.sleep(_REST)  # until the other side's idle threads have stopped spinning
        seconds: list[float] = []
        with self.context():
            while sum(seconds) < _SECONDS / 2:
                started = time.perf_counter()
                self.work()
                seconds.append(time.perf_counter() - started)
        return seconds

    def product_seconds(self) -> float:
        time.sleep(_REST)
        with self.context(), _ProductClock() as clock:
            self.work()
        return clock.seconds


def _row(task: Task) -> list[str]:
    sides = eager, ours = _Side(task.prepare(), contextlib.nullcontext), _Side(task.prepare(), use)
    expected, actual = (side.results(task.checked_runs).float() for side in sides)
    difference = (actual - expected).abs().max().item()
    if not difference <= task.tolerance * max(1, expected.abs().max().item()):
        raise AssertionError(f"{task.label} differs from eager by {difference}")
    with use(), opplugin.profile(0) as profile:
        ours.work()
    on_aclnn = sum(group.calls for group in profile.groups if group.route.tier == "aclnn") / profile.calls
    rounds = [[side.timings() for side in sides] for _ in range(2)]
    theirs, mine = (statistics.median([*first, *second]) for first, second in zip(*rounds, strict=True))
    their_products, my_products = eager.product_seconds(), ours.product_seconds()
    return [
        task.label,
        f"{theirs * 1e3:.0f}",
        f"{mine * 1e3:.0f}",
        tables.ratio(theirs / mine),
        f"{(their_products - my_products) * 1e3:+.0f}",
        f"{(theirs - their_products - mine + my_products) * 1e3:+.0f}",
        f"{on_aclnn:.1%}",
        f"{difference:.0e}" if difference else "0",
    ]


def report(only: Sequence[str]) -> Iterator[str]:
    """`only` has words of the tasks' labels."""
    transformers.logging.set_verbosity_error()
    transformers.logging.disable_progress_bar()
    rows = [_row(task) for task in _tasks() if not only or set(only) & {task.label, *task.label.split()}]
    header = ["Task", "Eager, ms", "use(), ms", "Ratio", "Saved in products, ms", "Saved elsewhere, ms"]
    yield tables.table([*header, "Calls on aclnn", "Largest difference"], rows)
    overrides = [name for name in ("OPENBLAS_CORETYPE", "OPENBLAS_L2_SIZE") if name in os.environ]
    if overrides:
        yield f"{' and '.join(overrides)} may hold BLAS back here; unset for these figures."
