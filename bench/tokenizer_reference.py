"""Hugging Face's tokenizers, in the installed version or in 1.0.

The two cannot be imported together, so 1.0 gets its own folder and runs this file as a program.
"""

import json
import os
import subprocess
import sys
import time
from collections.abc import Callable
from pathlib import Path
from typing import Any

import tokenizers

NEWEST = "tokenizers==1.0.1"
NEWEST_FOLDER = Path(__file__).resolve().parent.parent / ".env" / "tokenizers-1.0"
SECONDS_PER_TIMING = 0.1
SHORTEST_BATCH_SECONDS = 0.0005


def load(file: Path) -> Any:
    tokenizer: Any = tokenizers.Tokenizer.from_file(str(file))
    return tokenizer.compile() if hasattr(tokenizer, "compile") else tokenizer


def fastest(run: Callable[[], object]) -> float:
    """In seconds of CPU time. Calls go in batches that are long enough for that clock."""
    times: list[float] = []
    calls = 1
    end = time.process_time() + SECONDS_PER_TIMING
    while (start := time.process_time()) < end or not times:
        for _ in range(calls):
            run()
        elapsed = time.process_time() - start
        if elapsed < SHORTEST_BATCH_SECONDS:
            calls *= 2
        else:
            times.append(elapsed / calls)
    return min(times)


def ids(tokenizer: Any, text: str) -> list[int]:
    return list(tokenizer.encode(text, add_special_tokens=False).ids)


def seconds(tokenizer: Any, text: str) -> float:
    return fastest(lambda: tokenizer.encode(text, add_special_tokens=False))


def newest_reference(function: str, file: Path, texts: list[str]) -> Any:
    """What `ids` or `seconds` gives for each text under tokenizers 1.0."""
    if not (NEWEST_FOLDER / "tokenizers").exists():
        install = ["pip", "install", "--quiet", "--no-deps", "--target", str(NEWEST_FOLDER), NEWEST]
        subprocess.run([sys.executable, "-m", *install], check=True)
    answer = subprocess.run(
        [sys.executable, __file__, function, str(file)],
        input=json.dumps(texts).encode(),
        env=os.environ | {"PYTHONPATH": str(NEWEST_FOLDER)},
        stdout=subprocess.PIPE,
        check=True,
    )
    return json.loads(answer.stdout)


def main() -> None:
    functions: dict[str, Callable[[Any, str], object]] = {"ids": ids, "seconds": seconds}
    tokenizer = load(Path(sys.argv[2]))
    print(json.dumps([functions[sys.argv[1]](tokenizer, text) for text in json.load(sys.stdin)]))


if __name__ == "__main__":
    main()
