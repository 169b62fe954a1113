"""What reusing tenants' text, and passages in a new order, saves and costs.

Usage: python -m bench.reuse DATA [--model SIZE] [--documents N]
"""

import argparse
import hashlib
import json
import statistics
import tempfile
import time
from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from tokenizers import Tokenizer

from bench import page, sharing, workloads
from bench.models import SIZES, Model
from bench.server import Server

CHAT = "/v1/chat/completions"


@dataclass(frozen=True)
class Outcome:
    hit_rate: float
    computed: float
    cold_seconds: float
    shared_seconds: float
    kl: list[float]


def _ask(server: Server, prompt: str, mode: str) -> tuple[float, Any]:
    """The time to the first token, and the greedy reply with its logprobs and usage."""
    body: dict[str, Any] = {"messages": [{"role": "user", "content": prompt}], "cache_mode": mode}
    body |= {"max_tokens": sharing.ANSWER_TOKENS, "temperature": 0}
    body |= {"logprobs": True, "top_logprobs": 20, "return_tokens_as_token_ids": True}
    body |= {"stream_options": {"include_usage": True}}
    time.sleep(0.3)
    start = time.perf_counter()
    events = [(time.perf_counter(), event) for event in server.stream(CHAT, body, "receiver")]
    return events[0][0] - start, [event for _, event in events]


def _steps(events: Any) -> list[Any]:
    choices = [choice for event in events for choice in event["choices"]]
    return [step for c in choices if c.get("logprobs") for step in c["logprobs"]["content"]]


def compare(server: Server, prompt: str) -> Outcome:
    """KL is over the steps for which both replies have had the same tokens so far."""
    shared_seconds, shared = _ask(server, prompt, "auto")
    server.await_segments()
    cold_seconds, cold = _ask(server, prompt, "off")
    kl = []
    for pair in zip(_steps(cold), _steps(shared), strict=False):
        tops = [{top["token"]: top["logprob"] for top in step["top_logprobs"]} for step in pair]
        kl.append(sharing.top_kl(*tops))
        if pair[0]["token"] != pair[1]["token"]:
            break
    usage = shared[-1]["usage"]
    details, tokens = usage["prompt_tokens_details"], usage["prompt_tokens"]
    computed = 1 - details["cached_tokens"] / tokens
    return Outcome(details["shared_tokens"] / tokens, computed, cold_seconds, shared_seconds, kl)


def _config(folder: Path, share: str) -> Path:
    path = folder / "sordino.toml"
    path.write_text(
        f"[sharing]\nquorum = 1\n[detect]\ntypes = {json.dumps(workloads.PAPER_TYPES)}\n"
        + "".join(
            f'[[tenants]]\nname = "{name}"\nshare = "{share}"\n'
            f'key_sha256 = "{hashlib.sha256(name.encode()).hexdigest()}"\n'
            for name in ("donor", "receiver")
        )
    )
    return path


def resent(
    model: Model, config: Path, cases: Sequence[workloads.Case], renames: bool
) -> list[Outcome]:
    outcomes = []
    with Server(model.folder(), "--config", config) as server:
        for case in cases:
            other = workloads.with_other_people(case.prompt(), config) if renames else case.prompt()
            body = {"messages": [{"role": "user", "content": other}], "max_tokens": 1}
            server.call(CHAT, body, "donor")
            server.await_segments()
            outcomes.append(compare(server, case.prompt()))
    return outcomes


def reordered(model: Model, config: Path, cases: Sequence[workloads.Case]) -> list[Outcome]:
    outcomes = []
    with Server(model.folder(), "--config", config) as server:
        for case in cases:
            for i, passage in enumerate(case.passages):
                server.publish(f"passage{i}", passage)
            outcomes.append(compare(server, case.prompt()))
    return outcomes


def _row(name: str, outcomes: Sequence[Outcome]) -> list[object]:
    gain = sum(o.cold_seconds for o in outcomes) / sum(o.shared_seconds for o in outcomes)
    row: list[object] = [name, len(outcomes)]
    row.append(f"{statistics.mean(o.hit_rate for o in outcomes):.0%}")
    row.append(f"{statistics.mean(o.computed for o in outcomes):.0%}")
    row += [f"{gain:.1f}x", f"{statistics.mean(kl for o in outcomes for kl in o.kl):.3f}"]
    print(*row, flush=True)
    return row


def measure(model: Model, data: Path, count: int) -> str:
    tokenizer = Tokenizer.from_file(str(model.folder() / "tokenizer.json"))
    with tempfile.TemporaryDirectory() as scratch:
        config = _config(Path(scratch), "declared")
        cases = workloads.five_passages(data, count)
        rows = [_row("Five published passages", reordered(model, config, cases))]
        config = _config(Path(scratch), "detected")
        for name, title in workloads.SETS.items():
            cases = workloads.documents(data, name, count, tokenizer, sharing.DOCUMENT_TOKENS)
            rows.append(_row(title, resent(model, config, cases, renames=True)))
        rows.append(
            _row(f"{title}, with the same names", resent(model, config, cases, renames=False))
        )
    heads = [f"On the {model.size}", "Prompts", "Matched", "Computed", "Gain", "Mean KL"]
    return page.table(heads, rows)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("data", type=Path)
    parser.add_argument("--model", choices=SIZES, default="360M")
    parser.add_argument("--documents", type=int, default=10)
    arguments = parser.parse_args()
    page.replace("reuse", measure(Model(arguments.model), arguments.data, arguments.documents))


if __name__ == "__main__":
    main()
