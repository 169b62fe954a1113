"""`sordino detect`, alone and with a mock of Presidio."""

import json
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from programs import run

from bench.detect_check import Score, score

TEXT = "𓆏 Zoë keeps it; ask Zoë or box7@example.org"


@pytest.fixture
def detect(tmp_path):
    def call(text, settings="", *options):
        config = tmp_path / "sordino.toml"
        config.write_text(f"[detect]\nmodel = ''\n{settings}")
        return run("detect", "--config", config, *options, input=text)

    return call


def values(result, text=TEXT):
    assert result.returncode == 0, result.stderr
    spans = json.loads(result.stdout)
    return [(text.encode()[span["start"] : span["end"]].decode(), span["type"]) for span in spans]


def refusal(result):
    assert (result.returncode, result.stdout) == (1, "")
    assert result.stderr.count("\n") == 1
    assert "Zoë" not in result.stderr
    return result.stderr


class Analyzer(BaseHTTPRequestHandler):
    def do_POST(self):
        body = self.rfile.read(int(self.headers["Content-Length"]))
        self.server.asked.append((self.path, self.headers["Content-Type"], json.loads(body)))
        if self.server.answer is None:
            self.server.done.wait()
            return
        self.send_response(self.server.status)
        self.send_header("Location", "/elsewhere")
        self.end_headers()
        self.wfile.write(json.dumps(self.server.answer, ensure_ascii=False).encode())

    def log_message(self, *_):
        pass


@pytest.fixture
def presidio():
    with ThreadingHTTPServer(("127.0.0.1", 0), Analyzer) as server:
        server.asked, server.status, server.answer, server.done = [], 200, [], threading.Event()
        server.setting = f"presidio_url = 'http://127.0.0.1:{server.server_port}/'\n"
        threading.Thread(target=server.serve_forever, args=[0.01]).start()
        yield server
        server.done.set()
        server.shutdown()


def test_prints_spans_in_bytes(detect):
    assert detect(TEXT).stdout == '[{"start":32,"end":48,"type":"EMAIL_ADDRESS"}]\n'
    assert detect("").stdout == "[]\n"


def test_answers_each_line(detect):
    lines = "".join(json.dumps({"text": text}) + "\n" for text in ["no", "E-123456"])
    result = detect(lines + "{}", "patterns = { 'a \"b\"' = 'E-\\d{6}' }", "--jsonl")
    answers = [json.loads(line) for line in result.stdout.splitlines()]
    assert answers == [[], [{"start": 0, "end": 8, "type": 'a "b"'}]]
    assert result.returncode == 1
    assert "line 3" in result.stderr


def test_refuses_bad_settings_at_start(detect):
    assert 'pattern "badge", at character 2' in refusal(detect(TEXT, "patterns.badge = 'B[0-9'"))
    assert 'unknown type "NAME"' in refusal(detect(TEXT, "types = ['NAME']"))
    assert "sordino.toml:3: " in refusal(detect(TEXT, "word = []"))


def test_uses_the_rules_and_the_model_by_default():
    text = "The Court heard Maria Okafor of Lisbon, at box7@example.org."
    assert values(run("detect", input=text), text) == [
        ("Maria Okafor", "PERSON"),
        ("Lisbon", "LOCATION"),
        ("box7@example.org", "EMAIL_ADDRESS"),
    ]


def test_adds_what_presidio_finds_and_its_repeats(detect, presidio):
    presidio.answer = [
        {"entity_type": "PERSON", "start": 2, "end": 5, "score": 0.85},
        {"entity_type": "CUSTOM", "start": 6, "end": 11, "score": 0.5},
    ]
    name, email = ("Zoë", "PERSON"), ("box7@example.org", "EMAIL_ADDRESS")
    assert values(detect(TEXT, presidio.setting)) == [name, ("keeps", "OTHER"), name, email]
    assert presidio.asked == [("/analyze", "application/json", {"text": TEXT, "language": "en"})]
    assert values(detect(TEXT, presidio.setting + "types = ['PERSON']")) == [name, name]


@pytest.mark.parametrize(
    ("status", "answer", "cause"),
    [
        (500, {"error": TEXT}, "status 500"),
        (307, [], "status 307"),
        (200, {"error": TEXT}, "not a list of spans"),
        (200, [{"entity_type": "PERSON", "start": 2}], "not a list of spans"),
        (200, [{"entity_type": "PERSON", "start": 2, "end": len(TEXT) + 1}], "not a list of spans"),
        (200, None, "did not answer within 500 ms"),
    ],
)
def test_a_failure_of_presidio_is_an_error(detect, presidio, status, answer, cause):
    presidio.status, presidio.answer = status, answer
    timeout = "presidio_timeout = 0.5" if answer is None else ""
    assert cause in refusal(detect(TEXT, presidio.setting + timeout))
    assert len(presidio.asked) == 1


def test_the_score_counts_whole_spans_only():
    spans = [{"start": 0, "end": 2, "identifier": "DIRECT"}, {"start": 3, "end": 6}]
    found = [{"start": 0, "end": 5}]
    assert score([{"text": "é abc  .", "spans": spans}], [found]) == Score(0.5, 1.0, 0.25)
