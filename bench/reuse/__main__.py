"""Runs CachePrune's evaluation, and rewrites the figures of docs/evaluation.md."""

import argparse
from collections.abc import Callable
from pathlib import Path

from bench import page
from bench.models import SIZES, Model
from bench.reuse import attacks, baselines, headline, sweeps
from bench.reuse.trial import Study

SECTIONS: dict[str, Callable[[Study], str]] = {
    "baselines": baselines.measure,
    "passages": headline.passages,
    "recompute": sweeps.recompute,
    "segment-length": sweeps.segment_length,
    "detector-errors": sweeps.detector_errors,
    "prober": attacks.prober,
    "guesses": attacks.guesses,
    "pool": headline.pool_times,
}
SLOW_SECTIONS: dict[str, Callable[[Study], str]] = {"headline": headline.measure}


def main() -> None:
    sections = SECTIONS | SLOW_SECTIONS
    parser = argparse.ArgumentParser(prog="python -m bench.reuse", description=__doc__)
    parser.add_argument("data", type=Path, help="a folder with qa/*.jsonl.gz")
    parser.add_argument("--only", nargs="+", choices=sections, default=list(SECTIONS))
    parser.add_argument("--model", choices=SIZES, default="360M")
    parser.add_argument("--documents", type=int, default=10, help="of each set")
    arguments = parser.parse_args()
    study = Study(Model(arguments.model), arguments.data, arguments.documents)
    for name in arguments.only:
        content = f"{sections[name](study)}\nThe model is SmolLM2-{arguments.model}-Instruct."
        print(content, flush=True)
        page.replace(name, content, page.DOCS / "evaluation.md")


if __name__ == "__main__":
    main()
