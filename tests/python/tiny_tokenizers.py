"""Small vocabularies in each family's configuration, and text that is hard on them."""

import json
import random

from tokenizers import AddedToken, Regex, Tokenizer, decoders, models, normalizers, processors
from tokenizers import pre_tokenizers as pre
from tokenizers.trainers import BpeTrainer

CONTRACTIONS = r"(?i:'s|'t|'re|'ve|'m|'ll|'d)"
SPACES = r"\s*[\r\n]+|\s+(?!\S)|\s+"
PREFIX = r"[^\r\n\p{L}\p{N}]?"
UPPER, LOWER = r"[\p{Lu}\p{Lt}\p{Lm}\p{Lo}\p{M}]", r"[\p{Ll}\p{Lm}\p{Lo}\p{M}]"
OTHERS = r" ?[^\s\p{L}\p{N}]+"
LLAMA3 = rf"{CONTRACTIONS}|{PREFIX}\p{{L}}+|\p{{N}}{{1,3}}|{OTHERS}[\r\n]*|{SPACES}"
QWEN = LLAMA3.replace("{1,3}", "")
GPT_OSS = (
    rf"{PREFIX}{UPPER}*{LOWER}+{CONTRACTIONS}?|{PREFIX}{UPPER}+{LOWER}*{CONTRACTIONS}?"
    rf"|\p{{N}}{{1,3}}|{OTHERS}[\r\n/]*|{SPACES}"
)

# Characters that tokenizers 0.23 normalizes as today's Unicode does.
PLAIN = [
    *"aaesStTlLdmrveAZ   \n\n\r\t'''/.!_0127",
    *"éſǅʰ水٣²Ⅷ\u00a0\u2003\u0085\u0301\u0323\u0903▁😀\x04\0",
    *["'s", "'ll", "'RE", "the ", "    ", "\r\n", "\u1100\u1161", "\u11a8", "각", "\u0958", "ǖ"],
]
MARKERS = ["<s>", "</s>", "<|im_end|>", "<|user|>", "<think>", "<mask>", "word", "<|", "𓆏"]
WHOLE_WORDS = [" nhiều", " việc"]


def random_text(rng, atoms, most):
    few = rng.sample(atoms, rng.choice([3, 6, 12, len(atoms)]))
    return "".join(rng.choices(few, k=rng.randint(0, most)))


def _train(pre_tokenizer, normalizer=None, alphabet=()):
    """Nothing splits the training text, so tokens cross every border that an encoder could miss."""
    rng = random.Random(5)
    corpus = [random_text(rng, PLAIN, 12) for _ in range(6000)]
    corpus += [run * n for run in (" ", "-", "q", "水") for n in range(2, 41) for _ in range(5)]
    tokenizer = Tokenizer(models.BPE())
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    trainer = BpeTrainer(vocab_size=3000, initial_alphabet=list(alphabet), show_progress=False)
    tokenizer.train_from_iterator(corpus, trainer)
    model = json.loads(tokenizer.to_str())["model"]
    return list(model["vocab"]), [tuple(pair) for pair in model["merges"]]


def _bpe(tokens, merges, **options):
    return Tokenizer(models.BPE({token: i for i, token in enumerate(tokens)}, merges, **options))


def _every_merge(tokens):
    """As converters from SentencePiece and tiktoken write them: out of order, and many a token."""
    known = set(tokens)
    splits = ((token[:i], token[i:]) for token in tokens for i in range(1, len(token)))
    return [pair for pair in splits if known.issuperset(pair)]


def _byte_level(*steps, lacks="", whole_words=(), prefix_space=False):
    plain = pre.ByteLevel(add_prefix_space=False, use_regex=False)
    tokens, merges = _train(plain, alphabet=sorted(pre.ByteLevel.alphabet()))
    tokens = [token for token in tokens if not set(token) & set(lacks)]
    merges = [pair for pair in merges if not set("".join(pair)) & set(lacks)]
    if whole_words:
        merges = _every_merge(tokens)
        tokens += [plain.pre_tokenize_str(word)[0][0] for word in whole_words]
    tokenizer = _bpe(tokens, merges, ignore_merges=bool(whole_words))
    splits = not any(isinstance(step, pre.Split) for step in steps)
    last = pre.ByteLevel(add_prefix_space=prefix_space, use_regex=splits)
    tokenizer.pre_tokenizer = pre.Sequence([*steps, last]) if steps else last
    tokenizer.decoder = decoders.ByteLevel()
    return tokenizer


