"""H2: the threat model lists every Declassify call."""

import re
from collections import Counter
from pathlib import Path

ROOT = Path(__file__).resolve().parents[2]
# These define Declassify, and alone may tell memcheck that a value is no longer secret.
DEFINITIONS = {"oblivious/secret.h", "oblivious/mask.h"}


def sources():
    return {
        str(path.relative_to(ROOT / "src")): re.sub(r"//.*", "", path.read_text())
        for path in (ROOT / "src").rglob("*")
        if path.suffix in {".h", ".cc"}
    }


def calls_in(files):
    """Counts each (reason, file). A call whose reason is not spelled out has the reason None."""
    calls = Counter()
    for name, text in files.items():
        if name in DEFINITIONS:
            continue
        reasons = re.findall(r"\bReveal::(k\w+)\)", text)
        exits = re.findall(r"\bDeclassify\b|VALGRIND_MAKE_MEM_DEFINED", text)
        calls.update((reason, name) for reason in reasons + [None] * (len(exits) - len(reasons)))
    return calls


def listed():
    page = (ROOT / "docs" / "threat-model.md").read_text()
    return Counter(
        {
            (reason, name): int(count or 1)
            for reason, files in re.findall(r"^\| `(k\w+)` \|.*\|(.*)\|$", page, re.MULTILINE)
            for name, count in re.findall(r"`([^`]+)`(?: \((\d+)\))?", files)
        }
    )


def test_the_list_and_the_code_agree():
    assert calls_in(sources()) == listed()


def test_every_reason_is_explained():
    reasons = re.findall(r"^ +(k\w+),", sources()["oblivious/reveal.h"], re.MULTILINE)
    assert set(reasons) == {reason for reason, _ in listed()}


def test_a_new_call_is_caught():
    for call in ("Declassify(x, Reveal::kCacheHit)", "Declassify(x, why)"):
        files = sources()
        files["cache/retriever.cc"] += call
        assert (calls_in(files) - listed()).total() == 1
