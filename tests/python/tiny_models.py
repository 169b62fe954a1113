"""Tiny random models of each family, saved as transformers saves them."""

import torch
import transformers
from tokenizers import Tokenizer, decoders, models, pre_tokenizers, trainers

from bench.reference import prose

TOKENS = 512
ROWS = 520  # Of the output layer, which has padding as real ones do.
TEMPLATE = (
    "{% for message in messages %}<|im_start|>{{ message.role }}\n{{ message.content }}<|im_end|>\n"
    "{% endfor %}{% if add_generation_prompt %}<|im_start|>assistant\n{% endif %}"
)

# No size is a multiple of the kernels' tiles.
SHAPE = {
    "vocab_size": ROWS,
    "hidden_size": 96,
    "intermediate_size": 200,
    "num_hidden_layers": 2,
    "num_attention_heads": 4,
    "num_key_value_heads": 2,
    "max_position_embeddings": 8192,
    "bos_token_id": 0,
    "eos_token_id": 1,
    "pad_token_id": 1,
}
MIXED_LAYERS = ["sliding_attention", "full_attention"]
GEMMA3 = {
    "head_dim": 32,
    "query_pre_attn_scalar": 24,
    "sliding_window": 64,
    "layer_types": MIXED_LAYERS,
    "rope_parameters": {
        "full_attention": {"rope_type": "linear", "factor": 8.0, "rope_theta": 1e6},
        "sliding_attention": {"rope_type": "default", "rope_theta": 1e4},
    },
}
LONG_ROPE_BORDER = 4096

FAMILIES = {
    "llama": ("llama", {"tie_word_embeddings": True}),
    "llama3": (
        "llama",
        {
            "rope_parameters": {
                "rope_type": "llama3",
                "rope_theta": 5e5,
                "factor": 8.0,
                "low_freq_factor": 1.0,
                "high_freq_factor": 4.0,
                "original_max_position_embeddings": 256,
            }
        },
    ),
    "mistral": ("mistral", {"sliding_window": 64}),
    "qwen2": (
        "qwen2",
        {
            "use_sliding_window": True,
            "sliding_window": 100,
            "max_window_layers": 1,
            "rope_parameters": {
                "rope_type": "yarn",
                "rope_theta": 1e6,
                "factor": 4.0,
                "original_max_position_embeddings": 2048,
            },
        },
    ),
    "qwen3": ("qwen3", {"head_dim": 48}),
    "gemma3": ("gemma3_text", GEMMA3),
    "phi3": ("phi3", {"sliding_window": 150}),
    "phi3.5": (
        "phi3",
        {
            "original_max_position_embeddings": LONG_ROPE_BORDER,
            "rope_parameters": {
                "rope_type": "longrope",
                "rope_theta": 1e4,
                "short_factor": [1 + i / 10 for i in range(12)],
                "long_factor": [1.0 + i for i in range(12)],
            },
        },
    ),
}


def train_tokenizer():
    tokenizer = Tokenizer(models.BPE())
    tokenizer.pre_tokenizer = pre_tokenizers.ByteLevel(add_prefix_space=False)
    tokenizer.decoder = decoders.ByteLevel()
    trainer = trainers.BpeTrainer(
        vocab_size=TOKENS,
        special_tokens=["<|im_start|>", "<|im_end|>"],
        initial_alphabet=pre_tokenizers.ByteLevel.alphabet(),
        show_progress=False,
    )
    tokenizer.train_from_iterator([prose()], trainer)
    return transformers.PreTrainedTokenizerFast(
        tokenizer_object=tokenizer, eos_token="<|im_end|>", chat_template=TEMPLATE
    )


def randomize(model):
    """Weights large enough that attention is sharp, and norms and biases that matter."""
    generator = torch.Generator().manual_seed(7)
    for parameter in model.parameters():
        noise = torch.randn(parameter.shape, generator=generator)
        if parameter.ndim == 1:
            parameter.data += 0.2 * noise
        else:
            parameter.data = 1.5 * noise / parameter.shape[1] ** 0.5
    return model


def build(family):
    model_type, settings = FAMILIES[family]
    config = transformers.AutoConfig.for_model(model_type, **SHAPE, **settings)
    return randomize(transformers.AutoModelForCausalLM.from_config(config))


def save(model, tokenizer, folder):
    model.save_pretrained(folder, max_shard_size="400KB")
    tokenizer.save_pretrained(folder)
    return folder