def _sentencepiece(normalizer=None, pre_tokenizer=None, strips=True):
    tokens, _ = _train(None, normalizers.Replace(" ", "▁"))
    tokens = [token for token in tokens if not set(token) & set("\n😀")]
    fallback = ["<unk>", *(f"<0x{byte:02X}>" for byte in range(256))]
    options = {"unk_token": "<unk>", "byte_fallback": True, "fuse_unk": True}
    tokenizer = _bpe(fallback + tokens, _every_merge(tokens), **options)
    tokenizer.normalizer, tokenizer.pre_tokenizer = normalizer, pre_tokenizer
    steps = [decoders.Replace("▁", " "), decoders.ByteFallback(), decoders.Fuse()]
    tokenizer.decoder = decoders.Sequence(steps + [decoders.Strip(" ", 1, 0)] * strips)
    return tokenizer


def _add(tokenizer, *contents, special=False, normalized=False, **options):
    tokens = [AddedToken(c, special=special, normalized=normalized, **options) for c in contents]
    tokenizer.add_tokens(tokens)


def build(family):
    replace = normalizers.Replace(" ", "▁")
    prepend = normalizers.Sequence([normalizers.Prepend("▁"), replace])
    match family:
        case "gpt2":
            tokenizer = _byte_level()
        case "roberta":
            tokenizer = _byte_level(prefix_space=True)
            _add(tokenizer, "<mask>", lstrip=True)
            _add(tokenizer, "word", single_word=True, rstrip=True)
        case "smollm2":
            tokenizer = _byte_level(pre.Digits(individual_digits=True), lacks="Ą")
        case "llama3":
            tokenizer = _byte_level(pre.Split(Regex(LLAMA3), "isolated"), whole_words=WHOLE_WORDS)
        case "gpt-oss":
            tokenizer = _byte_level(pre.Split(Regex(GPT_OSS), "isolated"), whole_words=WHOLE_WORDS)
        case "qwen":
            tokenizer = _byte_level(pre.Split(Regex(QWEN), "isolated"))
            tokenizer.normalizer = normalizers.NFC()
            _add(tokenizer, "<think>", "<|")
            _add(tokenizer, "e\u0301水", normalized=True)
        case "llama2":
            tokenizer = _sentencepiece(prepend)
        case "phi3":
            tokenizer = _sentencepiece(prepend)
            _add(tokenizer, "<|user|>", special=True, rstrip=True)
        case "mistral":
            tokenizer = _sentencepiece(None, pre.Metaspace(prepend_scheme="first", split=False))
        case "metaspace":
            tokenizer = _sentencepiece(None, pre.Metaspace(prepend_scheme="always", split=True))
        case "gemma":
            tokenizer = _sentencepiece(replace, pre.Split(" ", "merged_with_previous"), False)
            _add(tokenizer, "\n", "\n\n", "\n\n\n", "▁▁", "▁▁▁▁", "<mask>")
    _add(tokenizer, "<s>", "</s>", special=True, normalized=family in ("gpt2", "llama2"))
    _add(tokenizer, "<|im_end|>", special=True)
    if family in ("llama3", "llama2", "mistral", "gemma", "roberta"):
        ends = [(name, tokenizer.token_to_id(name)) for name in ("<s>", "</s>")]
        single = "<s> $A </s>" if family == "roberta" else "<s> $A"
        tokenizer.post_processor = processors.TemplateProcessing(single, special_tokens=ends)
    return tokenizer


FAMILIES = [
    *("gpt2", "roberta", "smollm2", "llama3", "gpt-oss", "qwen"),
    *("llama2", "phi3", "mistral", "metaspace", "gemma"),
]
