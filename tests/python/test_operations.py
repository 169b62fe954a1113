"""A server that is left running: reloads, draining, logs and digests."""

import hashlib
import json
import signal
import subprocess
import time
import urllib.error
import urllib.request

import pytest
from programs import sordino

from bench import reference, soak
from bench.server import Server, fetch

TEXT = "/v1/completions"
HELLO = {"prompt": "Hello", "max_tokens": 1}
LONG = {"prompt": "Hello", "max_tokens": 8000, "ignore_eos": True}


def status(server, key, body=HELLO, path=TEXT):
    try:
        server.call(path, body, key)
    except urllib.error.HTTPError as refusal:
        return refusal.code
    return 200


def eventually(condition):
    deadline = time.monotonic() + 20
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.02)


def add_key(config, name="acme"):
    return sordino("keys", "add", name, "--config", config).strip()


def test_keys_change_on_a_running_server(tiny_model, tmp_path):
    config = tmp_path / "sordino.toml"
    old = add_key(config)
    with Server(tiny_model("llama"), "--config", config) as server:
        new, other = add_key(config), add_key(config, "bolt")
        assert [status(server, key) for key in (old, new, other)] == [200] * 3
        events = server.stream(TEXT, LONG | {"n": 8}, old)
        next(events)
        sordino(
            "keys", "revoke", "acme", hashlib.sha256(old.encode()).hexdigest(), "--config", config
        )
        assert [status(server, key) for key in (old, new)] == [401, 200]
        assert list(events)[-1]["error"]["code"] == "invalid_api_key"
        for name in ("acme", "bolt"):
            sordino("keys", "revoke", name, "--config", config)
        assert [status(server, key) for key in (new, other, None)] == [401] * 3
    with Server(tiny_model("llama"), "--config", config) as server:
        assert [status(server, key) for key in (new, None)] == [401] * 2


def test_sighup_reloads_the_files_and_keeps_a_config_that_works(tiny_model, tmp_path):
    config, folder = tmp_path / "sordino.toml", tmp_path / "documents"
    key = add_key(config)
    folder.mkdir()
    (folder / "old.txt").write_text(reference.prose()[:500])
    with Server(tiny_model("llama"), "--config", config, "--publish", folder) as server:
        server.publish("other", reference.prose()[500:1000])
        (folder / "old.txt").rename(folder / "new.txt")
        config.write_text("[sharing]\nquorum = 0")
        server.process.send_signal(signal.SIGHUP)
        eventually(lambda: "reloaded the published" in server.log())
        documents = json.load(fetch(f"{server.admin_url}/documents"))["data"]
        assert [document["id"] for document in documents] == ["new.txt", "other"]
        assert "sordino.toml:2: quorum must be" in server.log()
        assert [status(server, key), status(server, None)] == [200, 401]


def test_sigterm_lets_a_stream_end(tiny_model):
    with Server(tiny_model("llama")) as server:
        events = server.stream(TEXT, LONG | {"max_tokens": 3000})
        next(events)
        server.process.terminate()
        assert list(events)[-1]["choices"][0]["finish_reason"] == "length"
        assert server.process.wait(10) == 0


def test_the_digests_are_those_of_sha256sum(tiny_model, tmp_path):
    config = tmp_path / "sordino.toml"
    key = add_key(config)
    with Server(tiny_model("llama"), "--config", config) as server:
        digests = server.call("/attestation", None, key)
    assert {"config.json", "tokenizer.json"} < set(digests["files"])
    assert any(name.endswith(".safetensors") for name in digests["files"])
    listing = subprocess.check_output(["sha256sum", *digests["files"]], cwd=tiny_model("llama"))
    assert digests["model_sha256"] == hashlib.sha256(listing).hexdigest()
    assert digests["config_sha256"] == hashlib.sha256(config.read_bytes()).hexdigest()


def test_a_canary_in_every_field_shows_nowhere(tiny_model, tmp_path):
    canary = "CANARY"
    config = tmp_path / "sordino.toml"
    key = add_key(config)
    config.write_text(f'allow_grammars = true\n{config.read_text()}\ntenant_header = "X-Tenant"\n')
    message = {"role": "user", "content": canary}
    function = {"function": {"name": canary, "arguments": canary, "parameters": {canary: canary}}}
    values = [canary, [canary], {canary: canary}, {"type": canary}, function, [function]]
    values += [[message | {name: value}] for name in (*message, "tool_calls") for value in values]
    seen = ""
    with Server(tiny_model("llama"), "--config", config) as server:
        schemas = server.call("/openapi.json")["components"]["schemas"]
        parts = [
            schemas["Options"],
            *(schemas[f"{n}Request"]["allOf"][1] for n in ("Chat", "Text")),
        ]
        names = [name for part in parts for name in part["properties"]] + ["tokens", canary]
        headers = {"Authorization": f"Bearer {key}", "X-Tenant": canary, "X-Request-Id": canary}
        good = {"messages": [message], "prompt": canary, "max_tokens": 1}
        bodies = [good | {name: value} for name in names for value in values]
        paths = [TEXT, "/v1/chat/completions", "/tokenize", "/detokenize", f"/{canary}?{canary}"]
        for path, body in [(path, body) for path in paths[:2] for body in bodies] + [
            (path, body) for path in paths[2:] for body in bodies[::11]
        ]:
            try:
                fetch(server.url + path, body, headers=headers).close()
            except urllib.error.HTTPError as refusal:
                assert refusal.code < 500
                seen += refusal.read().decode()
        with fetch(server.url + TEXT, good | {"echo": True}, headers=headers) as response:
            assert canary in response.read().decode()  # The control.
            request_id = response.headers["X-Request-Id"]
        seen += fetch(f"{server.admin_url}/metrics").read().decode()
        eventually(lambda: request_id in server.log())
        assert canary not in seen + server.log()
        lines = server.log().partition("Serving at")[2].splitlines()[1:]
        (line,) = (entry for entry in map(json.loads, lines) if entry["request_id"] == request_id)
        assert (line["status"], line["tenant"], line["route"]) == (200, "acme", TEXT)


@pytest.mark.parametrize("backend", ["scan", "otro"])
def test_a_short_soak(tiny_model, backend):
    assert soak.run(tiny_model("llama"), 4, backend).replies > 50
