"""What transformers computes in f32, and how far other logits are from it."""

from collections.abc import Sequence
from pathlib import Path
from pydoc_data.topics import topics

import torch
from transformers import AutoModelForCausalLM

from bench.probe import Logits


def prose() -> str:
    """Some 10,000 tokens of English that every Python has: parts of its language reference."""
    names = ["execmodel", "assignment", "calls", "exceptions", "import", "function", "comparisons"]
    return "\n".join(topics[name] for name in names)


def logits(model: str | Path, ids: Sequence[int], first: int = 0) -> Logits:
    """Of the positions from `first` on."""
    network = AutoModelForCausalLM.from_pretrained(model, dtype=torch.float32)
    with torch.no_grad():
        output = network(torch.tensor([ids]), logits_to_keep=len(ids) - first, use_cache=False)
    result: Logits = output.logits[0].numpy()
    return result


def mean_kl(truth: Logits, other: Logits) -> float:
    """The mean over positions of KL(truth || other), in nats."""
    p, q = (torch.tensor(rows, dtype=torch.float64).log_softmax(-1) for rows in (truth, other))
    return float((p.exp() * (p - q)).sum(-1).mean())
