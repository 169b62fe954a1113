"""Sends prompts to a server, and compares its replies with cold ones."""

import contextlib
import functools
import hashlib
import json
import tempfile
import time
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from statistics import fmean, median
from typing import Any

from tokenizers import Tokenizer

from bench.detect_check import Spans, detect
from bench.models import Model
from bench.reuse import scores, workloads
from bench.reuse.workloads import Case
from bench.server import Server
from bench.sharing import Logprobs, top_kl

CHAT = "/v1/chat/completions"
DONORS = ("donor", "donor2")
RECEIVER = "receiver"
KL_TOKENS = 24
HEADS = [
    "Matched",
    "Computed",
    "First token",
    "Gain",
    "Median gain",
    "Mean KL",
    "Score",
    "Of cold's",
]


@dataclass(frozen=True)
class Settings:
    """The paper's, unless changed."""

    share: str = "detected"
    sharing: dict[str, object] = field(default_factory=lambda: {"quorum": 1})
    detect: dict[str, object] = field(default_factory=lambda: {"types": workloads.PAPER_TYPES})
    donors: int = 1

    @contextlib.contextmanager
    def file(self) -> Iterator[Path]:
        tables: list[tuple[str, Any]] = [("[sharing]", self.sharing), ("[detect]", self.detect)]
        for name in (RECEIVER, *DONORS[: self.donors]):
            key = hashlib.sha256(name.encode()).hexdigest()
            tables.append(("[[tenants]]", {"name": name, "share": self.share, "key_sha256": key}))
        with tempfile.NamedTemporaryFile("w", suffix=".toml") as config:
            for head, table in tables:
                lines = (f"{k} = {json.dumps(v, ensure_ascii=False)}" for k, v in table.items())
                print(head, *lines, sep="\n", file=config, flush=True)
            yield Path(config.name)


@dataclass(frozen=True)
class Reply:
    seconds: float  # To the first token.
    text: str
    ids: list[int]
    logprobs: list[Logprobs]
    matched: float = 0
    computed: float = 1


@dataclass(frozen=True)
class Outcome:
    case: Case
    cold: Reply
    shared: Reply
    kl: float


def body_of(content: object, **options: object) -> dict[str, Any]:
    return {"messages": [{"role": "user", "content": content}], "temperature": 0, **options}


def offer(server: Server, content: object, donor: str = DONORS[0]) -> Any:
    """Returns the usage, once what was offered is encoded."""
    usage = server.call(CHAT, body_of(content, max_tokens=1), donor)["usage"]
    server.await_segments()
    return usage["prompt_tokens_details"]


def _ask(server: Server, content: object, tokens: int, mode: str) -> Reply:
    body = body_of(content, max_tokens=tokens, cache_mode=mode, logprobs=True, top_logprobs=20)
    body |= {"return_tokens_as_token_ids": True, "stream_options": {"include_usage": True}}
    server.await_rest()
    start = time.perf_counter()
    events = [(time.perf_counter(), event) for event in server.stream(CHAT, body, RECEIVER)]
    timed = [(at, choice) for at, event in events for choice in event["choices"]]
    steps = [step for _, c in timed if c.get("logprobs") for step in c["logprobs"]["content"]]
    usage = events[-1][1]["usage"]
    details = usage["prompt_tokens_details"]
    return Reply(
        next(at for at, c in timed if c.get("logprobs") or c["finish_reason"]) - start,
        "".join(choice["delta"].get("content") or "" for _, choice in timed),
        [int(step["token"].removeprefix("token_id:")) for step in steps],
        [{top["token"]: top["logprob"] for top in step["top_logprobs"]} for step in steps],
        details["shared_tokens"] / usage["prompt_tokens"],
        1 - details["cached_tokens"] / usage["prompt_tokens"],
    )


