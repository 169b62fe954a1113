"""How far each weight format's logits are from transformers'."""

from collections.abc import Sequence

from tokenizers import Tokenizer

from bench import page, probe, reference
from bench.models import Model
from bench.peers import LlamaCpp, Peer

SCORED = 512


def measure(models: Sequence[Model]) -> str:
    rows = []
    for model in models:
        folder = model.folder()
        text = Tokenizer.from_file(str(folder / "tokenizer.json")).encode(reference.prose()).ids
        for tokens in (512, 4096):
            ids, first = text[:tokens], tokens - SCORED
            truth = reference.logits(folder, ids, first)
            runs = [("int8",), ("int8", "--avx2")] + [("f32",)] * (tokens == SCORED)
            int8, avx2, *f32 = (
                reference.mean_kl(truth, probe.logits(folder, ids, weights, first, 64, *options))
                for weights, *options in runs
            )
            with Peer(LlamaCpp, model.q8_0(), tokens) as llama:
                q8_0 = reference.mean_kl(truth, llama.call("logits", ids, first))
            ours = [f"{kl:.4f} ({kl / q8_0:.2f}x)" for kl in (int8, avx2)]
            rows.append(
                [model.size, f"{tokens:,}", f"{q8_0:.4f}", *ours, f"{f32[0]:.1e}" if f32 else ""]
            )
    heads = ["Model", "Tokens", "llama.cpp Q8_0", "int8", "int8, AVX2 kernels", "f32"]
    return page.table(heads, rows)
