"""Each family's logits against transformers'."""

import json
import random
import shutil

import numpy as np
import pytest
import tiny_models
import transformers
from tiny_models import FAMILIES, LONG_ROPE_BORDER, TOKENS

from bench import probe, reference

# Logits are about 1.5 either side of zero, and the KV has 16 bits.
TOLERANCE = 0.02


def random_ids(count):
    return random.Random(count).choices(range(2, TOKENS), k=count)


def assert_matches(folder, tokens, first=0, step=64, like=None):
    ids = random_ids(tokens)
    expected = reference.logits(like or folder, ids, first)
    np.testing.assert_allclose(
        probe.logits(folder, ids, "f32", first, step), expected, atol=TOLERANCE
    )


@pytest.mark.parametrize("family", FAMILIES)
def test_cold(tiny_model, family):
    assert_matches(tiny_model(family), 300)


@pytest.mark.parametrize("family", FAMILIES)
def test_decode_after_a_long_prompt(tiny_model, family):
    assert_matches(tiny_model(family), 2000, first=1980, step=1)


@pytest.mark.parametrize("tokens", [LONG_ROPE_BORDER, LONG_ROPE_BORDER + 1])
def test_long_rope_either_side_of_its_border(tiny_model, tokens):
    assert_matches(tiny_model("phi3.5"), tokens, first=tokens - 4)


@pytest.mark.parametrize(("weights", "limit"), [("bf16", 1e-3), ("int8", 0.02)])
@pytest.mark.parametrize("family", FAMILIES)
def test_smaller_weights_stay_close(tiny_model, family, weights, limit):
    folder, ids = tiny_model(family), random_ids(200)
    kl = reference.mean_kl(reference.logits(folder, ids), probe.logits(folder, ids, weights))
    assert 0 < kl < limit


@pytest.mark.parametrize("dtype", ["bfloat16", "half"])
def test_files_of_16_bit_floats(tmp_path, dtype):
    getattr(tiny_models.build("llama"), dtype)().save_pretrained(tmp_path)
    assert_matches(tmp_path, 50)


def test_gemma3_as_transformers_4_described_it(tiny_model, tmp_path):
    folder = shutil.copytree(tiny_model("gemma3"), tmp_path / "old")
    config = json.loads((folder / "config.json").read_text())
    del config["rope_parameters"], config["layer_types"]
    config["rope_theta"], config["rope_local_base_freq"] = 1e6, 1e4
    config["rope_scaling"] = {"rope_type": "linear", "factor": 8.0}
    config["sliding_window_pattern"] = 2
    (folder / "config.json").write_text(json.dumps(config))
    assert_matches(folder, 300, like=tiny_model("gemma3"))


def test_text_of_multimodal_gemma3(tmp_path):
    vision = {"hidden_size": 16, "intermediate_size": 16, "num_attention_heads": 1}
    config = transformers.Gemma3Config(
        text_config=tiny_models.SHAPE | tiny_models.GEMMA3,
        vision_config=vision | {"num_hidden_layers": 1, "image_size": 32},
        mm_tokens_per_image=4,
    )
    tiny_models.randomize(transformers.Gemma3ForConditionalGeneration(config)).save_pretrained(
        tmp_path
    )
    assert_matches(tmp_path, 100)