def _logprobs_along(
    server: Server, content: object, shared: Reply, ids: list[int]
) -> list[Logprobs]:
    """Where the shared run parts from `ids`, a request puts it back. That hits the run's own KV."""
    prompt = server.call("/tokenize", body_of(content), RECEIVER)["tokens"]
    found: list[Logprobs] = []
    chosen, logprobs = shared.ids, shared.logprobs
    while len(found) < len(ids):
        for token, top in zip(chosen, logprobs, strict=True):
            found.append(top)
            if len(found) == len(ids) or token != ids[len(found) - 1]:
                break
        if len(found) >= len(ids):
            return found
        body = {"prompt": prompt + ids[: len(found)], "max_tokens": 4, "ignore_eos": True}
        body |= {"temperature": 0, "logprobs": 20, "return_token_ids": True}
        body |= {"return_tokens_as_token_ids": True}
        choice = server.call("/v1/completions", body, RECEIVER)["choices"][0]
        chosen, logprobs = choice["token_ids"], choice["logprobs"]["top_logprobs"]
    return found


def mean_kl(cold: Sequence[Logprobs], shared: Sequence[Logprobs]) -> float:
    return fmean([top_kl(*pair) for pair in zip(cold[:KL_TOKENS], shared, strict=False)] or [0])


@dataclass
class Study:
    model: Model
    data: Path
    documents: int
    _colds: dict[str, Reply] = field(default_factory=dict)

    @functools.cached_property
    def tokenizer(self) -> Tokenizer:
        return Tokenizer.from_file(str(self.model.folder() / "tokenizer.json"))

    def cases(self, name: str, tokens: int = 4000) -> list[Case]:
        return workloads.documents(self.data, name, self.documents, self.tokenizer, tokens)

    @contextlib.contextmanager
    def serve(self, settings: Settings) -> Iterator[Server]:
        with settings.file() as config, Server(self.model.folder(), "--config", config) as server:
            yield server

    def compare(
        self, server: Server, case: Case, content: object = None, mode: str = "auto"
    ) -> Outcome:
        """A prompt's cold run is made once, on the first server that gets it."""
        content = content or case.prompt()
        shared = _ask(server, content, case.answer_tokens, mode)
        server.await_segments()
        if (name := json.dumps(content)) not in self._colds:
            self._colds[name] = _ask(server, content, case.answer_tokens, "off")
        cold = self._colds[name]
        along = _logprobs_along(server, content, shared, cold.ids[:KL_TOKENS])
        return Outcome(case, cold, shared, mean_kl(cold.logprobs, along))

    def resent(self, settings: Settings, cases: Sequence[Case]) -> list[Outcome]:
        """The paper's workload: donors send each prompt with other people in it."""
        outcomes = []
        with self.serve(settings) as server:
            for case, spans in zip(cases, personal_spans(cases), strict=True):
                for i, donor in enumerate(DONORS[: settings.donors]):
                    offer(server, workloads.with_other_people(case.prompt(), spans, i), donor)
                outcomes.append(self.compare(server, case))
        return outcomes


def personal_spans(cases: Sequence[Case]) -> list[Spans]:
    with Settings().file() as config:
        return detect((case.prompt() for case in cases), config)


def columns(outcomes: Sequence[Outcome]) -> list[object]:
    """Under HEADS."""
    seconds = fmean(o.shared.seconds for o in outcomes)
    marks = [(o.case.score(o.shared.text), o.case.score(o.cold.text)) for o in outcomes]
    return [
        f"{fmean(o.shared.matched for o in outcomes):.1%}",
        f"{fmean(o.shared.computed for o in outcomes):.1%}",
        f"{seconds * 1e3:,.0f} ms",
        f"{fmean(o.cold.seconds for o in outcomes) / seconds:.1f}x",
        f"{median(o.cold.seconds / o.shared.seconds for o in outcomes):.1f}x",
        f"{fmean(o.kl for o in outcomes):.3f}",
        f"{fmean(ours for ours, _ in marks):.2f}",
        scores.ratio(marks),
    ]
