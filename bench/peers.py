"""llama.cpp and OpenVINO GenAI, each in a process of its own so that no threads are shared."""

import multiprocessing
import os
import time
from collections.abc import Callable, Sequence
from concurrent.futures import ProcessPoolExecutor
from pathlib import Path
from typing import Any, Self

import numpy as np

from bench import machine
from bench.probe import Logits


class LlamaCpp:
    """Through its C interface, with llama-bench's settings and flash attention."""

    name = "llama.cpp"
    BATCH = 512

    def __init__(self, gguf: Path, context: int) -> None:
        import llama_cpp

        self.api = api = llama_cpp
        self.bytes_before = machine.memory_bytes("self", "VmRSS")
        self.silence = api.llama_log_callback(lambda *_: None)
        api.llama_log_set(self.silence, None)
        api.llama_backend_init()
        model = api.llama_model_load_from_file(bytes(gguf), api.llama_model_default_params())
        options = api.llama_context_default_params()
        options.n_ctx, options.n_batch, options.n_ubatch = context, self.BATCH, self.BATCH
        options.n_threads = options.n_threads_batch = machine.cores()
        options.flash_attn_type = api.LLAMA_FLASH_ATTN_TYPE_ENABLED
        self.context = api.llama_init_from_model(model, options)
        self.vocabulary = api.llama_vocab_n_tokens(api.llama_model_get_vocab(model))
        self.batch = api.llama_batch_init(self.BATCH, 0, 1)

    def _forward(self, ids: Sequence[int], start: int, outputs: int) -> Logits:
        """The logits of the last `outputs` tokens, which must lie in the last batch."""
        if start == 0:
            self.api.llama_memory_clear(self.api.llama_get_memory(self.context), False)
        for first in range(0, len(ids), self.BATCH):
            self.batch.n_tokens = min(self.BATCH, len(ids) - first)
            for i in range(self.batch.n_tokens):
                self.batch.token[i], self.batch.pos[i] = ids[first + i], start + first + i
                self.batch.n_seq_id[i], self.batch.seq_id[i][0] = 1, 0
                self.batch.logits[i] = first + i >= len(ids) - outputs
            if self.api.llama_decode(self.context, self.batch) != 0:
                raise RuntimeError("llama_decode failed")
        logits = self.api.llama_get_logits(self.context)
        return np.ctypeslib.as_array(logits, (outputs, self.vocabulary))

    def logits(self, ids: Sequence[int], first: int) -> Logits:
        return self._forward(ids, 0, len(ids) - first).copy()

    def generate(self, ids: Sequence[int], tokens: int) -> tuple[float, float]:
        start = time.perf_counter()
        token = int(self._forward(ids, 0, 1).argmax())
        first = time.perf_counter()
        for position in range(len(ids), len(ids) + tokens - 1):
            token = int(self._forward([token], position, 1).argmax())
        return first - start, time.perf_counter() - first

    def peak_bytes(self) -> int:
        """Without Python's own."""
        return machine.memory_bytes("self", "VmHWM") - self.bytes_before


class OpenVino:
    name = "OpenVINO GenAI"

    def __init__(self, gguf: Path, _context: int) -> None:
        os.environ["CI"] = "true"  # Turns its telemetry off.
        import openvino
        import openvino_genai

        self.tensor = openvino.Tensor
        self.pipeline = openvino_genai.LLMPipeline(
            gguf, "CPU", INFERENCE_NUM_THREADS=machine.cores()
        )

    def generate(self, ids: Sequence[int], tokens: int) -> tuple[float, float]:
        prompt = self.tensor(np.array([ids], np.int64))
        result = self.pipeline.generate(
            prompt, max_new_tokens=tokens, ignore_eos=True, do_sample=False
        )
        metrics = result.perf_metrics
        return metrics.get_ttft().mean / 1e3, metrics.get_tpot().mean / 1e3 * (tokens - 1)


_engine: list[Any] = []  # In a peer's process, its one engine.


def _load(kind: Callable[[Path, int], Any], gguf: Path, context: int) -> None:
    _engine.append(kind(gguf, context))


def _call(method: str, *arguments: object) -> Any:
    return getattr(_engine[0], method)(*arguments)


class Peer:
    def __init__(self, kind: type[LlamaCpp | OpenVino], gguf: Path, context: int) -> None:
        self.name = kind.name
        self._process = ProcessPoolExecutor(1, multiprocessing.get_context("spawn"))
        self._process.submit(_load, kind, gguf, context).result()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._process.shutdown()

    def call(self, method: str, *arguments: object) -> Any:
        return self._process.submit(_call, method, *arguments).result()
