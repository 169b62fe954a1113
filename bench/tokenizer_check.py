"""Compares `sordino tokenize` and `detokenize` with Hugging Face's tokenizers.

Usage: python -m bench.tokenizer_check DATA [--backend otro] [VOCABULARY...]

DATA has text/*.jsonl, and tokenizers/NAME/tokenizer.json or tokenizer.json.xz.
"""

import argparse
import json
import lzma
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Any

from huggingface_hub import hf_hub_download
from tokenizers import Tokenizer

from bench.probe import BIN
from bench.tokenizer_reference import newest_reference

MODELS = {"smollm2": "HuggingFaceTB/SmolLM2-135M-Instruct", "gpt2": "openai-community/gpt2"}


def local_vocabularies(data: Path, scratch: Path) -> dict[str, Path]:
    """The tokenizer.json of each name in DATA, unpacked into `scratch` where needed."""
    files = {}
    for file in sorted(data.glob("tokenizers/*/tokenizer.json*")):
        name = file.parent.name
        files[name] = file
        if file.suffix == ".xz":
            files[name] = scratch / f"{name}.json"
            files[name].write_bytes(lzma.decompress(file.read_bytes()))
    return files


def hub_vocabularies() -> dict[str, Path]:
    files = {}
    for name, model in MODELS.items():
        try:
            files[name] = Path(hf_hub_download(model, "tokenizer.json"))
        except OSError as error:
            print(f"skipping {model}: {type(error).__name__}", file=sys.stderr)
    return files


def read_texts(data: Path) -> dict[str, str]:
    lines = [
        line
        for file in sorted(data.glob("text/*.jsonl"))
        for line in file.read_bytes().splitlines()
    ]
    return {record["id"]: record["text"] for record in map(json.loads, lines)}


def sordino(command: str, file: Path, lines: Iterable[object], backend: str = "scan") -> list[Any]:
    stdin = "".join(json.dumps(line) + "\n" for line in lines).encode()
    arguments = [
        str(BIN / "sordino"),
        command,
        str(file),
        "--jsonl",
        "--tokenizer-backend",
        backend,
    ]
    stdout = subprocess.run(arguments, input=stdin, stdout=subprocess.PIPE, check=True).stdout
    return [json.loads(line) for line in stdout.splitlines()]


def differing(names: Iterable[str], ours: Sequence[object], theirs: Sequence[object]) -> list[str]:
    return [name for name, a, b in zip(names, ours, theirs, strict=True) if a != b]


def check(name: str, file: Path, texts: dict[str, str], backend: str) -> bool:
    reference = Tokenizer.from_file(str(file))
    if "NFC" in repr(reference.normalizer):
        # Version 0.23 normalizes by an old Unicode, and fails Unicode 16's own test.
        version, expected = "1.0", newest_reference("ids", file, list(texts.values()))
    else:
        encodings = reference.encode_batch(list(texts.values()), add_special_tokens=False)
        version, expected = "0.23", [encoding.ids for encoding in encodings]
    ids = sordino("tokenize", file, ({"text": text} for text in texts.values()), backend)
    decoded = [line["text"] for line in sordino("detokenize", file, expected, backend)]
    wrong_ids = differing(texts, ids, expected)
    wrong_text = differing(
        texts, decoded, reference.decode_batch(expected, skip_special_tokens=False)
    )
    print(f"| {name} | {version} | {sum(map(len, ids))} | {len(wrong_ids)} | {len(wrong_text)} |")
    for record in (wrong_ids + wrong_text)[:5]:
        print(f"{name} differs on {record}", file=sys.stderr)
    return not wrong_ids and not wrong_text


def main() -> int:
    parser = argparse.ArgumentParser(description="Compares the tokenizer with Hugging Face's.")
    parser.add_argument("data", type=Path)
    parser.add_argument("vocabularies", nargs="*", help="default: all")
    parser.add_argument("--backend", choices=["scan", "otro"], default="scan")
    arguments = parser.parse_args()
    texts = read_texts(arguments.data)
    if not texts:
        parser.error(f"{arguments.data} has no text/*.jsonl")
    with tempfile.TemporaryDirectory() as scratch:
        files = hub_vocabularies() | local_vocabularies(arguments.data, Path(scratch))
        if unknown := set(arguments.vocabularies) - set(files):
            parser.error(f"there is no vocabulary {min(unknown)}")
        print(f"{len(texts)} texts, {sum(len(text.encode()) for text in texts.values())} bytes\n")
        print("| Vocabulary | Ids from | Tokens | Texts with other ids | Texts decoded otherwise |")
        print("|---|---|---|---|---|")
        results = [
            check(name, files[name], texts, arguments.backend)
            for name in arguments.vocabularies or files
        ]
    return 0 if all(results) else 1


if __name__ == "__main__":
    sys.exit(main())
