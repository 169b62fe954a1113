"""Converts a SmolLM2 checkpoint to the Q8_0 GGUF file that both peers read."""

import json
from pathlib import Path
from typing import Any

import gguf
from safetensors import safe_open


def _add_settings(writer: Any, config: dict[str, Any]) -> None:
    writer.add_file_type(gguf.LlamaFileType.MOSTLY_Q8_0)
    writer.add_vocab_size(config["vocab_size"])
    writer.add_context_length(config["max_position_embeddings"])
    writer.add_embedding_length(config["hidden_size"])
    writer.add_feed_forward_length(config["intermediate_size"])
    writer.add_block_count(config["num_hidden_layers"])
    writer.add_head_count(config["num_attention_heads"])
    writer.add_head_count_kv(config["num_key_value_heads"])
    writer.add_layer_norm_rms_eps(config["rms_norm_eps"])
    writer.add_rope_freq_base(config["rope_theta"])
    writer.add_rope_dimension_count(config["hidden_size"] // config["num_attention_heads"])
    writer.add_bos_token_id(config["bos_token_id"])
    writer.add_eos_token_id(config["eos_token_id"])
    writer.add_pad_token_id(config["pad_token_id"])
    writer.add_unk_token_id(0)


def _add_tokenizer(writer: Any, tokenizer: dict[str, Any]) -> None:
    model = tokenizer["model"]
    tokens = sorted(model["vocab"], key=model["vocab"].get)
    special = {token["content"] for token in tokenizer["added_tokens"]}
    writer.add_tokenizer_model("gpt2")
    writer.add_tokenizer_pre("smollm")
    writer.add_token_list(tokens)
    writer.add_token_types(
        [gguf.TokenType.CONTROL if token in special else gguf.TokenType.NORMAL for token in tokens]
    )
    writer.add_token_merges([m if isinstance(m, str) else " ".join(m) for m in model["merges"]])


def convert(folder: Path, target: Path) -> None:
    config = json.loads((folder / "config.json").read_text())
    partial = target.with_suffix(".partial")
    writer = gguf.GGUFWriter(partial, "llama")
    _add_settings(writer, config)
    _add_tokenizer(writer, json.loads((folder / "tokenizer.json").read_text()))

    names = gguf.get_tensor_name_map(gguf.MODEL_ARCH.LLAMA, config["num_hidden_layers"])
    pairs = config["hidden_size"] // config["num_attention_heads"] // 2
    q8_0 = gguf.GGMLQuantizationType.Q8_0
    with safe_open(folder / "model.safetensors", "pt") as file:
        for name in file.offset_keys():
            values = file.get_tensor(name).float().numpy()
            if "q_proj" in name or "k_proj" in name:
                # llama.cpp turns neighbouring elements, where transformers turns the two halves.
                heads = values.reshape(-1, 2, pairs, values.shape[1])
                values = heads.swapaxes(1, 2).reshape(values.shape)
            gguf_name = str(names.get_name(name, try_suffixes=(".weight",)))
            if values.ndim == 1:
                writer.add_tensor(gguf_name, values)
            else:
                writer.add_tensor(gguf_name, gguf.quantize(values, q8_0), raw_dtype=q8_0)
    writer.write_header_to_file()
    writer.write_kv_data_to_file()
    writer.write_tensors_to_file()
    writer.close()
    partial.rename(target)
