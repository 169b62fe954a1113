"""The libraries that applications call. Each is imported by its check, which takes seconds."""

from collections.abc import Callable, Iterable
from importlib.metadata import version
from typing import Any, Literal

from pydantic import BaseModel

from bench.clients.target import GREEDY, KEY, MESSAGES, MODEL, PROMPT, QUESTION, answer
from bench.server import Server


class Capital(BaseModel):
    city: Literal["Berlin", "Paris", "Rome"]
    in_europe: bool


def _assert_streamed(server: Server, deltas: Iterable[str | None]) -> None:
    pieces = [delta for delta in deltas if delta]
    assert len(pieces) > 1 and "".join(pieces) == answer(server), pieces


def _assert_raises(kind: type[Exception], call: Callable[[], object]) -> Any:
    try:
        call()
    except kind as error:
        return error
    raise AssertionError(f"No {kind.__name__}")


def check_openai(server: Server) -> str:
    import openai

    client = openai.OpenAI(base_url=f"{server.url}/v1", api_key=KEY, max_retries=0)
    chat = client.chat.completions
    assert MODEL in [model.id for model in client.models.list()]

    whole = chat.create(model=MODEL, messages=MESSAGES, **GREEDY)
    assert whole.choices[0].message.content == answer(server), whole

    with chat.stream(
        model=MODEL, messages=MESSAGES, stream_options={"include_usage": True}, **GREEDY
    ) as events:
        _assert_streamed(server, (e.delta for e in events if e.type == "content.delta"))
        usage = events.current_completion_snapshot.usage
    assert usage and usage.total_tokens == whole.usage.total_tokens, usage

    several = chat.create(
        model=MODEL, messages=MESSAGES, n=3, seed=1, temperature=2, max_tokens=12
    ).choices
    assert [choice.index for choice in several] == [0, 1, 2], several
    assert len({choice.message.content for choice in several}) == 3, several

    parsed = chat.parse(
        model=MODEL, messages=MESSAGES, response_format=Capital, temperature=0, max_tokens=64
    )
    assert isinstance(parsed.choices[0].message.parsed, Capital), parsed

    stranger = client.with_options(api_key="sk-wrong")
    error = _assert_raises(
        openai.AuthenticationError,
        lambda: stranger.chat.completions.create(model=MODEL, messages=MESSAGES),
    )
    assert error.code == "invalid_api_key", error
    return f"{version('openai')}: whole, streamed, n, parse, a wrong key"


def check_langchain(server: Server) -> str:
    from langchain_openai import ChatOpenAI

    chat = ChatOpenAI(
        model=MODEL, base_url=f"{server.url}/v1", api_key=KEY, max_retries=0, **GREEDY
    )
    whole = chat.invoke(QUESTION)
    assert whole.content == answer(server) and whole.usage_metadata["output_tokens"] > 0, whole
    _assert_streamed(server, (chunk.content for chunk in chat.stream(QUESTION)))

    chat.max_tokens = 64
    parsed = chat.with_structured_output(Capital, method="json_schema").invoke(QUESTION)
    assert isinstance(parsed, Capital), parsed
    return f"{version('langchain-openai')}: invoke, stream, structured output"


def check_llamaindex(server: Server) -> str:
    from llama_index.core.llms import ChatMessage
    from llama_index.llms.openai_like import OpenAILike

    options = {"model": MODEL, "api_base": f"{server.url}/v1", "api_key": KEY, "max_retries": 0}
    chat = OpenAILike(is_chat_model=True, **options, **GREEDY)
    messages = [ChatMessage(role="user", content=QUESTION)]
    whole = chat.chat(messages)
    assert whole.message.content == answer(server), whole
    _assert_streamed(server, (chunk.delta for chunk in chat.stream_chat(messages)))

    text = OpenAILike(is_chat_model=False, **options, **GREEDY).complete(PROMPT).text
    expected = server.call("/v1/completions", {"prompt": PROMPT} | GREEDY, KEY)
    assert "Paris" in text and text == expected["choices"][0]["text"], text
    return f"{version('llama-index-llms-openai-like')}: chat, stream, complete"


def check_litellm(server: Server) -> str:
    import litellm

    litellm.telemetry = False
    litellm.suppress_debug_info = True
    options = {"model": f"openai/{MODEL}", "api_base": f"{server.url}/v1", "api_key": KEY} | GREEDY
    whole = litellm.completion(messages=MESSAGES, **options)
    assert whole.choices[0].message.content == answer(server), whole
    chunks = litellm.completion(messages=MESSAGES, stream=True, **options)
    _assert_streamed(server, (chunk.choices[0].delta.content for chunk in chunks))

    too_long = [{"role": "user", "content": QUESTION * 100}]
    _assert_raises(
        litellm.ContextWindowExceededError, lambda: litellm.completion(messages=too_long, **options)
    )
    return f"{version('litellm')}: completion, stream, an over-long prompt"
