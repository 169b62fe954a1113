"""The models that are measured."""

import functools
import json
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from huggingface_hub import snapshot_download

from bench.probe import BIN

SIZES = ["135M", "360M", "1.7B"]


@dataclass(frozen=True)
class Model:
    size: str

    @property
    def name(self) -> str:
        return f"HuggingFaceTB/SmolLM2-{self.size}-Instruct"

    @functools.cache  # noqa: B019 (there are three models)
    def folder(self) -> Path:
        return Path(snapshot_download(self.name, allow_patterns=["*.json", "model*.safetensors"]))

    def config(self) -> Any:
        return json.loads((self.folder() / "config.json").read_text())

    def q8_0(self) -> Path:
        """Converts it on first use."""
        from bench import gguf_file

        path = BIN.parent / f"SmolLM2-{self.size}-Q8_0.gguf"
        if not path.exists():
            gguf_file.convert(self.folder(), path)
        return path
