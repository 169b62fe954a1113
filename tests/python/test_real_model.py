"""SmolLM2-135M-Instruct, which is downloaded if it is not in the cache."""

import re

from programs import client_of, sordino
from transformers import AutoTokenizer

from bench import probe, reference
from bench.models import Model
from bench.server import Server

MODEL = Model("135M")


def test_logits_match_transformers():
    ids = AutoTokenizer.from_pretrained(MODEL.folder()).encode(reference.prose()[:2000])[:256]
    truth = reference.logits(MODEL.folder(), ids)
    assert reference.mean_kl(truth, probe.logits(MODEL.folder(), ids, "f32")) < 1e-5
    assert reference.mean_kl(truth, probe.logits(MODEL.folder(), ids, "int8")) < 0.008


def test_it_chats():
    messages = [{"role": "user", "content": "What is the capital of France?"}]
    with Server(MODEL.name) as server:
        reply = client_of(server).chat.completions.create(
            model=MODEL.name, messages=messages, temperature=0, max_tokens=20
        )
    assert "Paris" in reply.choices[0].message.content
    expected = AutoTokenizer.from_pretrained(MODEL.folder()).apply_chat_template(
        messages, add_generation_prompt=True
    )
    assert reply.usage.prompt_tokens == len(expected["input_ids"])


def test_the_demo_shares_the_handbook_and_not_the_pin():
    output = sordino("demo")
    assert len(re.findall(r"^ +\d{3,} shared ", output, re.MULTILINE)) == 2
    guesses = re.findall(r"Guess \d+ \((\w+)\): (\d+) of", output)
    assert {verdict for verdict, _ in guesses} == {"right", "wrong"}
    (hits,) = {int(hits) for _, hits in guesses}
    assert int(re.findall(r"for A alone: (\d+) of", output)[0]) > hits

    ordinary, ours = (
        re.findall(rf"{name}: +trace (\w+)", output) for name in ("Ordinary", "Sordino")
    )
    assert (len(set(ordinary)), len(ours), len(set(ours))) == (2, 2, 1)
    spelled = [
        "".join(re.findall(r"\[(.*?)\]", line)) for line in re.findall(r"spell\n(.*)", output)
    ]
    assert spelled == re.findall(r"Secret: (.*)", output)
