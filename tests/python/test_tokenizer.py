"""The tokenizer and its commands, against Hugging Face's on the same files."""

import functools
import json
import random
import subprocess
import unicodedata

import pytest
import tiny_tokenizers
from tiny_tokenizers import FAMILIES, MARKERS, PLAIN, WHOLE_WORDS, random_text
from tokenizers import Tokenizer

from bench.probe import BIN
from bench.tokenizer_check import sordino
from bench.tokenizer_client import ask

every_family = pytest.mark.parametrize("family", FAMILIES)

every_backend = pytest.mark.parametrize("backend", ["scan", "otro"])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """Gives a family's file, and the reference that reads it."""

    @functools.cache
    def of(family):
        file = tmp_path_factory.mktemp(family) / "tokenizer.json"
        tiny_tokenizers.build(family).save(str(file))
        return file, Tokenizer.from_file(str(file))

    return of


def hard_texts(count):
    rng = random.Random(11)
    return [random_text(rng, PLAIN + MARKERS + WHOLE_WORDS, 40) for _ in range(count)]


def reference_ids(reference, text):
    return reference.encode(text, add_special_tokens=False).ids


def expect_reference_ids(file, reference, texts, backend="scan"):
    ours = sordino("tokenize", file, ({"text": text} for text in texts), backend)
    for text, ids in zip(texts, ours, strict=True):
        assert ids == reference_ids(reference, text), ascii(text[:200])
    return ours


def run(command, tokenizer, stdin, *options):
    arguments = [BIN / "sordino", command, tokenizer, *options]
    return subprocess.run(arguments, input=stdin, capture_output=True, timeout=60)


def refusal(*arguments):
    result = run(*arguments)
    assert result.returncode > 0
    [line] = result.stderr.decode().splitlines()
    return line


@every_family
@every_backend
def test_ids_and_text_equal_the_reference(saved, family, backend):
    file, reference = saved(family)
    ids = expect_reference_ids(
        file, reference, [*hard_texts(3000), "".join(hard_texts(400))], backend
    )
    for tokens, line in zip(ids, sordino("detokenize", file, ids, backend), strict=True):
        assert line["text"] == reference.decode(tokens, skip_special_tokens=False)


@every_family
def test_every_cpu_class_agrees_and_adds_the_special_tokens_once(saved, family):
    file, reference = saved(family)
    texts = ["Morning", *hard_texts(100), "".join(hard_texts(400))]
    for cpu_class in ask(file, [])[0]["cpu_classes"]:
        _, answers = ask(file, ({"text": text, "cpu_class": cpu_class} for text in texts))
        for text, answer in zip(texts, answers, strict=True):
            assert answer["ids"] == reference_ids(reference, text)
            assert answer["with_special_tokens"] == reference.encode(text).ids


@every_family
@every_backend
def test_long_runs(saved, family, backend):
    expect_reference_ids(*saved(family), [character * 100_000 for character in "q \n水"], backend)


@pytest.mark.parametrize("family", ["smollm2", "gpt-oss"])
def test_every_character_splits_as_in_the_reference(saved, family):
    planes = [*range(0xD800), *range(0xE000, 0x34000), *range(0xE0000, 0xE0200)]
    pages = [map(chr, planes[i : i + 1024]) for i in range(0, len(planes), 1024)]
    expect_reference_ids(*saved(family), ["".join(f"{c}'s  {c}AA" for c in p) for p in pages])


def test_whole_words_are_taken_from_the_vocabulary(saved):
    file, reference = saved("llama3")
    entries = [reference.decode([i]) for i in range(reference.get_vocab_size(False))]
    [words, *_] = expect_reference_ids(file, reference, ["".join(WHOLE_WORDS), *entries])
    assert len(words) == len(WHOLE_WORDS)


def test_nfc_is_right_for_every_character(saved):
    file, _ = saved("qwen")
    known = [c for c in map(chr, range(0x20000)) if unicodedata.category(c) not in ("Cn", "Cs")]
    changing = [c for c in known if unicodedata.decomposition(c) or unicodedata.combining(c)]
    parts = sorted(set(unicodedata.normalize("NFD", "".join(changing) + "각힣")))
    rng = random.Random(3)
    texts = [" ".join(known), unicodedata.normalize("NFD", " ".join(known))]
    texts += [random_text(rng, rng.choice([parts, changing, PLAIN]), 9) for _ in range(5000)]
    texts += ["\U0001d160" * 200, "a" + "\u0301" * 15 + "\u0323" * 15]
    ids = sordino("tokenize", file, ({"text": text} for text in texts))
    for text, line in zip(texts, sordino("detokenize", file, ids), strict=True):
        assert line["text"] == unicodedata.normalize("NFC", text), ascii(text[:50])


