"""Usage: python -m bench.clients [--only NAME...]"""

import argparse
import contextlib
import os
import sys
import tempfile
import time
import traceback
from collections.abc import Callable

from bench.clients import commands, harness, libraries
from bench.clients.target import KEY, model_folder, serve
from bench.server import Server

# Each returns the client's version, and what it found.
CHECKS: dict[str, Callable[[Server], str]] = {
    "openai": libraries.check_openai,
    "langchain": libraries.check_langchain,
    "llamaindex": libraries.check_llamaindex,
    "litellm": libraries.check_litellm,
    "lm-eval": harness.check_lm_eval,
    "guidellm": commands.check_guidellm,
    "schemathesis": commands.check_schemathesis,
    "nginx": commands.check_nginx,
}

# No telemetry and no remote look-ups. The clients read these when they are imported.
SETTINGS = {
    "HF_HUB_OFFLINE": "1",
    "HF_HUB_DISABLE_TELEMETRY": "1",
    "HF_DATASETS_OFFLINE": "1",
    "LANGSMITH_TRACING": "false",
    "LITELLM_LOCAL_ANTHROPIC_BETA_HEADERS": "True",
    "LITELLM_LOCAL_MODEL_COST_MAP": "True",
    "LITELLM_MODE": "PRODUCTION",  # Reads no .env file.
    "no_proxy": "127.0.0.1",
    "OPENAI_API_KEY": KEY,
}


def main() -> int:
    parser = argparse.ArgumentParser(prog="python -m bench.clients")
    parser.add_argument("--only", nargs="+", choices=CHECKS, default=list(CHECKS))
    names = parser.parse_args().only

    model_folder()  # Downloads it, before the clients are taken offline.
    os.environ.update(SETTINGS)
    failed = False
    with (
        tempfile.TemporaryDirectory() as folder,
        serve("--max-context", 256) as server,
        contextlib.chdir(folder),  # The checks and their clients leave files.
    ):
        for name in names:
            start = time.perf_counter()
            try:
                verdict, detail = "ok", CHECKS[name](server)
            except Exception as error:
                traceback.print_exc()
                verdict, detail, failed = "FAILED", type(error).__name__, True
            print(
                f"{verdict:6} {name:12} {time.perf_counter() - start:3.0f} s  {detail}", flush=True
            )
    return int(failed)


if __name__ == "__main__":
    sys.exit(main())
