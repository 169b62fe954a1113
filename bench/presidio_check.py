"""Checks `sordino detect` against a real Presidio analyzer.

Usage: python -m bench.presidio_check PYTHON

PYTHON is the interpreter of an environment of Presidio's own:

    micromamba create -p ENV -c conda-forge python=3.12 pip spacy spacy-model-en_core_web_sm flask
    ENV/bin/pip install presidio-analyzer
"""

import argparse
import json
import subprocess
import sys
import tempfile
from pathlib import Path

from bench.detect_check import bytes_of, detect

# Presidio's package has the engine and the request's parser. Its container adds a route like this.
SERVER = """
import json, sys
from flask import Flask, request
from presidio_analyzer import AnalyzerEngine, AnalyzerRequest
from presidio_analyzer.nlp_engine import SpacyNlpEngine
from werkzeug.serving import make_server

models = [{"lang_code": "en", "model_name": "en_core_web_sm"}]
engine = AnalyzerEngine(nlp_engine=SpacyNlpEngine(models))
app = Flask("presidio")

@app.post("/analyze")
def analyze():
    asked = AnalyzerRequest(request.get_json())
    results = engine.analyze(text=asked.text, language=asked.language, entities=asked.entities)
    print(json.dumps([asked.text[r.start : r.end] for r in results]), flush=True)
    return [r.to_dict() for r in results]

server = make_server("127.0.0.1", 0, app)
print(server.port, flush=True)
server.serve_forever()
"""

TEXTS = [
    "𓆏𓆏 Yesterday Maria Okafor flew from Zürich to Lisbon with 4111 1111 1111 1111.",
    "水 is what David Chen, who is Canadian, told them in Nairobi.",
]


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("python")
    command = [parser.parse_args().python, "-c", SERVER]
    with (
        tempfile.TemporaryDirectory() as folder,
        subprocess.Popen(command, stdout=subprocess.PIPE) as server,
    ):
        try:
            assert server.stdout
            url = f"http://127.0.0.1:{int(server.stdout.readline())}"
            config = Path(folder) / "sordino.toml"
            config.write_text("[detect]\nmodel = ''\n")
            alone = detect(TEXTS, config)
            config.write_text(f"{config.read_text()}presidio_url = '{url}'\npresidio_timeout = 60")
            together = detect(TEXTS, config)
            reported = [json.loads(server.stdout.readline()) for _ in TEXTS]
        finally:
            server.terminate()

    agree = True
    for text, values, without, found in zip(TEXTS, reported, alone, together, strict=True):
        expected = bytes_of(without)
        for value in values:
            start = text.encode().index(value.encode())
            expected.update(range(start, start + len(value.encode())))
        # Presidio must have added something, or the check shows nothing.
        agree &= bytes_of(found) == expected != bytes_of(without)
        print([(text.encode()[s["start"] : s["end"]].decode(), s["type"]) for s in found])
    print("The masks are those of the rules and Presidio" if agree else "The masks DIFFER")
    return int(not agree)


if __name__ == "__main__":
    sys.exit(main())
