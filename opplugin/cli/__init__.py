"""The `opplugin` command."""

import typer

from opplugin.cli import bench, info, preflight, routes, warmup

app = typer.Typer(
    help="See where PyTorch's operators would run on an Ascend chip, and look after opplugin's kernels.",
    epilog="Exit codes: 0 for success, 1 if a check fails or the work cannot be done, 2 for a bad argument.",
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    context_settings={"help_option_names": ["-h", "--help"]},
)
for command in (routes.explain, routes.matrix, warmup.warmup, info.info, bench.bench):
    app.command()(command)
app.command(context_settings=preflight.CONTEXT)(preflight.preflight)
