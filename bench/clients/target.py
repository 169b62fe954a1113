"""The server that the clients call."""

import contextlib
import functools
import hashlib
import subprocess
import tempfile
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from bench.models import Model
from bench.server import Server

MODEL = Model("135M").name
KEY = "sk-clients"
CHAT = "/v1/chat/completions"
QUESTION = "What is the capital of France?"
MESSAGES: list[Any] = [{"role": "user", "content": QUESTION}]
PROMPT = "The capital of France is"
GREEDY: dict[str, Any] = {"temperature": 0, "max_tokens": 24}

_CONFIG = f"""allow_grammars = true

[[tenants]]
name = "clients"
key_sha256 = "{hashlib.sha256(KEY.encode()).hexdigest()}"
"""


def model_folder() -> Path:
    return Model("135M").folder()


@contextlib.contextmanager
def serve(*options: object) -> Iterator[Server]:
    with tempfile.TemporaryDirectory() as folder:
        config = Path(folder, "sordino.toml")
        config.write_text(_CONFIG)
        options += ("--config", config, "--cache-memory", "512MiB", "--drain-seconds", 1)
        with Server(MODEL, *options) as server:
            yield server


@functools.cache
def answer(server: Server) -> str:
    """The greedy reply to MESSAGES, over plain HTTP."""
    reply = server.call(CHAT, {"messages": MESSAGES} | GREEDY, KEY)
    text: str = reply["choices"][0]["message"]["content"]
    assert "Paris" in text, text
    return text


def run(*command: object) -> str:
    """Returns what the command printed, and fails with that if it does."""
    done = subprocess.run(
        list(map(str, command)),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        timeout=300,
    )
    assert done.returncode == 0, done.stdout
    return done.stdout
