"""Measures Sordino beside its peers, and rewrites the figures of docs/benchmarks.md."""

import argparse
from collections.abc import Callable
from pathlib import Path

from bench import accuracy, kernels, page, sharing, speed
from bench.models import SIZES, Model


def main() -> None:
    sections: dict[str, Callable[[], str]] = {
        "speed": lambda: speed.measure(models),
        "sharing": lambda: sharing.measure(models, arguments.data),
        "accuracy": lambda: accuracy.measure(models),
        "footprint": lambda: speed.measure_footprint(models),
        "kernels": lambda: kernels.measure(models),
    }
    parser = argparse.ArgumentParser(prog="make bench BENCH=...", description=__doc__)
    parser.add_argument("--only", nargs="+", choices=sections, default=list(sections))
    parser.add_argument("--models", nargs="+", choices=SIZES, default=SIZES)
    parser.add_argument("--data", type=Path, help="a folder with qa/qasper.jsonl.gz")
    arguments = parser.parse_args()
    models = [Model(size) for size in arguments.models]

    for section in arguments.only:
        print(f"Measuring {section}...", flush=True)
        content = sections[section]()
        print(content, flush=True)
        page.replace(section, content)


if __name__ == "__main__":
    main()
