"""Calls sordino_tokenizer_probe, for what `sordino tokenize` does not give: offsets and times."""

import json
import subprocess
from collections.abc import Iterable
from pathlib import Path
from typing import Any

from bench.probe import BIN


def ask(file: Path, requests: Iterable[object]) -> tuple[Any, list[Any]]:
    """Facts about the tokenizer, and an answer for each request."""
    stdin = "".join(json.dumps(request) + "\n" for request in requests).encode()
    command = [str(BIN / "sordino_tokenizer_probe"), str(file)]
    stdout = subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout
    about, *answers = map(json.loads, stdout.splitlines())
    return about, answers
