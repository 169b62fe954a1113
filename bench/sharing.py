"""What a published document saves in time to first token, and costs in accuracy."""

import gzip
import json
import math
import statistics
import time
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from bench import page, reference
from bench.models import Model
from bench.server import Server

DOCUMENT_TOKENS = 4000
ANSWER_TOKENS = 24
OPENINGS = [
    "My PIN is 4821, and I am writing from the office in Porto.",
    "I am preparing a private report for our board, which meets on 3 March. Our budget is 40,000 "
    "euros, and nobody outside the company may know. Please read this with care.",
    "Hello! My patient number is 77-1902.",
]
QUESTIONS = [
    "What is a code block?",
    "Which exception is raised when a name is not found?",
    "What does the global statement do?",
    "How is an assignment to a target list carried out?",
    "What is a free variable?",
    "What is this text about?",
]

Logprobs = dict[str, float]


def documents(server: Server, data: Path | None) -> Iterator[tuple[str, list[str]]]:
    """Texts of DOCUMENT_TOKENS tokens, each with its questions."""
    sources = [(reference.prose(), QUESTIONS)]
    if data:
        with gzip.open(data / "qa" / "qasper.jsonl.gz", "rt") as lines:
            papers = [json.loads(line) for line in lines]
        asked = [
            ("\n\n".join(p["passages"]), [q["question"] for q in p["questions"]]) for p in papers
        ]
        sources = [(text, qs[:3]) for text, qs in asked if len(text) > 24_000 and len(qs) >= 3][:4]
    for text, questions in sources:
        tokens = server.call("/tokenize", {"prompt": text})["tokens"][:DOCUMENT_TOKENS]
        yield server.call("/detokenize", {"tokens": tokens})["prompt"], questions


def first_token_seconds(server: Server, messages: object, mode: str) -> float:
    body = {"messages": messages, "max_tokens": 1, "cache_mode": mode, "cache_salt": "timed"}
    time.sleep(0.3)
    start = time.perf_counter()
    server.call("/v1/chat/completions", body)
    return time.perf_counter() - start


def complete(server: Server, ids: Sequence[int], tokens: int, mode: str) -> Any:
    body = {"prompt": ids, "max_tokens": tokens, "cache_mode": mode, "temperature": 0}
    body |= {"logprobs": 20, "return_token_ids": True, "return_tokens_as_token_ids": True}
    return server.call("/v1/completions", body)["choices"][0]


def top_kl(cold: Logprobs, shared: Logprobs) -> float:
    """Over the tokens that both list, with all others as one."""
    pairs = [(math.exp(cold[token]), math.exp(shared[token])) for token in cold if token in shared]
    rest = [max(1 - sum(side), 1e-6) for side in zip(*pairs, strict=True)]
    return sum(p * math.log(p / q) for p, q in [*pairs, (rest[0], rest[1])])


def answer_kl(server: Server, messages: object) -> float:
    """The mean over the cold run's own answer, which the shared run is made to follow."""
    prompt = server.call("/tokenize", {"messages": messages})["tokens"]
    cold = complete(server, prompt, ANSWER_TOKENS, "off")
    kl = []
    for i, expected in enumerate(cold["logprobs"]["top_logprobs"]):
        step = complete(server, prompt + cold["token_ids"][:i], 1, "auto")
        kl.append(top_kl(expected, step["logprobs"]["top_logprobs"][0]))
    return statistics.mean(kl)


def measure(models: Sequence[Model], data: Path | None) -> str:
    rows = []
    for model in models:
        cold: list[float] = []
        shared, kl = [], []
        with Server(model.folder()) as server:
            for text, questions in documents(server, data):
                server.publish("document", text)
                for i, question in enumerate(questions):
                    opening = f"{OPENINGS[i % len(OPENINGS)]} This is my message number {i}."
                    messages = [{"role": "user", "content": f"{opening}\n\n{text}\n\n{question}"}]
                    shared.append(first_token_seconds(server, messages, "auto"))
                    if i == 0 or len(cold) < 3:
                        cold.append(first_token_seconds(server, messages, "off"))
                    kl.append(answer_kl(server, messages))
        slow, fast = statistics.median(cold), statistics.median(shared)
        times = [f"{slow * 1e3:,.0f} ms", f"{fast * 1e3:,.0f} ms", f"{slow / fast:.0f}x"]
        rows.append([model.size, len(kl), *times, f"{statistics.mean(kl):.4f}", f"{max(kl):.4f}"])
    heads = ["Model", "Questions", "Cold", "Shared", "Gain", "Mean KL", "Worst question's KL"]
    source = "papers of QASPER (Dasigi and others, CC BY 4.0)" if data else "Python's reference"
    return f"{page.table(heads, rows)}\nThe text is from {source}.\n"
