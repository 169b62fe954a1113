"""Compares Sordino's chat templates with jinja2's, byte for byte.

Usage: python -m bench.template_check DATA

Checks each DATA/tokenizers/*/tokenizer_config.json.xz that holds a template.
"""

import argparse
import json
import lzma
import re
import subprocess
import sys
import tempfile
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from transformers.utils import chat_template_utils

from bench import probe

Json = dict[str, Any]

# Only the conversations hold this character, so its bytes must always count as the user's.
MARKER = "☃"
USER_ORIGIN = "2"

TEXTS = {
    "plain": f"What is the weather {MARKER} in Paris?",
    "non-ASCII": f"Grüße, 世界 {MARKER} 👩‍👩‍👧 مرحبا e\u0301",
    "padded": f" \n\t\u3000\u00a0 two {MARKER}  words\r\n\n \u2028",
    "quoted": f'It\'s "{MARKER}" \\ <b>&amp;</b> \x01\x7f {{{{ 1 }}}} <|im_end|> </s>',
    "blank": " \n",
    "empty": "",
}


def _tools(text: str) -> list[Json]:
    properties = {
        "city": {"type": "string", "description": text},
        "unit": {"type": "string", "enum": ["°C", "°F"], "default": "°C"},
        "days": {"type": "array", "items": {"type": "integer"}, "default": [1, 2]},
        "near": {
            "type": "object",
            "nullable": True,
            "properties": {"km": {"type": "number", "minimum": -0.5, "maximum": 1e21}},
        },
    }
    parameters = {"type": "object", "properties": properties, "required": ["city"]}
    functions = [
        {"name": "weather", "description": text, "parameters": parameters},
        {"name": "now", "description": "The time.", "parameters": {"properties": {}}},
    ]
    return [{"type": "function", "function": function} for function in functions]


def _chats(text: str) -> dict[str, Json]:
    def say(role: str, content: object = text, **more: object) -> Json:
        return {"role": role, "content": content, **more}

    def call(name: str, arguments: object) -> Json:
        function = {"name": name, "arguments": arguments}
        return {"id": "call12345", "type": "function", "function": function}

    def with_tools(*messages: Json) -> Json:
        return {"messages": list(messages), "tools": _tools(text)}

    system, user, assistant = say("system"), say("user"), say("assistant")
    arguments = {"city": text, "days": [1, 2], "near": {"km": 2.5, "at": None}, "all": True}
    calls = [call("weather", arguments), call("now", {})]
    caller = say("assistant", "", tool_calls=calls[:1])
    result = say("tool", name="weather", tool_call_id="call12345")
    thinker = say("assistant", reasoning_content=text, thinking=text)
    tagged = say("assistant", f"<think>\n{text}\n</think>\n\n{text}")
    parts = [{"type": "text", "text": text}] * 2
    return {
        "one turn": {"messages": [user]},
        "system": {"messages": [system, user]},
        "many turns": {"messages": [system, *[user, assistant] * 4, user]},
        "finished": {"messages": [user, assistant], "add_generation_prompt": False},
        "out of turn": {"messages": [user, user, system]},
        "no messages": {"messages": []},
        "parts": {"messages": [say("system", parts), say("user", parts)]},
        "tools": with_tools(user),
        "tool result": with_tools(system, user, caller, result),
        "tool answer": with_tools(user, caller, result, assistant, user),
        "two calls": with_tools(user, say("assistant", tool_calls=calls), result, result),
        "null content": with_tools(user, {**caller, "content": None}, result),
        "call as text": with_tools(
            user, say("assistant", "", tool_calls=[call("now", json.dumps(arguments))]), result
        ),
        "reasoning": {"messages": [user, thinker, user, thinker], "add_generation_prompt": False},
        "think tags": {"messages": [user, tagged, user, tagged], "add_generation_prompt": False},
        "no thinking": {"messages": [user], "enable_thinking": False, "reasoning_effort": "low"},
    }