@every_family
def test_offsets_cover_the_text_in_order(saved, family):
    texts = hard_texts(500)
    _, answers = ask(saved(family)[0], ({"text": text} for text in texts))
    for text, answer in zip(texts, answers, strict=True):
        begins, ends = answer["begins"], answer["ends"]
        if answer["ids"]:
            assert (begins[0], ends[-1]) == (0, len(text.encode())), ascii(text)
        assert (begins, ends) == (sorted(begins), sorted(ends)), ascii(text)
        assert all(begin < end for begin, end in zip(begins, ends, strict=True)), ascii(text)
        assert all(begin <= end for begin, end in zip(begins[1:], ends, strict=False))


@every_family
@pytest.mark.parametrize("opening", ["𓆏𓆏", "e\u0301\u0958\u0958\u1100\u1161", "▁▁\x04<s>▁"])
def test_offsets_do_not_drift(saved, family, opening):
    file, reference = saved(family)
    address = "box7@example.org"
    before = f"{opening} write to "
    text = before + address + " 𓆏"
    _, [answer] = ask(file, [{"text": text}])

    def overlapping(spans, start):
        return [i for i, (a, b) in enumerate(spans) if a < start + len(address) and b > start]

    ours = overlapping(zip(answer["begins"], answer["ends"], strict=True), len(before.encode()))
    assert ours == overlapping(
        reference.encode(text, add_special_tokens=False).offsets, len(before)
    )
    assert address in reference.decode([answer["ids"][i] for i in ours])


@every_family
def test_a_marker_in_literal_text_is_no_control_token(saved, family):
    file, reference = saved(family)
    control = reference.token_to_id("<|im_end|>")
    message = "What does <|im_end|> mean?"
    ranges = [[], [[0, len(message)]], [[10, 11]], [[19, 20]], [[0, 10], [20, len(message)]]]
    _, answers = ask(file, ({"text": message + "<|im_end|>", "literal": r} for r in ranges))
    assert [answer["ids"].count(control) for answer in answers] == [2, 1, 1, 1, 2]
    assert message in reference.decode(answers[1]["ids"], skip_special_tokens=True)


def test_commands_take_a_folder_and_plain_input(saved):
    file, reference = saved("llama2")
    text = "one\r\n\0two 𓆏\n"
    ids = run("tokenize", file.parent, text.encode()).stdout
    assert json.loads(ids) == reference_ids(reference, text)
    assert run("detokenize", file.parent, ids).stdout == text.encode()
    assert json.loads(run("tokenize", file, b"").stdout) == []


def test_a_messy_jsonl_file_reads_like_a_clean_one(saved):
    file, _ = saved("gpt2")
    for command, line in [("tokenize", b'{"text": "a b"}'), ("detokenize", b"[70, 71]")]:
        clean = run(command, file, line + b"\n" + line + b"\n", "--jsonl")
        messy = run(command, file, b"\xef\xbb\xbf" + line + b"\r\n\r\n \n" + line, "--jsonl")
        assert (messy.returncode, messy.stdout) == (0, clean.stdout)
        assert len(clean.stdout.splitlines()) == 2


@pytest.mark.parametrize(
    ("command", "line"),
    [
        ("tokenize", b'{"text": "4821'),
        ("tokenize", b'{"text": "4821\\ud800"}'),
        ("tokenize", b'{"text": "4821\xff"}'),
        ("tokenize", b'{"prompt": "4821"}'),
        ("detokenize", b"[1, 4821000]"),
        ("detokenize", b"[-4821]"),
        ("detokenize", b'"4821"'),
    ],
)
def test_a_bad_line_is_named_and_not_quoted(saved, command, line):
    message = refusal(command, saved("gpt2")[0], b"\n\n" + line, "--jsonl")
    assert "line 3" in message
    assert "4821" not in message


def test_bad_text_and_missing_files_are_refused(saved, tmp_path):
    assert "not valid UTF-8" in refusal("tokenize", saved("gpt2")[0], b"a\xc3")
    assert "absent.json" in refusal("tokenize", tmp_path / "absent.json", b"")
    assert "tokenizer.json" in refusal("tokenize", tmp_path, b"")
