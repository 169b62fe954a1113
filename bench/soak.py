"""Runs 64 clients of 8 tenants on a small cache, and checks every reply against a cold one."""

import argparse
import hashlib
import json
import random
import re
import signal
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from bench.server import Server, fetch

CLIENTS, TENANTS = 64, 8
CHAT = "/v1/chat/completions"
LOCKER = "My locker is L-{}. Which is mine?"
NOTE = "The harbour office opens at nine, and closes when the last ferry of the day is in. "


@dataclass
class Tally:
    replies: int = 0
    hits: int = 0
    disconnects: int = 0
    resident_mb: list[float] = field(default_factory=list)


def _bodies(tenant: int) -> list[dict[str, Any]]:
    """The longest is over one of OTRO's chunks."""
    texts = [f"Part {i}. {NOTE * n}{LOCKER.format(tenant)}" for i, n in enumerate((0, 2, 9, 51))]
    options = {"max_tokens": 12, "seed": tenant, "ignore_eos": True}
    return [{"messages": [{"role": "user", "content": text}], **options} for text in texts]


def _config(folder: Path) -> Path:
    path = folder / "sordino.toml"
    digests = {i: hashlib.sha256(f"t{i}".encode()).hexdigest() for i in range(TENANTS)}
    tables = (f'[[tenants]]\nname = "t{i}"\nkey_sha256 = "{key}"\n' for i, key in digests.items())
    path.write_text("".join(tables))
    return path


def _text(events: Any) -> str:
    return "".join(event["choices"][0]["delta"].get("content", "") for event in events)


def run(model: str | Path, seconds: float, backend: str = "scan", cache: str = "8MiB") -> Tally:
    """Fails at a wrong reply, a hang or an unclean stop."""
    tally, lock = Tally(), threading.Lock()

    def client(number: int) -> None:
        generator, key = random.Random(number), f"t{number % TENANTS}"
        while time.monotonic() < deadline:
            body, expected = generator.choices(cases[number % TENANTS], [8, 6, 4, 1])[0]
            way = generator.choice(["whole", "whole", "stream", "stream", "hang up"])
            hit = False
            if way == "whole":
                reply = server.call(CHAT, body, key)
                assert reply["choices"][0]["message"]["content"] == expected
                hit = reply["usage"]["prompt_tokens_details"]["cached_tokens"] > 0
            elif way == "stream":
                assert _text(server.stream(CHAT, body, key)) == expected
            else:
                endless = body | {"stream": True, "max_tokens": None}
                with fetch(server.url + CHAT, endless, key) as response:
                    response.read(generator.randrange(2000))
            with lock:
                tally.replies += way != "hang up"
                tally.disconnects += way == "hang up"
                tally.hits += hit

    def cold(tenant: int, body: dict[str, Any]) -> str:
        return _text(server.stream(CHAT, body | {"cache_mode": "off"}, f"t{tenant}"))

    options = ["--cache-memory", cache, "--tokenizer-backend", backend]
    with (
        tempfile.TemporaryDirectory() as scratch,
        Server(model, "--config", _config(Path(scratch)), *options) as server,
        ThreadPoolExecutor(CLIENTS) as pool,
    ):
        cases = [[(body, cold(i, body)) for body in _bodies(i)] for i in range(TENANTS)]
        deadline = time.monotonic() + seconds
        clients = [pool.submit(client, number) for number in range(CLIENTS)]
        for step in range(10):
            time.sleep(seconds / 10)
            pages = int(Path(f"/proc/{server.process.pid}/statm").read_text().split()[1])
            tally.resident_mb.append(round(pages * 4096 / 1e6, 1))
            server.process.send_signal(signal.SIGHUP)
            url = f"{server.admin_url}/tenants/t{step % TENANTS}"
            assert json.load(fetch(url, method="DELETE"))["deleted"]
        for running in clients:
            running.result()
        server.process.terminate()
        assert server.process.wait(60) == 0, re.sub(r'(?m)^\{"time.*\n', "", server.log())
    return tally


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m bench.soak", description=__doc__)
    parser.add_argument("--model", default="HuggingFaceTB/SmolLM2-135M-Instruct")
    parser.add_argument("--cache-memory", default="128MiB")
    parser.add_argument("--seconds", type=float, default=600)
    parser.add_argument("--backend", choices=["scan", "otro"], default="scan")
    arguments = parser.parse_args()
    print(run(arguments.model, arguments.seconds, arguments.backend, arguments.cache_memory))


if __name__ == "__main__":
    main()
