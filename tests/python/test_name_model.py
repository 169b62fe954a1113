"""The name model against transformers, on a tiny BERT with random weights."""

import json
import random
import shutil
import subprocess
import unicodedata
from collections import Counter

import numpy as np
import pytest
import torch
from transformers import BertConfig, BertForTokenClassification, BertTokenizer

from bench.probe import BIN
from bench.reference import prose

TOLERANCE = 1e-3  # Attention rounds its keys and values to 16 bits.
TYPES = {"MISC": "OTHER_NAME", "PER": "PERSON", "ORG": "ORGANIZATION", "LOC": "LOCATION"}
CLASSES = ["O"] + [f"{prefix}-{name}" for name in TYPES for prefix in "BI"]
VARIED = [
    "Krisztián Szöllösy's e-mail (k.s@example.org) cost $5.50 — «cheap», ¿no?",
    "Иван Петров, Ελένη και محمد، שרה; नमस्ते दुनिया। 東京タワーと서울 𠀋𠮷",
    "e\u0301te\u0301 soft\u00adhyphen zero\u200bwidth nul\x00l \ufffd \ue000 \x85 a\x0bb",
    "no\u00a0break\u3000wide\u2028line\r\n\ttab 👩‍👩‍👧 ½ ²",
    "[CLS] [SEP] [UNK] ##ing # ## ###",
]


def vocabulary():
    """Common substrings, and most characters: some words then fail half-way."""
    words = prose()[:20000].split() + " ".join(VARIED * 30).split()
    parts = Counter(
        ("##" if start else "") + word[start:end]
        for word in words
        for start in range(len(word))
        for end in range(start + 1, len(word) + 1)
        if word.isprintable()
    )
    chosen = random.Random(0).sample([part for part, _ in parts.most_common(4000)], 3000)
    letters = [prefix + c for c in "abcdefghijklmnoprstuvwxyé東" for prefix in ("", "##")]
    return list(dict.fromkeys(["[PAD]", "[UNK]", "[CLS]", "[SEP]", "[MASK]", *letters, *chosen]))


class Tiny:
    def __init__(self, folder):
        pieces = vocabulary()
        # No size is a multiple of the kernels' tiles.
        config = BertConfig(
            vocab_size=len(pieces),
            hidden_size=72,
            intermediate_size=100,
            num_hidden_layers=2,
            num_attention_heads=3,
            id2label=dict(enumerate(CLASSES)),
        )
        torch.manual_seed(0)
        self.network = BertForTokenClassification(config).eval().requires_grad_(False)
        for name, values in self.network.named_parameters():
            values.normal_(float(name.endswith("LayerNorm.weight")), 0.15)
        self.network.save_pretrained(folder)
        (folder / "vocab.txt").write_text("\n".join(pieces) + "\n", encoding="utf-8")
        (folder / "tokenizer_config.json").write_text('{"do_lower_case": false}')
        self.tokenizer = BertTokenizer.from_pretrained(folder, split_special_tokens=True)
        self.folder = folder

    def encode(self, text):
        return self.tokenizer(text, add_special_tokens=False)

    def logits(self, ids):
        framed = [self.tokenizer.cls_token_id, *ids, self.tokenizer.sep_token_id]
        return self.network(torch.tensor([framed])).logits[0, 1:-1].numpy()


@pytest.fixture(scope="module")
def tiny(tmp_path_factory):
    return Tiny(tmp_path_factory.mktemp("bert"))


def run(folder, mode, texts):
    lines = "".join(json.dumps(text) + "\n" for text in texts)
    command = [BIN / "sordino_name_model_probe", folder, mode]
    return subprocess.run(command, input=lines, capture_output=True, text=True, timeout=300)


def probe(folder, mode, texts):
    result = run(folder, mode, texts)
    assert result.returncode == 0, result.stderr
    return [json.loads(line) for line in result.stdout.splitlines()]


def logits_of(tiny, weights, text):
    return np.reshape(probe(tiny.folder, weights, [text]), (-1, len(CLASSES)))


def text_of(count):
    """That many pieces."""
    return " ".join(random.Random(count).choices("abcdefghijklmnop", k=count))


def assert_same_pieces(tiny, texts):
    for text, ids in zip(texts, probe(tiny.folder, "pieces", texts), strict=True):
        assert ids == tiny.encode(text).input_ids, repr(text[:200])


