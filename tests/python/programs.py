"""Runs the built programs as users do."""

import subprocess

import openai

from bench.probe import BIN


def run(*arguments, program="sordino", **options):
    command = [str(part) for part in (BIN / program, *arguments)]
    return subprocess.run(command, capture_output=True, text=True, timeout=600, **options)


def sordino(*arguments):
    """What a command prints. It must succeed."""
    result = run(*arguments)
    assert result.returncode == 0, result.stderr
    return result.stdout


def client_of(server, key="none"):
    direct = openai.DefaultHttpxClient(trust_env=False)
    return openai.OpenAI(base_url=f"{server.url}/v1", api_key=key, http_client=direct)
