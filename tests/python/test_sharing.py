"""Tenants' own text is shared through HTTP, and `sordino audit` judges the server."""

import contextlib
import hashlib
import http.server
import json
import random
import socket
import threading
import urllib.error

import pytest
from programs import run

from bench import reference
from bench.server import Server

SHARES = {"ann": "detected", "ben": "detected", "cy": "detected", "dee": "declared"}
SHARES |= {"eve": "declared", "fay": "own", "gus": "none"}
PARAGRAPHS = [text for text in reference.prose().split("\n\n") if 250 < len(text) < 600]


@contextlib.contextmanager
def serve(model, folder, detect=""):
    """Each tenant's key is its name. Ann has a second tenant, of her party."""
    tenants = [(name, share, name) for name, share in SHARES.items()] + [
        ("ann2", "detected", "ann")
    ]
    config = folder / "sordino.toml"
    config.write_text(
        f'[detect]\nmodel = ""\n{detect}\n'
        + "".join(
            f'[[tenants]]\nname = "{name}"\nshare = "{share}"\nparty = "{party}"\n'
            f'key_sha256 = "{hashlib.sha256(name.encode()).hexdigest()}"\n'
            for name, share, party in tenants
        )
    )
    with Server(model, "--config", config, "--cache-memory", "200MiB") as server:
        yield server


@pytest.fixture(scope="module")
def server(tiny_model, tmp_path_factory):
    with serve(tiny_model("llama"), tmp_path_factory.mktemp("sharing")) as running:
        yield running


def shared(server, tenant, text, sharing=None):
    """The tokens that are matched when `text` stands between a new opening and a question."""
    part = {"type": "text", "text": text, "sharing": sharing}
    parts = [{"type": "text", "text": words} for words in ("Hi", "Why?")]
    messages = [{"role": "user", "content": [parts[0], part, parts[1]]}]
    messages.insert(0, {"role": "system", "content": str(random.getrandbits(40))})
    reply = server.call("/v1/chat/completions", {"messages": messages, "max_tokens": 1}, tenant)
    server.await_segments()
    return reply["usage"]["prompt_tokens_details"]["shared_tokens"]


def test_nothing_is_offered_by_default(server):
    for tenant in ("dee", "eve", "gus", "fay", "dee"):
        assert shared(server, tenant, PARAGRAPHS[0]) == 0
    assert shared(server, "fay", PARAGRAPHS[0]) > 64
    assert shared(server, "eve", PARAGRAPHS[0], "public") == 0


def test_a_public_part_is_for_those_who_offer_it(server):
    assert shared(server, "gus", PARAGRAPHS[1], "public") == 0
    assert shared(server, "dee", PARAGRAPHS[1], "public") == 0
    assert shared(server, "eve", PARAGRAPHS[1]) == 0
    assert shared(server, "gus", PARAGRAPHS[1], "public") == 0
    assert shared(server, "eve", PARAGRAPHS[1], "public") > 64


def test_detected_text_needs_two_other_parties(server):
    for tenant in ("ann", "ann2", "ben"):
        assert shared(server, tenant, PARAGRAPHS[2]) == 0
    assert shared(server, "cy", PARAGRAPHS[2]) > 64


def test_a_private_part_is_never_offered(server):
    for tenant in ("ann", "ben"):
        shared(server, tenant, PARAGRAPHS[3], "private")
    assert shared(server, "cy", PARAGRAPHS[3]) == 0


def test_masked_values_look_alike_whatever_their_length(server):
    def hits(tenant, value):
        text = f"{PARAGRAPHS[4]} 𓆏𓆏 write to {value},\n\n{PARAGRAPHS[5]}"
        return shared(server, tenant, text, "public")

    hits("dee", "box7@example.org")
    right = hits("eve", "box7@example.org")
    for value in ("a@example.org", "7.long.name@mail.example.com", "2500000000000001"):
        assert hits("eve", value) == right
    assert hits("eve", "the office") < right  # The control: nothing masks this.


def test_text_stays_private_if_its_detector_fails(tiny_model, tmp_path):
    with socket.socket() as refusing:
        refusing.bind(("127.0.0.1", 0))
        url = f'presidio_url = "http://127.0.0.1:{refusing.getsockname()[1]}"'
        with serve(tiny_model("llama"), tmp_path, url) as server:
            assert [shared(server, name, PARAGRAPHS[6]) for name in ("ann", "ben", "cy")] == [0] * 3
            assert "stays private" in server.log()


def test_a_document_that_does_not_fit_gets_a_507(tiny_model):
    with Server(tiny_model("llama"), "--cache-memory", "2MiB") as server:
        with pytest.raises(urllib.error.HTTPError) as refusal:
            server.publish("long", reference.prose())
        assert refusal.value.code == 507


@pytest.mark.parametrize(
    ("keys", "status", "verdict"),
    [(("dee", "eve"), 0, "no leak"), (("dee", "dee"), 1, "leak"), (("dee", "x"), 2, "cannot tell")],
)
def test_audit(server, tmp_path, keys, status, verdict):
    report = tmp_path / "report.json"
    options = ["--key", keys[0], "--key", keys[1], "--samples", 20, "--prompt-tokens", 200]
    assert run("audit", server.url, *options, "--report", report).returncode == status
    assert json.loads(report.read_text())["verdict"] == verdict


class WithoutCache(http.server.BaseHTTPRequestHandler):
    def do_GET(self):
        self.rfile.read(int(self.headers.get("Content-Length", 0)))
        self.send_response(200)
        self.end_headers()
        self.wfile.write(b'{"data": [{"id": "plain"}]}')

    do_POST = do_GET


def test_audit_cannot_tell_if_its_control_does_not_fire():
    with http.server.HTTPServer(("127.0.0.1", 0), WithoutCache) as mock:
        threading.Thread(target=mock.serve_forever).start()
        result = run("audit", f"http://127.0.0.1:{mock.server_port}", "--key", "a", "--key", "b")
        mock.shutdown()
    assert result.returncode == 2
    assert "control" in result.stderr