def test_pieces_of_varied_text(tiny):
    long_words = [letter * count for letter in "aé" for count in (100, 101, 300)]
    rng = random.Random(1)
    fragments = [*"".join(VARIED), *prose()[:2000].split(), *" " * 50]
    mixtures = ["".join(rng.choices(fragments, k=rng.randrange(60))) for _ in range(500)]
    assert_same_pieces(tiny, ["", " ", *VARIED, *long_words, *mixtures, prose()])


def test_pieces_of_every_settled_character(tiny):
    """The reference's Unicode is older than ours, so later characters are left out."""
    characters = [
        c
        for c in map(chr, range(0x30000))
        if unicodedata.ucd_3_2_0.category(c) == unicodedata.category(c) not in ("Cn", "Cs")
    ]
    texts = [f"a{c}b" for c in characters]
    assert_same_pieces(tiny, [" ".join(texts[i : i + 500]) for i in range(0, len(texts), 500)])


@pytest.mark.parametrize("count", [1, 15, 100, 222])
def test_logits_of_one_window(tiny, count):
    text = text_of(count)
    expected = tiny.logits(tiny.encode(text).input_ids)
    np.testing.assert_allclose(logits_of(tiny, "f32", text), expected, atol=TOLERANCE)
    assert 0 < np.abs(logits_of(tiny, "int8", text) - expected).mean() < 0.05


@pytest.mark.parametrize(
    "windows",
    [
        ["a b\n\n", "c\r\n \r\n", text_of(150)],
        [f"{text_of(19)}. {text_of(3)}? ", f"{text_of(25)} Mr. Xa e.g. ab.\n", "a"],
        [text_of(222) + " ", text_of(130) + "\n", text_of(222) + " ", "a b"],
        ["a\n\n"] * 100,
    ],
    ids=["paragraphs", "sentences", "no sentences", "tiny"],
)
def test_each_piece_has_the_logits_of_its_window(tiny, windows):
    expected = np.concatenate([tiny.logits(tiny.encode(text).input_ids) for text in windows])
    np.testing.assert_allclose(logits_of(tiny, "f32", "".join(windows)), expected, atol=TOLERANCE)


def test_each_word_has_the_type_of_its_first_piece(tiny):
    text = " ".join(VARIED) + prose()[:3000]
    (result,) = probe(tiny.folder, "labels", [text])
    found = [[None, *result["types"]][label] for label in result["labels"]]
    assert len(found) == len(text.encode())
    encoding, classes = tiny.encode(text), logits_of(tiny, "int8", text).argmax(-1)
    for word in set(encoding.word_ids()):
        first, end = (len(text[:place].encode()) for place in encoding.word_to_chars(word))
        name = CLASSES[classes[encoding.word_to_tokens(word).start]]
        assert set(found[first:end]) == {TYPES.get(name[2:])}
    assert len(set(found)) > 2


@pytest.mark.parametrize(
    ("file", "change", "cause"),
    [
        ("config.json", {"model_type": "roberta"}, '"model_type" is "roberta"'),
        ("config.json", {"architectures": ["BertForMaskedLM"]}, "BertForMaskedLM"),
        ("config.json", {"hidden_act": "relu"}, '"hidden_act" is "relu"'),
        ("config.json", {"position_embedding_type": "relative_key"}, "relative_key"),
        ("config.json", {"num_attention_heads": 5}, "must divide"),
        ("config.json", {"id2label": {"0": "LABEL_0"}}, 'no label "O"'),
        ("config.json", {"id2label": {"1": "O"}}, "no label 0"),
        ("config.json", {"vocab_size": 10}, "vocab.txt has"),
        ("config.json", {"num_hidden_layers": 3}, "no tensor bert.encoder.layer.2"),
        ("config.json", {"intermediate_size": 64}, "has shape [100, 72]"),
        ("tokenizer_config.json", {"do_lower_case": None}, '"do_lower_case" is true'),
        ("tokenizer_config.json", {"tokenizer_class": "BertJapaneseTokenizer"}, "Japanese"),
        ("vocab.txt", "[CLS]\n[SEP]\n", "[UNK] is missing"),
        ("vocab.txt", "a" * 200, "line 1 has over 128 bytes"),
    ],
)
def test_refusals(tiny, tmp_path, file, change, cause):
    path = shutil.copytree(tiny.folder, tmp_path / "model") / file
    if isinstance(change, dict):
        change = json.dumps(json.loads(path.read_text()) | change)
    path.write_text(change)
    result = run(path.parent, "labels", [])
    assert result.returncode == 1
    (line,) = result.stderr.splitlines()
    assert cause in line
