"""`opplugin warmup`."""

import contextlib
import functools
import warnings
from collections.abc import Callable, Iterator
from typing import Annotated

import numpy as np
import typer

from opplugin import settings
from opplugin.bench.cases import Case, cases_of
from opplugin.bench.inputs import CONTIGUOUS, LARGE, OUT, SMALL, TINY, Inputs, Shape
from opplugin.cli import common
from opplugin.cli.info import cache_contents, why_aclnn_is_off
from opplugin.dtypes import FLOAT32, DType
from opplugin.matrix.examples import INVALID_CALL, Example, examples
from opplugin.ops.introspection import explain, operators
from opplugin.router.explain import route_of
from opplugin.router.route import ACLNN, Route
from opplugin.runtime.cache import KernelCache


def warmup(
    op: common.Ops = None,
    dtype: Annotated[list[str] | None, common.dtype_option("float32")] = None,
    all_layouts: Annotated[
        bool, typer.Option("--all-layouts", help="Also for transposed, strided and broadcast arrays.")
    ] = False,
) -> None:
    """Compile kernels into the cache ahead of time, as for a container image.

    They serve the same user, CPU model and library versions. OPPLUGIN_CACHE_DIR sets the folder.
    """
    ops, dtypes = common.op_names(op) or operators(), common.dtype_list(dtype) or [FLOAT32]
    before, _ = cache_contents()
    if (reason := why_aclnn_is_off()) is not None:
        common.fail(f"nothing can be compiled: {reason}")
    folder = settings.current().cache_dir
    try:
        KernelCache(folder).prepare_folder()
    except OSError as error:
        common.fail(f"cannot keep kernels in {folder}: {error}")
    jobs = [(name, each) for name in ops for each in dtypes]
    with settings.options(strict=False), warnings.catch_warnings(), np.errstate(all="ignore"):
        warnings.simplefilter("ignore")
        ready = sum(
            _warm(*job, all_layouts) for job in common.tracked(jobs, lambda job: f"{job[0]} {job[1]}")
        )
    kernels, size = cache_contents()
    typer.echo(f"{ready} of {len(jobs)} pairs of operator and dtype run on aclnn, and are compiled.")
    typer.echo(f"{kernels} kernels ({kernels - before} new, {size / 1e6:.1f} MB) are in {folder}")


def _warm(op: str, dtype: DType, all_layouts: bool) -> bool:
    """Whether any call is left on aclnn. An operator need not be defined for every dtype."""
    ready = False
    for call in _calls(op, dtype, all_layouts):
        with contextlib.suppress(*INVALID_CALL):
            ready |= call().tier == ACLNN
    return ready


def _calls(op: str, dtype: DType, all_layouts: bool) -> Iterator[Callable[[], Route]]:
    for example in examples(op):
        yield functools.partial(_plan_example, example, dtype)
    for case in cases_of([op]):
        layouts = [layout for layout in case.layouts if layout != OUT] if all_layouts else [CONTIGUOUS]
        for layout in layouts:
            for shape in (TINY, SMALL, LARGE):  # size decides between tiled, threaded and plain kernels
                yield functools.partial(_plan_case, case, dtype, shape, layout)


def _plan_example(example: Example, dtype: DType) -> Route:
    return route_of(example.operator, settings.scope(), *example.call(dtype))


def _plan_case(case: Case, dtype: DType, shape: Shape, layout: str) -> Route:
    return explain(case.op, *case.arguments(Inputs(dtype.name, shape, layout)), **case.keywords)
