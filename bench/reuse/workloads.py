"""The prompts of the sharing evaluation, from a data folder."""

import gzip
import json
import random
from collections.abc import Iterator
from dataclasses import dataclass, replace
from pathlib import Path

from tokenizers import Tokenizer

from bench.detect_check import Spans
from bench.reuse import scores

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
STAND_IN_WORDS = _FIRST_NAMES + _LAST_NAMES + _GROUPS


@dataclass(frozen=True)
class Case:
    passages: list[str]
    question: str
    answers: list[str]
    is_summary: bool = False

    @property
    def answer_tokens(self) -> int:
        return 64 if self.is_summary else 24

    def prompt(self) -> str:
        return "\n\n".join([*self.passages, f"Answer briefly: {self.question}"])

    def parts(self, passages: list[str]) -> list[dict[str, str]]:
        """The passages are marked public."""
        parts = [{"type": "text", "text": text, "sharing": "public"} for text in passages]
        return [*parts, {"type": "text", "text": f"Answer briefly: {self.question}"}]

    def score(self, answer: str) -> float:
        metric = scores.rouge_l if self.is_summary else scores.f1
        return max(metric(answer, gold) for gold in self.answers)


def _records(data: Path, name: str) -> Iterator[Case]:
    with gzip.open(data / "qa" / f"{name}.jsonl.gz", "rt", encoding="utf-8") as lines:
        for record in map(json.loads, lines):
            for asked in record["questions"][:1]:
                yield Case(record["passages"], asked["question"], asked["answers"], name == "qmsum")


def documents(data: Path, name: str, count: int, tokenizer: Tokenizer, tokens: int) -> list[Case]:
    """A seeded sample, each cut to `tokens`."""
    cases = []
    for case in random.Random(0).sample(list(_records(data, name)), count):
        text = "\n\n".join(case.passages)
        end = tokenizer.encode(text).offsets[:tokens][-1][1]
        cases.append(replace(case, passages=[text[:end].rstrip()]))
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


def paragraphs(data: Path, count: int) -> list[Case]:
    """SQuAD documents, each of up to five paragraphs."""
    return random.Random(0).sample(list(_records(data, "squad")), count)


def _stand_in(value: str, kind: str, seed: int) -> str:
    generator = random.Random(value + " " * seed)
    if kind == "PERSON":
        last = generator.choice(_LAST_NAMES)
        return f"{generator.choice(_FIRST_NAMES)} {last}" if " " in value else last
    if kind == "NRP":
        return generator.choice(_GROUPS)
    if kind == "EMAIL_ADDRESS":
        return f"{generator.choice(_LAST_NAMES).lower()}@example.org"
    return value  # A number with a checksum would no longer be found if its digits changed.


def with_other_people(text: str, spans: Spans, seed: int = 0) -> str:
    raw = text.encode()
    for span in reversed(spans):
        value = raw[span["start"] : span["end"]].decode()
        raw = (
            raw[: span["start"]]
            + _stand_in(value, span["type"], seed).encode()
            + raw[span["end"] :]
        )
    return raw.decode()
