"""lm-evaluation-harness must score the server as it scores transformers."""

import json
import math
from importlib.metadata import version
from pathlib import Path
from typing import Any

from bench.clients.target import MODEL, model_folder, run, serve
from bench.server import Server

# Even with f32 weights KV has 16 bits, which moves a token's logprob by about 0.001.
NATS = 0.02  # How far the log-likelihood of a choice or a text may be off.
RELATIVE = 0.001  # How far a task's score may be off.

# The first choice is the right one.
QUESTIONS = [
    ("The capital of France is", ["Paris", "Rome", "New York"]),
    ("Water freezes at zero degrees", ["Celsius", "Fahrenheit", "of latitude"]),
    ("A spider has", ["eight legs", "six legs", "two wings"]),
    ("Seventeen plus twenty-six is", ["forty-three", "thirty-three", "twenty"]),
    ("The largest planet is", ["Jupiter", "Mars", "the Moon"]),
    ("In German, a street is a", ["Straße", "Brücke", "calle"]),
]
TEXTS = [
    "The ferry left at dawn. By noon the fog had lifted, and the passengers could see the island.",
    "def mean(values):\n    return sum(values) / len(values)\n",
    "A crème brûlée costs 7 € at the café, and 東京 is far away.",
]


def _write_task(name: str, documents: list[Any], **fields: object) -> None:
    data = Path("tasks", f"{name}.jsonl")
    data.parent.mkdir(exist_ok=True)
    data.write_text("".join(json.dumps(document) + "\n" for document in documents))
    source = {"data_files": {"test": str(data)}, "cache_dir": "datasets"}
    task = {"task": name, "dataset_path": "json", "dataset_kwargs": source, "test_split": "test"}
    data.with_suffix(".yaml").write_text(json.dumps(task | fields))


def _evaluate(backend: str, arguments: str) -> tuple[dict[str, float], list[float]]:
    """The scores, and the log-likelihoods that they come from."""
    run(
        *("lm_eval", "run", "--model", backend, "--model_args", arguments, "--device", "cpu"),
        *("--include_path", "tasks", "--tasks", "choices,texts", "--batch_size", 4),
        *("--output_path", backend, "--log_samples"),
    )

    def read(pattern: str) -> str:
        return next(Path(backend).rglob(pattern)).read_text()

    results = json.loads(read("results_*"))["results"]
    scores = {
        metric: results[task][f"{metric},none"]
        for task, metric in [("choices", "acc"), ("texts", "byte_perplexity")]
    }
    likelihoods = []
    for line in read("samples_choices_*").splitlines():
        likelihoods += [float(value) for value, _ in json.loads(line)["filtered_resps"]]
    for line in read("samples_texts_*").splitlines():
        likelihoods += map(float, json.loads(line)["filtered_resps"])
    assert len(likelihoods) == 3 * len(QUESTIONS) + len(TEXTS), likelihoods
    return scores, likelihoods


def check_lm_eval(_: Server) -> str:
    _write_task(
        "choices",
        [{"question": question, "choices": choices} for question, choices in QUESTIONS],
        output_type="multiple_choice",
        doc_to_text="question",
        doc_to_choice="choices",
        doc_to_target=0,
        metric_list=[{"metric": "acc"}],
    )
    _write_task(
        "texts",
        [{"text": text} for text in TEXTS],
        output_type="loglikelihood_rolling",
        doc_to_text="",
        doc_to_target="text",
        metric_list=[{"metric": "byte_perplexity"}],
    )
    with serve("--weights", "f32") as server:
        arguments = f"model={MODEL},base_url={server.url}/v1/completions,max_retries=1"
        scores, ours = _evaluate("local-completions", f"{arguments},tokenizer={model_folder()}")
    expected, theirs = _evaluate("hf", f"pretrained={model_folder()},dtype=float32")

    gap = max(abs(a - b) for a, b in zip(ours, theirs, strict=True))
    assert gap < NATS, (gap, ours, theirs)
    for metric, score in scores.items():
        assert math.isclose(score, expected[metric], rel_tol=RELATIVE), (scores, expected)
    both = ", ".join(f"{name} {scores[name]:.4f} (hf {expected[name]:.4f})" for name in scores)
    return f"{version('lm-eval')}: {both}, log-likelihoods within {gap:.3f}"
