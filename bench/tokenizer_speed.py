"""Encoding time on one core, over that of Hugging Face's tokenizers.

Usage: python -m bench.tokenizer_speed DATA [--growth] [VOCABULARY...]

DATA is as for bench.tokenizer_check. Every figure is the fastest of many runs on one text, in CPU
time, so Hugging Face's word cache is warm. Sordino has no cache.
"""

import argparse
import inspect
import tempfile
import textwrap
from collections.abc import Sequence
from pathlib import Path

from bench import page
from bench import tokenizer_reference as reference
from bench.tokenizer_check import local_vocabularies, read_texts
from bench.tokenizer_client import ask

VOCABULARIES = ("llama-3.1", "qwen3", "gemma-3", "phi-3")
SIZES = {"256 B": 256, "4 KiB": 4 << 10, "32 KiB": 32 << 10}
GROWTH_SIZES = {"100 KB": 10**5, "1 MB": 10**6, "10 MB": 10**7}
CJK_LANGUAGES = ("cmn", "jpn", "kor", "yue")


def corpora(data: Path) -> dict[str, str]:
    texts = read_texts(data)

    def joined(*prefixes: str) -> str:
        return "\n".join(
            text for p in prefixes for name, text in texts.items() if name.startswith(p)
        )

    return {
        "prose": joined("udhr/eng/", "markdown/tab"),
        "code": inspect.getsource(textwrap)[4096:] + inspect.getsource(argparse),
        "CJK": joined(*(f"udhr/{language}" for language in CJK_LANGUAGES)),
    }


def cut(text: str, size: int) -> str:
    """The first `size` bytes, going round again if it is shorter."""
    whole = text.encode()
    return (whole * (size // len(whole) + 1))[:size].decode(errors="ignore")


def our_seconds(file: Path, texts: Sequence[str]) -> dict[str, list[float]]:
    """By CPU class."""
    classes = ask(file, [])[0]["cpu_classes"]
    timing = {"seconds": reference.SECONDS_PER_TIMING}
    _, answers = ask(file, [{"text": t, "cpu_class": c} | timing for c in classes for t in texts])
    times = iter(answer["seconds"] for answer in answers)
    return {name: [next(times) for _ in texts] for name in classes}


def markdown(rows: list[dict[str, str]]) -> str:
    return page.table(list(rows[0]), [list(row.values()) for row in rows])


def ratio_table(data: Path, vocabularies: Sequence[str] = VOCABULARIES) -> str:
    """A Markdown table: our time over that of tokenizers 0.23, and in brackets over 1.0's."""
    cases = [(size, *corpus) for corpus in corpora(data).items() for size in SIZES]
    texts = [cut(text, SIZES[size]) for size, _, text in cases]
    rows: dict[tuple[str, str, str], dict[str, str]] = {}
    with tempfile.TemporaryDirectory() as scratch:
        files = local_vocabularies(data, Path(scratch))
        for name in vocabularies:
            tokenizer = reference.load(files[name])
            old = [reference.seconds(tokenizer, text) for text in texts]
            new = reference.newest_reference("seconds", files[name], texts)
            for cpu, ours in our_seconds(files[name], texts).items():
                for i, (size, kind, _) in enumerate(cases):
                    head = {"CPU class": cpu, "Vocabulary": name, "Text": kind}
                    row = rows.setdefault((cpu, name, kind), head)
                    row[size] = f"{ours[i] / old[i]:.2f}x ({ours[i] / new[i]:.1f}x)"
                    if size == "4 KiB":
                        times = (f"{t[i] / SIZES[size] * 1e9:.0f}" for t in (ours, old, new))
                        row["ns a byte at 4 KiB: ours / 0.23 / 1.0"] = " / ".join(times)
    return markdown(sorted(rows.values(), key=lambda row: row["CPU class"]))


def growth_table(data: Path, vocabularies: Sequence[str] = VOCABULARIES) -> str:
    """A Markdown table: the tables' size, and the time and memory for each byte of long texts."""
    prose = corpora(data)["prose"]
    rows = []
    with tempfile.TemporaryDirectory() as scratch:
        files = local_vocabularies(data, Path(scratch))
        for name in vocabularies:
            timing = {"seconds": reference.SECONDS_PER_TIMING}
            requests = [{"text": cut(prose, size)} | timing for size in GROWTH_SIZES.values()]
            about, answers = ask(files[name], requests)
            row = {
                "Vocabulary": name,
                "Tables": f"{about['table_bytes'] / 1e6:.1f} MB",
                "Parse": f"{about['parse_seconds']:.2f} s",
                "Compile": f"{about['compile_seconds']:.2f} s",
            }
            for (label, size), answer in zip(GROWTH_SIZES.items(), answers, strict=True):
                nanoseconds, memory = answer["seconds"] / size * 1e9, answer["peak_bytes"] / size
                row[f"{label}, for each byte"] = f"{nanoseconds:.0f} ns, {memory:.0f} B"
            rows.append(row)
    return markdown(rows)


def main() -> None:
    parser = argparse.ArgumentParser(description="Times the tokenizer beside Hugging Face's.")
    parser.add_argument("data", type=Path)
    parser.add_argument("vocabularies", nargs="*", default=VOCABULARIES)
    parser.add_argument("--growth", action="store_true", help="measure long texts instead")
    arguments = parser.parse_args()
    table = growth_table if arguments.growth else ratio_table
    print(table(arguments.data, arguments.vocabularies), end="")


if __name__ == "__main__":
    main()
