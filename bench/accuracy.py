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
            kl = {
                weights: reference.mean_kl(truth, probe.logits(folder, ids, weights, first))
                for weights in ("f32", "bf16", "int8")
            }
            on_avx2 = probe.logits(folder, ids, "int8", first, 64, "--avx2")
            kl["avx2"] = reference.mean_kl(truth, on_avx2)
            with Peer(LlamaCpp, model.q8_0(), tokens) as llama:
                q8_0 = reference.mean_kl(truth, llama.call("logits", ids, first))
            figures = [f"{value:.2g}" for value in (*kl.values(), q8_0)]
            worst = max(kl["int8"], kl["avx2"]) / q8_0
            rows.append([model.size, f"{tokens:,}", *figures, f"{worst:.2f}x"])
    heads = ["Model", "Tokens", "f32", "bf16", "int8", "int8, AVX2 kernels", "llama.cpp Q8_0"]
    heads.append("Worse int8 over Q8_0")
    return page.table(heads, rows)
