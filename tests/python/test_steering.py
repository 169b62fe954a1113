"""Penalties, biases, scored prompts and grammars, on the real engine."""

import json
import shutil
import urllib.error
from collections import Counter
from importlib.resources import files

import pytest
import torch
import transformers
from tiny_models import TOKENS

from bench import reference
from bench.server import Server

TEXT, CHAT = "/v1/completions", "/v1/chat/completions"
PROMPT = [7, 300, 41, 41, 9, 220, 100, 8, 15, 301, 77]
LEGS = {"type": "object", "properties": {"legs": {"enum": [2, 4]}}, "required": ["legs"]}


@pytest.fixture(scope="module")
def server(tiny_model, tmp_path_factory):
    """Its model has Qwen3's template, and tokens for thinking in the place of two padding rows."""
    folder = shutil.copytree(tiny_model("llama"), tmp_path_factory.mktemp("steered") / "model")
    tokenizer = transformers.AutoTokenizer.from_pretrained(folder)
    tokenizer.add_tokens(["<think>", "</think>"])
    tokenizer.chat_template = (files("trl") / "chat_templates" / "qwen3.jinja").read_text()
    tokenizer.save_pretrained(folder)
    config = folder / "sordino.toml"
    config.write_text("allow_grammars = true")
    with Server(folder, "--weights", "f32", "--config", config) as running:
        yield running


@pytest.mark.parametrize(
    "options",
    [
        {"repetition_penalty": 3.0, "logit_bias": {"41": 3, "9": 3}},
        {"presence_penalty": -2, "frequency_penalty": 0.5},
        {"logit_bias": {"5": 100, "6": 99}, "frequency_penalty": 2},
    ],
)
def test_penalties_and_biases_equal_the_reference(server, tiny_model, options):
    body = {"prompt": PROMPT, "max_tokens": 12, "temperature": 0, "ignore_eos": True}
    reply = server.call(TEXT, body | options | {"return_token_ids": True})["choices"][0][
        "token_ids"
    ]
    rows = torch.tensor(reference.logits(tiny_model("llama"), PROMPT + reply, len(PROMPT) - 1))
    repeats = transformers.RepetitionPenaltyLogitsProcessor(options.get("repetition_penalty", 1.0))
    for step, token in enumerate(reply):
        logits = repeats(torch.tensor([PROMPT + reply[:step]]), rows[None, step])[0, : TOKENS + 2]
        for other, bias in options.get("logit_bias", {}).items():
            logits[int(other)] += bias
        for other, count in Counter(reply[:step]).items():
            logits[other] -= options.get("presence_penalty", 0)
            logits[other] -= count * options.get("frequency_penalty", 0)
        assert logits[token] > logits.max() - 0.01


def test_a_prompts_logprobs_equal_the_reference(server, tiny_model):
    prompts = [PROMPT * 20, PROMPT[:1], PROMPT]
    body = {"prompt": prompts, "echo": True, "logprobs": 1, "max_tokens": 0}
    for ids, choice in zip(prompts, server.call(TEXT, body)["choices"], strict=True):
        logits = torch.tensor(reference.logits(tiny_model("llama"), ids, 0))[:, : TOKENS + 2]
        expected = [logits[i].log_softmax(0)[token].item() for i, token in enumerate(ids[1:])]
        first, *others = choice["logprobs"]["token_logprobs"]
        assert first is None
        assert others == pytest.approx(expected, abs=0.01)


def chat(server, thinks=False, **options):
    body = {"messages": [{"role": "user", "content": "Legs?"}], "max_tokens": 300, "seed": 1}
    body |= {"chat_template_kwargs": {"enable_thinking": thinks}}
    return server.call(CHAT, body | options)["choices"]


def schema_format(schema):
    return {"type": "json_schema", "json_schema": {"name": "s", "schema": schema}}


def test_a_random_model_keeps_to_a_schema(server):
    messages = [c["message"] for c in chat(server, response_format=schema_format(LEGS), n=8)]
    assert {json.loads(message["content"])["legs"] for message in messages} <= {2, 4}
    assert not any("reasoning_content" in message for message in messages)
    (choice,) = chat(server, response_format={"type": "json_object"}, max_tokens=1)
    assert choice["message"]["content"].startswith("{")


def test_it_may_think_first(server):
    bias = {str(TOKENS): 8, str(TOKENS + 1): 6}
    choices = chat(server, True, response_format=schema_format(LEGS), logit_bias=bias, n=8)
    assert all(json.loads(choice["message"]["content"])["legs"] for choice in choices)
    assert any(choice["message"].get("reasoning_content") for choice in choices)


def test_a_required_call_fits_its_parameters(server):
    tools = [{"type": "function", "function": {"name": n, "parameters": LEGS}} for n in "ab"]
    for choice, names in (("required", "ab"), ({"function": {"name": "b"}}, "b")):
        (reply,) = chat(server, tools=tools, tool_choice=choice)
        (call,) = reply["message"]["tool_calls"]
        assert (reply["finish_reason"], reply["message"]["content"]) == ("tool_calls", None)
        assert call["function"]["name"] in names
        assert json.loads(call["function"]["arguments"])["legs"] in (2, 4)


@pytest.mark.parametrize(
    "schema", [{"type": "CANARY"}, {"$ref": "#/CANARY"}, {"type": "string", "pattern": "(CANARY"}]
)
def test_a_bad_schema_is_refused_without_being_quoted(server, schema):
    with pytest.raises(urllib.error.HTTPError) as refusal:
        chat(server, response_format=schema_format(schema))
    assert refusal.value.code == 400
    assert "CANARY" not in refusal.value.read().decode() + server.log()
