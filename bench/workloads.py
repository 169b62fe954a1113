"""The prompts of the sharing evaluation, from a data folder."""

import gzip
import json
import random
import subprocess
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

from tokenizers import Tokenizer

from bench.probe import BIN

# CachePrune's lowest level of sensitivity.
PAPER_TYPES = [
    "PERSON",
    "NRP",
    "EMAIL_ADDRESS",
    "PHONE_NUMBER",
    "CREDIT_CARD",
    "IBAN_CODE",
    "US_SSN",
    "CRYPTO",
]
SETS = {"qasper": "QASPER", "narrativeqa": "NarrativeQA", "qmsum": "QMSum"}

_FIRST_NAMES = ["Daniel", "Maria", "Peter", "Laura", "Thomas", "Helen", "Martin", "Susan"]
_LAST_NAMES = ["Miller", "Garcia", "Novak", "Larsen", "Walker", "Rossi", "Murphy", "Keller"]
_GROUPS = ["Danish", "Brazilian", "Korean", "Canadian", "Polish", "Egyptian"]


@dataclass(frozen=True)
class Case:
    passages: list[str]
    question: str
    answers: list[str]

    def prompt(self, passages: list[str] | None = None) -> str:
        text = "\n\n".join(passages or self.passages)
        return f"{text}\n\nAnswer briefly: {self.question}"


def _records(data: Path, name: str) -> Iterator[Case]:
    with gzip.open(data / "qa" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            for asked in record["questions"][:1]:
                yield Case(record["passages"], asked["question"], asked["answers"])


def documents(data: Path, name: str, count: int, tokenizer: Tokenizer, tokens: int) -> list[Case]:
    """A seeded sample, each cut to `tokens`."""
    cases = []
    for case in random.Random(0).sample(list(_records(data, name)), count):
        text = "\n\n".join(case.passages)
        end = tokenizer.encode(text).offsets[:tokens][-1][1]
        cases.append(Case([text[:end].rstrip()], case.question, case.answers))
    return cases


def five_passages(data: Path, count: int) -> list[Case]:
    """Each has five SQuAD documents, in random order, and a question about one of them."""
    generator = random.Random(0)
    records = generator.sample(list(_records(data, "squad")), 5 * count)
    cases = []
    for first in range(0, len(records), 5):
        five = records[first : first + 5]
        asked = generator.choice(five)
        cases.append(Case(["\n".join(r.passages) for r in five], asked.question, asked.answers))
    return cases


def _stand_in(value: str, kind: str) -> str:
    generator = random.Random(value)
    if kind == "PERSON":
        last = generator.choice(_LAST_NAMES)
        return f"{generator.choice(_FIRST_NAMES)} {last}" if " " in value else last
    if kind == "NRP":
        return generator.choice(_GROUPS)
    if kind == "EMAIL_ADDRESS":
        return f"{generator.choice(_LAST_NAMES).lower()}@example.org"
    return value  # A number with a checksum would no longer be found if its digits changed.


def with_other_people(text: str, config: Path) -> str:
    """Replaces the personal data that the configured detector finds."""
    command = [str(BIN / "sordino"), "detect", "--config", str(config)]
    raw = text.encode()
    spans = json.loads(subprocess.run(command, input=raw, capture_output=True, check=True).stdout)
    for span in reversed(spans):
        value = raw[span["start"] : span["end"]].decode()
        raw = raw[: span["start"]] + _stand_in(value, span["type"]).encode() + raw[span["end"] :]
    return raw.decode()
