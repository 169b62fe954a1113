"""Cold prefill and decode, beside the peers."""

import random
import statistics
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from functools import partial

from bench import machine, page
from bench.models import Model
from bench.peers import LlamaCpp, OpenVino, Peer
from bench.server import Server

CONTEXT = 4096 + 256
DECODE_PROMPT = 128
DECODE_TOKENS = 65
STREAMS = 8
# Prompt tokens, reply tokens and timed runs.
JOBS = {
    "Prefill 512": (512, 1, 9),
    "Prefill 4,096": (4096, 1, 3),
    "Decode": (DECODE_PROMPT, DECODE_TOKENS, 5),
}

# From a prompt and a reply's length to the seconds until the first token, and from there on.
Generate = Callable[[Sequence[int], int], tuple[float, float]]

_random = random.Random(0)


def new_prompt(tokens: int) -> list[int]:
    """Never the same twice, so that no engine can reuse KV."""
    return _random.choices(range(100, 49_000), k=tokens)


def token_times(server: Server, ids: Sequence[int], tokens: int) -> list[float]:
    body = {"prompt": ids, "max_tokens": tokens, "temperature": 0, "ignore_eos": True}
    return [time.perf_counter() for _ in server.stream("/v1/completions", body)][:tokens]


def over_http(server: Server, ids: Sequence[int], tokens: int) -> tuple[float, float]:
    start = time.perf_counter()
    times = token_times(server, ids, tokens)
    return times[0] - start, times[-1] - times[0]


def rates(engines: Sequence[Generate], prompt: int, reply: int, runs: int) -> list[float]:
    """Each engine's median tokens a second. They take turns, after one run each to warm up."""
    samples: list[list[float]] = [[] for _ in engines]
    for _ in range(1 + runs):
        for generate, own in zip(engines, samples, strict=True):
            time.sleep(0.3)  # The last engine's threads stop spinning.
            first, rest = generate(new_prompt(prompt), reply)
            own.append(prompt / first if reply == 1 else (reply - 1) / rest)
    return [statistics.median(own[1:]) for own in samples]


def batched_rate(server: Server) -> float:
    """Tokens a second of all the streams together, while all of them decode."""
    prompts = [new_prompt(DECODE_PROMPT) for _ in range(STREAMS)]
    with ThreadPoolExecutor(STREAMS) as pool:
        streams = list(pool.map(lambda ids: token_times(server, ids, DECODE_TOKENS), prompts))
    start, end = max(times[0] for times in streams), min(times[-1] for times in streams)
    return sum(start < moment <= end for times in streams for moment in times) / (end - start)


def measure(models: Sequence[Model]) -> str:
    names = ["Sordino", LlamaCpp.name, OpenVino.name]
    rows, groups, shares = [], [], []
    for model in models:
        with (
            Server(model.folder()) as server,
            Peer(LlamaCpp, model.q8_0(), CONTEXT) as llama,
            Peer(OpenVino, model.q8_0(), CONTEXT) as openvino,
        ):
            engines: list[Generate] = [partial(over_http, server)]
            engines += [partial(peer.call, "generate") for peer in (llama, openvino)]
            measured = {job: rates(engines, *sizes) for job, sizes in JOBS.items()}
        for job, speeds in measured.items():
            shares.append([speed / max(speeds[1:]) for speed in speeds])
            groups.append(f"{model.size}\n{job}")
            rows.append([model.size, job, *(f"{s:,.0f}" for s in speeds), f"{shares[-1][0]:.2f}x"])

    bars = {name: [share[i] for share in shares] for i, name in enumerate(names)}
    return "\n".join(
        [
            page.table(["Model", "Tokens a second", *names, "Over the faster peer"], rows),
            page.plot("speed", "Speed over the faster peer", groups, bars),
        ]
    )


def measure_streams(models: Sequence[Model]) -> str:
    rows = []
    for model in models:
        one, many = [], []
        with Server(model.folder()) as server:
            for _ in range(3):
                seconds = over_http(server, new_prompt(DECODE_PROMPT), DECODE_TOKENS)[1]
                one.append((DECODE_TOKENS - 1) / seconds)
                many.append(batched_rate(server))
        alone, together = statistics.median(one), statistics.median(many)
        rows.append([model.size, f"{together:,.0f}", f"{together / alone:.1f}x"])
    return page.table(["Model", f"Tokens a second, {STREAMS} streams", "Over one"], rows)


def measure_footprint(models: Sequence[Model]) -> str:
    rows = []
    for model in models:
        with Peer(LlamaCpp, model.q8_0(), CONTEXT) as llama:
            llama.call("generate", new_prompt(4096), 16)
            theirs = llama.call("peak_bytes")
        ready = []
        for _ in range(3):
            with Server(model.name) as server:
                ready.append(server.ready_seconds)
        with Server(model.name) as server:
            over_http(server, new_prompt(4096), 16)
            ours = machine.memory_bytes(server.process.pid, "VmHWM")
        sizes = [f"{size / 2**20:,.0f} MiB" for size in (ours, theirs)]
        rows.append(
            [model.size, *sizes, f"{ours / theirs:.2f}x", f"{statistics.median(ready):.1f} s"]
        )
    return page.table(["Model", "Sordino", LlamaCpp.name, "Ratio", "Sordino is ready in"], rows)
