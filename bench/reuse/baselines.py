"""Sordino beside no sharing, per-tenant prefixes and fixed chunks."""

import time
from collections.abc import Sequence
from concurrent.futures import ThreadPoolExecutor
from statistics import fmean
from typing import Any

from bench import page, probe
from bench.detect_check import Spans, bytes_of
from bench.reuse import trial, workloads
from bench.reuse.trial import Outcome, Reply, Settings, Study
from bench.reuse.workloads import Case
from bench.server import Server

DOCUMENT_TOKENS = 2000
CHUNKED = ["CacheBlend", "CacheCraft", "EPIC"]
SERVED = {"No sharing": "off", "Per-tenant prefixes": "exact", "Sordino": "auto"}


def _request(study: Study, server: Server, case: Case, spans: Spans) -> dict[str, Any]:
    """The donor has one other token for each private one."""
    ids = server.call("/tokenize", trial.body_of(case.prompt()), trial.RECEIVER)["tokens"]
    rendered = study.tokenizer.decode(ids, skip_special_tokens=False)
    start = rendered.index(case.prompt())
    hidden = bytes_of(spans)
    private = [
        first >= start and len(rendered[start : end - 1].encode()) in hidden
        for first, end in study.tokenizer.encode(rendered).offsets
    ]
    stand_in = study.tokenizer.encode(" Miller").ids[0]
    donor = [stand_in if flag else token for token, flag in zip(ids, private, strict=True)]
    return {"prompt": ids, "private": private, "donor": donor}


def _chunked(
    study: Study, cases: Sequence[Case], requests: Sequence[Any]
) -> dict[str, list[Outcome]]:
    def reply(run: Any, tokens: int) -> Reply:
        shares = run["matched"] / tokens, run["computed"] / tokens
        text = study.tokenizer.decode(run["reply"])
        return Reply(run["seconds"], text, run["reply"], run["logprobs"], *shares)

    outcomes: dict[str, list[Outcome]] = {name: [] for name in CHUNKED}
    results = probe.chunks(study.model.folder(), requests, cases[0].answer_tokens)
    for case, request, runs in zip(cases, requests, results, strict=True):
        cold = reply(runs["cold"], len(request["prompt"]))
        for name in CHUNKED:
            shared = reply(runs[name], len(request["prompt"]))
            kl = trial.mean_kl(cold.logprobs, shared.logprobs)
            outcomes[name].append(Outcome(case, cold, shared, kl))
    return outcomes


def _requests_a_minute(server: Server, cases: Sequence[Case], mode: str) -> float:
    """With all sent at once, under a salt that no earlier request had."""
    options = {"max_tokens": 16, "ignore_eos": True, "cache_mode": mode, "cache_salt": mode}
    bodies = [trial.body_of(case.prompt(), **options) for case in cases]
    server.await_rest()
    start = time.perf_counter()
    with ThreadPoolExecutor(len(cases)) as clients:
        list(clients.map(lambda body: server.call(trial.CHAT, body, trial.RECEIVER), bodies))
    return 60 * len(cases) / (time.perf_counter() - start)


def measure(study: Study) -> str:
    rows = []
    matched: dict[str, list[float]] = {name: [] for name in [*CHUNKED, "Sordino"]}
    for name, title in workloads.SETS.items():
        cases = study.cases(name, DOCUMENT_TOKENS)[: max(1, study.documents // 2)]
        spans = trial.personal_spans(cases)
        with study.serve(Settings()) as server:
            for case, found in zip(cases, spans, strict=True):
                trial.offer(server, workloads.with_other_people(case.prompt(), found))
            rates = {way: _requests_a_minute(server, cases, mode) for way, mode in SERVED.items()}
            requests = [_request(study, server, *pair) for pair in zip(cases, spans, strict=True)]
            server.await_segments()
            ours = [study.compare(server, case) for case in cases]
            prefixed = [study.compare(server, case, mode="exact") for case in cases]
        ways = {"No sharing": [Outcome(o.case, o.cold, o.cold, 0) for o in ours]}
        ways |= {
            "Per-tenant prefixes": prefixed,
            **_chunked(study, cases, requests),
            "Sordino": ours,
        }
        for way, outcomes in ways.items():
            rate = f"{rates[way]:.0f}" if way in rates else ""
            rows.append([title, way, *trial.columns(outcomes), rate])
            if way in matched:
                matched[way].append(100 * fmean(o.shared.matched for o in outcomes))
    plot = page.plot("hit-rates", "Matched, %", list(workloads.SETS.values()), matched)
    return f"{plot}\n{page.table(['Set', 'Method', *trial.HEADS, 'Requests a minute'], rows)}"
