"""Calls sordino_probe, which runs the decoder without the server."""

import json
import os
import subprocess
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np
from numpy.typing import NDArray

BIN = Path(os.environ.get("BUILD", Path(__file__).resolve().parent.parent / "build")) / "bin"

Logits = NDArray[np.float32]  # [positions][vocabulary]


def _run(arguments: Sequence[object], stdin: str = "") -> bytes:
    command = [str(BIN / "sordino_probe"), *map(str, arguments)]
    return subprocess.run(command, input=stdin.encode(), stdout=subprocess.PIPE, check=True).stdout


def logits(
    model: str | Path,
    ids: Sequence[int],
    weights: str,
    first: int = 0,
    step: int = 64,
    *options: str,
) -> Logits:
    """Of the positions from `first` on, which are computed `step` at a time."""
    arguments = ["logits", model, "--weights", weights, "--first-output", first, "--step", step]
    arguments += options
    raw = _run(arguments, json.dumps(list(ids)))
    return np.frombuffer(raw, np.float32).reshape(len(ids) - first, -1)


def chunks(model: Path, requests: Sequence[object], reply_tokens: int) -> list[Any]:
    """See probe/chunks.h."""
    lines = "".join(json.dumps(request) + "\n" for request in requests)
    results = _run(["chunks", model, "--decode", reply_tokens], lines)
    return [json.loads(line) for line in results.splitlines()]


def measure(*arguments: object) -> Any:
    return json.loads(_run(arguments))
