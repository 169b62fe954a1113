"""What the HTTP layer costs, and what a flood costs a quiet tenant."""

import contextlib
import hashlib
import http.client
import json
import random
import tempfile
import threading
import time
from collections.abc import Iterator
from pathlib import Path
from statistics import median

from bench import page, reference
from bench.models import Model
from bench.server import Server

TEXT = "/v1/completions"
FLOOD_CLIENTS = 64


def _milliseconds(server: Server, path: str, body: bytes, runs: int, pause: float = 0) -> float:
    """The median, on one connection."""
    times = []
    with contextlib.closing(http.client.HTTPConnection(server.url.split("//")[1])) as connection:
        for _ in range(runs):
            time.sleep(random.uniform(pause, 2 * pause))
            start = time.perf_counter()
            connection.request("POST", path, body, {"Authorization": "Bearer quiet"})
            connection.getresponse().read()
            times.append(time.perf_counter() - start)
    return 1e3 * median(times)


@contextlib.contextmanager
def _flood(server: Server, prompt_tokens: int, reply_tokens: int) -> Iterator[None]:
    body = {"prompt": [100] * prompt_tokens, "max_tokens": reply_tokens, "ignore_eos": True}
    done = threading.Event()

    def send() -> None:
        while not done.is_set():
            server.call(TEXT, body | {"cache_mode": "off"}, "flood")

    clients = [threading.Thread(target=send) for _ in range(FLOOD_CLIENTS)]
    for client in clients:
        client.start()
    time.sleep(1)
    yield
    done.set()
    for client in clients:
        client.join()


def _floods(server: Server) -> str:
    def first_tokens() -> list[float]:
        bodies = (
            {"prompt": [200] * n, "max_tokens": 1, "cache_mode": "off"} for n in (30, 300, 2000)
        )
        return [_milliseconds(server, TEXT, json.dumps(b).encode(), 7, 0.1) for b in bodies]

    alone = first_tokens()
    rows = [["None", *(f"{time:.0f} ms" for time in alone)]]
    for name, shape in {
        "Prompts of 1,000 tokens": (1000, 1),
        "Replies of 200 tokens": (8, 200),
    }.items():
        with _flood(server, *shape):
            pairs = zip(first_tokens(), alone, strict=True)
        rows.append([name, *(f"{busy:.0f} ms, {busy / calm:.1f}x" for busy, calm in pairs)])
    return page.table(["Flood", "First token of 30", "Of 300", "Of 2,000"], rows)


def _layer(server: Server) -> str:
    def chat(text: str, **options: object) -> bytes:
        return json.dumps({"messages": [{"role": "user", "content": text}], **options}).encode()

    prose = reference.prose()
    cases = {
        "A short chat, through all but the engine": ("/tokenize", chat("Hello there"), 200),
        "Refusing 8 MB of text": ("/v1/chat/completions", chat((prose * 500)[:7_900_000]), 5),
        "Refusing 300 KB of text": ("/v1/chat/completions", chat((prose * 50)[:300_000]), 5),
        "Refusing 8 MB of brackets": (TEXT, b"[" * 8_000_000, 5),
        "Refusing 9 MB": (TEXT, b" " * 9_000_000, 5),
    }
    rows = [[name, f"{_milliseconds(server, *case):.2f} ms"] for name, case in cases.items()]
    return page.table(["Request", "Round trip"], rows)


def measure() -> str:
    with tempfile.TemporaryDirectory() as scratch:
        config = Path(scratch) / "sordino.toml"
        digests = {name: hashlib.sha256(name.encode()).hexdigest() for name in ("quiet", "flood")}
        tables = (f'[[tenants]]\nname = "{n}"\nkey_sha256 = "{d}"\n' for n, d in digests.items())
        config.write_text("".join(tables))
        with Server(Model("135M").folder(), "--config", config) as server:
            return f"{_layer(server)}\n{_floods(server)}"
