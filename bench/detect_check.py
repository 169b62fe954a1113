"""Measures what `sordino detect` covers of labelled personal information.

Usage: python -m bench.detect_check DATA [--config FILE]

DATA has pii/*.jsonl, or is that folder. A record is {"text", "spans": [{"start", "end", "type"}]},
in UTF-8 bytes. It exits with 1 if a target is missed.
"""

import argparse
import json
import subprocess
import sys
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from statistics import fmean
from typing import Any

from bench.probe import BIN

Spans = list[dict[str, Any]]

LEAST_COVERED = {"presidio_synth": 0.93, "tab_echr": 0.85}
LEAST_DIRECT = 0.97
MOST_OTHER_BYTES = 0.10


def detect(texts: Iterable[str], config: Path | None = None) -> list[Spans]:
    command = [str(BIN / "sordino"), "detect", "--jsonl"]
    command += ["--config", str(config)] if config else []
    stdin = "".join(json.dumps({"text": text}) + "\n" for text in texts).encode()
    stdout = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(line) for line in stdout.splitlines()]


def bytes_of(spans: Spans) -> set[int]:
    return {place for span in spans for place in range(span["start"], span["end"])}


@dataclass
class Score:
    covered: float  # Spans with every byte masked, spaces included, under any type.
    direct: float | None  # The same, of direct identifiers.
    other_bytes: float  # Masked, of all the bytes outside the spans.

    def meets_targets(self, name: str) -> bool:
        return (
            self.covered >= LEAST_COVERED.get(name, 0)
            and (self.direct is None or self.direct >= LEAST_DIRECT)
            and self.other_bytes <= MOST_OTHER_BYTES
        )


def score(records: Sequence[Any], found: Sequence[Spans]) -> Score:
    covered, direct = [], []
    other = other_masked = 0
    for record, spans in zip(records, found, strict=True):
        masked, labelled = bytes_of(spans), bytes_of(record["spans"])
        other += len(record["text"].encode()) - len(labelled)
        other_masked += len(masked - labelled)
        for span in record["spans"]:
            covered.append(bytes_of([span]) <= masked)
            if span.get("identifier") == "DIRECT":
                direct.append(covered[-1])
    return Score(fmean(covered), fmean(direct) if direct else None, other_masked / other)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--config", type=Path)
    arguments = parser.parse_args()
    folder = arguments.data / "pii" if (arguments.data / "pii").is_dir() else arguments.data
    files = sorted(folder.glob("*.jsonl"))
    if not files:
        parser.error(f"{folder} has no .jsonl files")

    print("| Set | Records | Spans covered whole | Direct identifiers | Other bytes masked |")
    print("|---|---|---|---|---|")
    missed = False
    for file in files:
        records = [json.loads(line) for line in file.read_bytes().splitlines()]
        found = detect((record["text"] for record in records), arguments.config)
        halves = {"odd lines": slice(0, None, 2), "even lines": slice(1, None, 2)}
        for name, part in (halves | {"all": slice(None)}).items():
            result = score(records[part], found[part])
            direct = "" if result.direct is None else f"{result.direct:.1%}"
            cells = [file.stem, name, f"{result.covered:.1%}", direct, f"{result.other_bytes:.1%}"]
            print(f"| {' | '.join(cells)} |")
        missed |= not score(records, found).meets_targets(file.stem)
    return int(missed)


if __name__ == "__main__":
    sys.exit(main())