def conversations() -> Iterator[tuple[str, Json]]:
    """Each one's name, and the variables that a template gets for it."""
    for text_name, text in TEXTS.items():
        for chat_name, chat in _chats(text).items():
            yield f"{chat_name}, {text_name}", {"add_generation_prompt": True, **chat}


def long_conversations() -> Iterator[tuple[str, Json]]:
    """Which must fit the interpreter's limits on work and memory."""
    text = TEXTS["non-ASCII"] + TEXTS["quoted"] + "\n"
    long_text = text * (5_000_000 // len(text.encode()))
    yield "10 MB", _chats(long_text)["finished"]
    for name, turns in (("finished", 2), ("tool answer", 4)):
        chat = _chats(text)[name]
        messages = chat["messages"][:turns] * (5000 // turns)
        yield f"5,000 messages, {name}", {**chat, "messages": messages}


def render(config: Json, inputs: Sequence[Json]) -> list[Json]:
    """Sordino's text and origins, or error, for each input. `config` is a tokenizer's."""
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "tokenizer_config.json").write_text(json.dumps(config))
        run = subprocess.run(
            [probe.BIN / "sordino_render", folder],
            input="".join(json.dumps(variables) + "\n" for variables in inputs).encode(),
            capture_output=True,
        )
    if run.returncode != 0:
        raise ValueError(run.stderr.decode().strip())
    return [json.loads(line) for line in run.stdout.splitlines()]


def reference(config: Json, variables: Json) -> str | None:
    """What jinja2 gives in transformers' environment, or None if it fails."""
    compile_template: Any = chat_template_utils._compile_jinja_template
    template = compile_template(config["chat_template"])
    tokens = {
        name: token["content"] if isinstance(token, dict) else token
        for name, token in config.items()
        if name.endswith("_token") and isinstance(token, str | dict)
    }
    try:
        return str(template.render({"tools": None, "documents": None, **tokens, **variables}))
    except Exception:
        return None


def _marker_is_the_users(result: Json) -> bool:
    text, marker = result["text"].encode(), MARKER.encode()
    starts = (match.start() for match in re.finditer(marker, text))
    return all(result["origins"].startswith(USER_ORIGIN * len(marker), i) for i in starts)


@dataclass
class Outcome:
    equal: int = 0
    both_refuse: int = 0
    different: list[str] = field(default_factory=list)


def compare(config: Json, cases: Iterable[tuple[str, Json]]) -> Outcome:
    names, inputs = zip(*cases, strict=True)
    outcome = Outcome()
    for name, variables, ours in zip(names, inputs, render(config, inputs), strict=True):
        theirs = reference(config, variables)
        if ours.get("text") != theirs:
            outcome.different.append(name)
        elif theirs is None:
            outcome.both_refuse += 1
        elif _marker_is_the_users(ours):
            outcome.equal += 1
        else:
            outcome.different.append(f"{name} (origins)")
    return outcome


def main() -> int:
    parser = argparse.ArgumentParser(description="Compares chat templates with jinja2.")
    parser.add_argument("data", type=Path, help="holds tokenizers/*/tokenizer_config.json.xz")
    files = sorted(parser.parse_args().data.glob("tokenizers/*/tokenizer_config.json.xz"))
    if not files:
        parser.error("the folder has no tokenizers/*/tokenizer_config.json.xz")
    failed = False
    for file in files:
        config = json.loads(lzma.decompress(file.read_bytes()))
        if not config.get("chat_template"):
            print(f"{file.parent.name}: no template")
            continue
        try:
            outcome = compare(config, [*conversations(), *long_conversations()])
        except ValueError as error:
            outcome = Outcome(different=[str(error)])
        print(
            f"{file.parent.name}: {outcome.equal} equal, {outcome.both_refuse} refused by both,",
            f"{len(outcome.different)} different",
            *(f"\n  {name}" for name in outcome.different),
        )
        failed |= bool(outcome.different)
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
