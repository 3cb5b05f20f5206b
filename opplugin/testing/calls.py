"""Runs drawn calls in each form that an operator has: on each tier, plain, with `out=`, and in place."""

import functools
import inspect
import itertools
import random
from collections.abc import Callable, Iterable, Iterator
from contextlib import AbstractContextManager
from typing import Any, Protocol

import numpy as np

from opplugin import settings
from opplugin.dtypes import DType
from opplugin.meta.tensor import Shape
from opplugin.ops.declare import PUBLIC
from opplugin.testing.draw import LAYOUTS, SHAPES, Draw, laid_out
from opplugin.testing.judge import Judge, listed, mapped, require

TIERS = {"aclnn": {"aclnn_only": True}, "legacy": {"force_legacy": True}}

Checked = tuple[tuple[Any, ...], dict[str, Any], Judge]
"""A call's arguments and keywords, and what was expected of it."""


class Subject(Protocol):
    """An operator under test."""

    @property
    def function(self) -> Callable[..., Any]: ...

    def sample(self, draw: Draw, /) -> tuple[Any, ...]:
        """A call's arguments; a dict at the end holds its keywords."""

    def expect(self, args: tuple[Any, ...], kwargs: dict[str, Any]) -> Judge: ...


def on_tier(tier: str) -> AbstractContextManager[None]:
    chosen = TIERS[tier]
    return settings.options(aclnn_only="aclnn_only" in chosen, force_legacy="force_legacy" in chosen)


def takes_out(function: Callable[..., Any]) -> bool:
    return "out" in inspect.signature(function).parameters


def _bytes_of(arguments: Any) -> Any:
    return mapped(np.ndarray.tobytes, np.ndarray, arguments)


def check_forms(subject: Subject, draw: Draw, tiers: Iterable[str] = TIERS) -> Checked:
    """Draw one call, and check it on each tier."""
    call = subject.sample(draw)
    args, kwargs = (call[:-1], call[-1]) if isinstance(call[-1], dict) else (call, {})
    expectation, before = subject.expect(args, kwargs), _bytes_of(call)
    for tier in tiers:
        with on_tier(tier):
            try:
                results = expectation.check(lambda: subject.function(*args, **kwargs))
                require(_bytes_of(call) == before, "an argument was changed")
                if results is not None:
                    _check_writing(subject.function, draw, (args, kwargs, expectation), listed(results))
            except Exception as error:
                error.add_note(f"on the {tier} tier, with {draw.dtype} in the {draw.layout} layout")
                raise
    return args, kwargs, expectation


def _check_writing(function: Callable[..., Any], draw: Draw, checked: Checked, results: list[Any]) -> None:
    (first, *rest), kwargs, expectation = checked
    layout = draw.layout.replace("expanded", "strided")
    if takes_out(function):
        outs = tuple(laid_out(np.ones_like(array), layout, draw.random, draw.allocate) for array in results)
        out = outs if len(outs) > 1 else outs[0]
        written = expectation.check(functools.partial(function, first, *rest, **kwargs, out=out))
        require(all(a is b for a, b in zip(listed(written), outs, strict=True)), "`out` was not returned")
    in_place = PUBLIC.get(f"{function.__name__}_") if PUBLIC.get(function.__name__) is function else None
    is_like_result = isinstance(first, np.ndarray) and (first.shape, first.dtype) == (
        results[0].shape,
        results[0].dtype,
    )
    if in_place and is_like_result:
        target = laid_out(first, layout, draw.random, draw.allocate)
        written = expectation.check(functools.partial(in_place, target, *rest, **kwargs))
        require(written is target, "the first argument was not returned")


def check_dtype(
    subject: Subject, dtype: DType, shapes: Iterable[Shape] = (*SHAPES, *SHAPES[4:])
) -> Iterator[Checked]:
    """One cell of the matrix: every shape and layout, with values seeded by the subject's name."""
    generator = random.Random(f"{subject} {dtype}")
    layouts = itertools.cycle(generator.sample(LAYOUTS, len(LAYOUTS)))
    for shape in shapes:
        yield check_forms(subject, Draw(generator, dtype, next(layouts), shape))
