"""Prints Markdown tables of ratios to the fastest peer: above 1, opplugin is faster."""

import argparse
import importlib

from benchmarks import fusion, operators, overheads


def main() -> None:
    parser = argparse.ArgumentParser("python -m benchmarks", description=__doc__)
    parser.add_argument(
        "suite",
        nargs="?",
        choices=["core", "overheads", "operators", "accuracy", "fusion", "dask", "models"],
        default="core",
    )
    parser.add_argument(
        "only", nargs="*", help="operators, families, the groups `general` and `model`, chains or models"
    )
    parser.add_argument("--dtypes", nargs="+", default=operators.FLOATS)
    parser.add_argument("--shape", nargs=2, type=int, default=operators.LARGE)
    parser.add_argument("--every-cell", action="store_true", help="list every cell, worst first")
    parser.add_argument("--peers", nargs="+", choices=fusion.PEERS, default=list(fusion.PEERS))
    parser.add_argument("--sizes", nargs="+", choices=fusion.SIZES, default=list(fusion.SIZES))
    given = parser.parse_args()
    suites = {
        "core": operators.core,
        "overheads": overheads.report,
        # On demand, as it needs the packages that the tests use.
        "accuracy": lambda: importlib.import_module("benchmarks.accuracy").report(given.only),
        "operators": lambda: operators.every_operator(
            given.only, given.dtypes, tuple(given.shape), given.every_cell
        ),
        "dask": lambda: importlib.import_module("benchmarks.larger_than_memory").report(),
        "models": lambda: importlib.import_module("benchmarks.models").report(given.only),
        "fusion": lambda: fusion.report(given.only, given.peers, given.sizes),
    }
    for section in suites[given.suite]():
        print(section, end="\n\n", flush=True)


if __name__ == "__main__":  # worker processes import this module too
    main()
