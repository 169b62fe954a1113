"""Where a forward pass spends its time, and how near each kernel is to the machine's peak."""

from collections.abc import Sequence
from typing import Any

from bench import machine, page, probe
from bench.models import Model

STEPS = 32
KERNELS = {"project": "Products", "attend": "Attention", "embed": "Embedding sweep"}


def _work(config: Any, tokens: int) -> dict[str, float]:
    """A prefill's multiply-adds, and the bytes of weights that a decode step reads."""
    hidden, layers = config["hidden_size"], config["num_hidden_layers"]
    kv = hidden // config["num_attention_heads"] * config["num_key_value_heads"]
    qkv = hidden * (hidden + 2 * kv)
    layer = qkv + hidden * (hidden + 3 * config["intermediate_size"])
    table = hidden * config["vocab_size"]
    return {
        # The last layer computes only KV, but for its last row.
        "project": tokens * ((layers - 1) * layer + qkv),
        "attend": (layers - 1) * tokens * tokens * hidden,
        "project_bytes": layers * layer + table,
        "embed_bytes": table,
    }


def _row(seconds: dict[str, float], best: dict[str, float]) -> list[str]:
    """`best` is the seconds that a kernel would take at the machine's peak."""
    cells = [
        f"{seconds[kernel] / seconds['total']:.0%}"
        + (f" ({best[kernel] / seconds[kernel]:.0%})" if kernel in best else "")
        for kernel in KERNELS
    ]
    return [*cells, f"{1 - sum(seconds[kernel] for kernel in KERNELS) / seconds['total']:.0%}"]


def measure(models: Sequence[Model]) -> str:
    peaks = probe.measure("peaks")
    rows = []
    for model in models:
        for tokens in (512, 4096):
            run = probe.measure("kernels", model.folder(), "--tokens", tokens, "--decode", 0)
            work = _work(model.config(), tokens)
            best = {
                "project": work["project"] / peaks["int8"],
                "attend": work["attend"] / peaks["int8" if machine.has_avx512() else "int16"],
            }
            rows.append([model.size, f"Prefill {tokens:,}", *_row(run["prefill"], best)])
        run = probe.measure("kernels", model.folder(), "--tokens", 128, "--decode", STEPS)
        best = {k: STEPS * work[f"{k}_bytes"] / peaks["memory"] for k in ("project", "embed")}
        rows.append([model.size, "Decode", *_row(run["decode"], best)])

    names = {
        "int8": "int8 products",
        "int16": "int16 products",
        "f32": "f32 products",
        "onednn_int8": "oneDNN int8",
        "onednn_f32": "oneDNN f32",
        "memory": "Bytes read",
    }
    figures = [f"{peaks[key] / 1e9:,.0f}" for key in names]
    return "\n".join(
        [
            page.table(["Peak", *names.values()], [["Billions a second", *figures]]),
            page.table(["Model", "Job", *KERNELS.values(), "Other"], rows),
        ]
    )
