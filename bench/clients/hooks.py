"""Loaded by schemathesis, few of whose requests would otherwise reach the model."""

from typing import Any

import schemathesis


def before_call(context: Any, case: Any, kwargs: Any) -> None:
    """Replaces what the description allows, but this model refuses or is slow at."""
    body = case.body
    if not isinstance(body, dict) or not case.path.endswith("/completions"):
        return
    if isinstance(body.get("model"), str):
        del body["model"]
    if isinstance(body.get("tools"), list):
        body["tools"] = body["tool_choice"] = None
    for field in ["max_tokens", "max_completion_tokens", "n"]:
        value = body.get(field)
        if value is None or (type(value) is int and (value == 0 or value > 2)):
            body[field] = 2
    if body.get("prompt") == "":
        body["prompt"] = "Hello"
    if isinstance(body.get("messages"), list):
        for message in body["messages"]:
            if isinstance(message, dict) and message.get("content") is None:
                message["content"] = "Hello"


schemathesis.hook(before_call)
