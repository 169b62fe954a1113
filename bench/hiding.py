"""What hiding text from the host costs: the whole time of each stage that does any."""

import statistics
import time
from pathlib import Path

from bench import machine, page, probe, reference
from bench.models import Model
from bench.server import Server

STEPS = 64


def _thread_seconds(server: Server) -> dict[str, float]:
    threads = Path(f"/proc/{server.process.pid}/task").iterdir()
    return {t.name: int((t / "schedstat").read_text().split()[0]) / 1e9 for t in threads}


def _seconds_to_tokens(server: Server, messages: object) -> float:
    start = time.perf_counter()
    server.call("/tokenize", {"messages": messages})
    return time.perf_counter() - start


def _seconds_to_frame(server: Server) -> float:
    """The CPU time for each streamed token, of all threads but the engine's."""
    body = {"prompt": "Once", "max_tokens": STEPS + 8, "ignore_eos": True, "stop": ["HALT NOW"]}
    readings = [
        _thread_seconds(server)
        for step, _ in enumerate(server.stream("/v1/completions", body))
        if step in (0, STEPS)
    ]
    spent = sorted(seconds - readings[0].get(name, 0) for name, seconds in readings[1].items())
    return sum(spent[: -machine.cores()]) / STEPS


def measure() -> str:
    folder = Model("360M").folder()
    with Server(folder) as server:
        tokens = server.call("/tokenize", {"prompt": reference.prose()})["tokens"][:482]
        text = server.call("/detokenize", {"tokens": tokens})["prompt"]
        messages = [{"role": "user", "content": text}]
        reading = statistics.median(_seconds_to_tokens(server, messages) for _ in range(21))
        frame = _seconds_to_frame(server)
    prefill = probe.measure("kernels", folder, "--tokens", 512, "--decode", 0)["prefill"]
    decode = probe.measure("kernels", folder, "--tokens", 128, "--decode", STEPS)["decode"]
    step = {kernel: seconds / STEPS for kernel, seconds in decode.items()}

    def row(job: str, total: float, *parts: float) -> list[str]:
        return [job, *(f"{part * 1e3:.2f} ms ({part / total:.1%})" for part in parts)]

    rows = [
        row("Cold, 512 tokens", prefill["total"], reading, prefill["embed"], step["sample"], frame),
        row("A decode step", step["total"], 0, step["embed"], step["sample"], frame),
    ]
    heads = ["Job", "HTTP to tokens", "Embedding sweep", "Greedy sampler", "Token to frame"]
    return page.table(heads, rows)
