"""The clients that are programs: a load generator, a fuzzer and a proxy."""

import json
import socket
import subprocess
import time
from collections import Counter
from importlib.metadata import version
from pathlib import Path

from bench.clients.target import CHAT, KEY, MESSAGES, MODEL, model_folder, run, serve
from bench.server import Server, fetch

NGINX = """
user {user} {group};  # As root, nginx would look for a group named nobody.
daemon off;
master_process off;
pid nginx.pid;
events {{}}
http {{
  access_log off;
  client_body_temp_path temp;
  proxy_temp_path temp;
  fastcgi_temp_path temp;
  scgi_temp_path temp;
  uwsgi_temp_path temp;
  server {{
    listen 127.0.0.1:{port};
    location / {{
      proxy_pass {upstream};
      proxy_http_version 1.0;  # The default of older releases.
      proxy_pass_header X-Accel-Buffering;
    }}
  }}
}}
"""


def check_guidellm(server: Server) -> str:
    run(
        *("guidellm", "run", "--disable-progress"),
        *("--backend", f"kind=openai_http,target={server.url},model={MODEL},api_key={KEY}"),
        *("--tokenizer", f"kind=huggingface_auto,model={model_folder()}"),
        *("--profile", "kind=concurrent,streams=2"),
        *("--constraint", "kind=max_duration,seconds=4"),
        *("--data", "kind=synthetic_text,prompt_tokens=32,output_tokens=8"),
        *("--output", "kind=json,path=guidellm.json"),
    )
    (benchmark,) = json.loads(Path("guidellm.json").read_text())["benchmarks"]
    done, errors = benchmark["requests"]["successful"], benchmark["requests"]["errored"]
    assert done and not errors, errors
    for request in done:
        assert request["output_tokens"] == 8 and request["time_to_first_token_ms"] > 0, request
    return f"{version('guidellm')}: {len(done)} requests, no errors"


def check_schemathesis(_: Server) -> str:
    checks = [
        "not_a_server_error",
        "status_code_conformance",
        "content_type_conformance",
        "response_headers_conformance",
        "response_schema_conformance",
        "ignored_auth",
    ]
    with serve("--max-context", 128) as server:
        command = [
            *("schemathesis", "run", f"{server.url}/openapi.json", "--no-color"),
            *("--header", f"Authorization: Bearer {KEY}", "--checks", ",".join(checks)),
            *("--max-examples", 20, "--seed", 1, "--generation-database", "none"),
            *("--request-timeout", 60, "--max-redirects", 0),
        ]
        # Once with requests as they are generated, and once with the hook's changes.
        run(*command)
        hooks = Path(__file__).with_name("hooks.py")
        run("env", f"SCHEMATHESIS_HOOKS={hooks}", *command)
        log = [json.loads(line) for line in server.log().splitlines() if line.startswith("{")]
    routes = Counter(line["route"] for line in log if line.get("status") == 200)
    chats, texts = routes[CHAT], routes["/v1/completions"]
    assert min(chats, texts) >= 20, f"Too few requests reached the model: {routes}"
    return f"{version('schemathesis')}: {len(log)} requests, {chats + texts} of them completed"


def check_nginx(server: Server) -> str:
    with socket.create_server(("127.0.0.1", 0)) as free:
        address = free.getsockname()
    here = Path.cwd()
    config = NGINX.format(
        user=here.owner(), group=here.group(), port=address[1], upstream=server.url
    )
    Path("nginx.conf").write_text(config)
    nginx = subprocess.Popen(["nginx", "-p", here, "-c", "nginx.conf", "-e", "stderr"])
    tokens = 64
    body = {"messages": MESSAGES, "max_tokens": tokens, "ignore_eos": True, "stream": True}
    try:
        while True:
            assert nginx.poll() is None, "nginx did not start"
            with socket.socket() as probe:
                if probe.connect_ex(address) == 0:
                    break
            time.sleep(0.02)
        with fetch(f"http://127.0.0.1:{address[1]}{CHAT}", body, KEY) as response:
            assert response.headers["X-Accel-Buffering"] == "no", response.headers
            times = [time.perf_counter() for line in response if line.startswith(b"data: {")]
    finally:
        nginx.terminate()
        nginx.wait()

    assert len(times) == tokens + 2, len(times)  # With the role and the finish_reason.
    # Buffered events come in bursts, microseconds apart.
    alone = sum(b - a > 0.0005 for a, b in zip(times, times[1:], strict=False))
    assert alone > tokens / 2, f"Only {alone} of {tokens} tokens arrived alone"
    return f"{run('nginx', '-v').split('/')[-1].strip()}: {alone} of {tokens} tokens arrived alone"
