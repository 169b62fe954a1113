"""`sordino verify`, and the trace check on the binary that ships."""

import ctypes
import json
import shutil

import pytest
import tiny_tokenizers
from programs import run


def stages_of(report):
    return [(stage["stage"], stage["cpu_class"]) for stage in report["stages"]]


@pytest.fixture
def folder(tiny_model, tmp_path):
    """A model without its weights."""
    ignore = shutil.ignore_patterns("*.safetensors*", "config.json")
    return shutil.copytree(tiny_model("llama"), tmp_path / "model", ignore=ignore)


def test_no_stage_leaks(verified):
    result, report = verified
    assert (result.returncode, report["verdict"]) == (0, "no leak"), result.stdout + result.stderr
    assert ("chat template", "AVX2") in stages_of(report)
    for stage in report["stages"]:
        assert stage["stage"] in result.stdout
        assert stage["instructions"] > stage["addresses"] > 500


def test_a_planted_leak_is_caught_in_each_stage(verified, planted):
    result, report = planted
    assert (result.returncode, report["verdict"]) == (1, "leak")
    assert stages_of(report) == stages_of(verified[1])
    culprits = {"a branch": "PlantedBranch", "an address": "PlantedLookUp"}
    for stage in report["stages"]:
        assert culprits[stage["leak"]["what"]] in stage["leak"]["place"]


def test_a_template_that_tests_the_text_is_a_leak(folder):
    # Its tokenizer is the one with NFC and added tokens, which must add no leak of its own.
    tiny_tokenizers.build("qwen").save(str(folder / "tokenizer.json"))
    template = "{% for m in messages if 'PIN' in m.content %}!{% endfor %}{{ messages[0].content }}"
    (folder / "chat_template.jinja").write_text(template)
    result = run("verify", folder)
    assert result.returncode == 1, result.stdout + result.stderr
    marked = [line for line in result.stdout.splitlines() if "LEAK" in line or "CANNOT" in line]
    assert marked
    for line in marked:
        assert line.split()[:3] == ["chat", "template", "LEAK:"]
        assert "at sordino+0x" in line


def assert_cannot_tell(result, cause):
    assert result.returncode == 2
    assert cause in result.stderr
    assert result.stderr.count("\n") == 1


def test_bad_input_is_not_a_verdict(folder, tmp_path):
    report = tmp_path / "report.json"
    assert_cannot_tell(run("verify", folder, "--report", tmp_path / "no" / "such"), "such")
    (folder / "chat_template.jinja").write_text("{% include 'other' %}")
    assert_cannot_tell(run("verify", folder), "include")
    (folder / "tokenizer.json").unlink()
    assert_cannot_tell(run("verify", folder, "--report", report), "tokenizer.json")
    assert json.loads(report.read_text())["verdict"] == "cannot tell"


def test_where_tracing_is_not_permitted(tiny_model):
    prctl, set_mdwe, get_mdwe = ctypes.CDLL(None).prctl, 65, 66
    if prctl(get_mdwe, 0, 0, 0, 0) < 0:
        pytest.skip("this kernel cannot deny a process writable code")
    # As systemd's MemoryDenyWriteExecute does, for the child alone.
    hardened = {"preexec_fn": lambda: prctl(set_mdwe, 1, 0, 0, 0)}
    assert_cannot_tell(run("verify", tiny_model("llama"), **hardened), "tracing is not permitted")
    demo = run("demo", tiny_model("llama"), **hardened)
    assert demo.returncode == 0, demo.stderr
    assert "Skipped: tracing is not permitted" in demo.stdout
