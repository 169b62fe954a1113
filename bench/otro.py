"""The tokenizer's back ends, beside the other designs of OTRO's evaluation."""

import gzip
import json
import math
import subprocess
import tempfile
from collections import Counter
from pathlib import Path
from typing import Any

from bench import page
from bench import tokenizer_reference as reference
from bench.probe import BIN
from bench.tokenizer_check import local_vocabularies
from bench.tokenizer_speed import VOCABULARIES, corpora, cut

SIZES = [4 << 10, 32 << 10]
SEEN = {
    "No ORAM": "trace",
    "No padding": "accesses",
    "Padded epochs": "epochs",
    "Lengths in bytes and tokens": "lengths",
}


def _probe(mode: str, file: Path, texts: list[str]) -> Any:
    command = [str(BIN / "sordino_oram_probe"), mode, str(file)]
    stdin = json.dumps(texts).encode()
    return json.loads(
        subprocess.run(command, input=stdin, stdout=subprocess.PIPE, check=True).stdout
    )


def designs(data: Path) -> str:
    texts = [cut(corpora(data)["prose"], size) for size in SIZES]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        files = local_vocabularies(data, Path(scratch))
        for name in VOCABULARIES:
            tokenizer = reference.load(files[name])
            theirs = [reference.seconds(tokenizer, text) for text in texts]
            results = _probe("times", files[name], texts)
            for result in results:
                pairs = zip(result["seconds"], theirs, strict=True)
                row = [
                    name,
                    result["name"],
                    *(f"{a * 1e3:,.2f} ms, {a / b:.2f}x" for a, b in pairs),
                ]
                ours, plain = (min(r["first_token"]) for r in (result, results[0]))
                row += [f"{ours * 1e3:.0f} ms, {ours / plain - 1:+.1%}"]
                row += [f"{result['rate'] / 1e6:.2f}", f"{result['bytes'] / 1e6:.1f}"]
                rows.append([*row, f"{result['start']:.2f} s"])
    heads = ["Vocabulary", "Design", "4 KiB", "32 KiB", "First token", "Sustained, MB/s"]
    return page.table([*heads, "Memory, MB", "Start"], rows)


def residual_bits(data: Path) -> str:
    """What is left of a prompt's entropy, once the host has seen one thing about it."""
    texts: set[str] = set()
    for file in data.glob("qa/*.jsonl.gz"):
        with gzip.open(file, "rt", encoding="utf-8") as lines:
            texts |= {text for line in lines for text in json.loads(line)["passages"]}
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        files = local_vocabularies(data, Path(scratch))
        for name in VOCABULARIES:
            seen = _probe("traces", files[name], sorted(texts))
            alike = [Counter(one[key] for one in seen).values() for key in SEEN.values()]
            bits = (sum(n * math.log2(n) for n in sizes) / len(texts) for sizes in alike)
            rows.append([name, *(f"{value:.2f}" for value in bits)])
    return page.table([f"Of {math.log2(len(texts)):.1f} bits", *SEEN], rows)
