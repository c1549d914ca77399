"""llama.cpp's server, and LiteLLM in front of it. Both listen on loopback and ask for a made-up key."""

import re
import socket
import subprocess
import time
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path

import requests

from tests.support.repos import PROJECT, clean_env

HERE = Path(__file__).parent
INSTALLED = PROJECT / ".tools" / "real-model"
START_LIMIT_S = 900
# LiteLLM fetches these from the internet at its start, unless it is told to use its own copies.
LITELLM_TABLES = (
    "MODEL_COST_MAP",
    "ANTHROPIC_BETA_HEADERS",
    "AUTOROUTER_PRESETS",
    "BLOG_POSTS",
    "POLICY_TEMPLATES",
)


@dataclass(frozen=True)
class Server:
    url: str
    key: str
    log: Path

    def get(self, path):
        with requests.Session() as session:
            session.trust_env = False
            answer = session.get(
                self.url + path, headers={"Authorization": f"Bearer {self.key}"}, timeout=120
            )
        answer.raise_for_status()
        return answer.text


@contextmanager
def serving(argv, key, ready_path, scratch, env):
    """Starts `argv` on a free port, waits until `ready_path` answers, and ends it afterwards."""
    with socket.socket() as spare:
        spare.bind(("127.0.0.1", 0))
        port = spare.getsockname()[1]
    server = Server(f"http://127.0.0.1:{port}", key, scratch / f"{Path(argv[0]).name}.log")
    with server.log.open("wb") as log:
        process = subprocess.Popen(
            [*argv, "--host", "127.0.0.1", "--port", str(port)],
            cwd=scratch,
            env=clean_env(scratch, **env),
            stdin=subprocess.DEVNULL,
            stdout=log,
            stderr=log,
        )
    try:
        wait_until_ready(server, ready_path, process)
        yield server
    finally:
        process.kill()
        process.wait()


def wait_until_ready(server, path, process):
    deadline = time.monotonic() + START_LIMIT_S
    while process.poll() is None and time.monotonic() < deadline:
        with suppress(requests.RequestException):
            return server.get(path)
        time.sleep(0.5)
    raise AssertionError(f"{process.args[0]} did not start:\n{server.log.read_text()}")


def llama_server(scratch):
    key = "made-up-model-key"
    argv = [
        *(INSTALLED / "llama/bin/llama-server", "--model", INSTALLED / "SmolLM2-360M-Instruct.gguf"),
        *("--alias", "smollm2", "--chat-template-file", HERE / "chat.jinja", "--api-key", key),
        *("--offline", "--no-ui", "--metrics", "--ctx-size", "4096", "--parallel", "1", "--flash-attn", "on"),
        # Always the likeliest token. `--temp 0` would not do, since an agent can send its own temperature.
        *("--min-p", "1"),
        # Several threads spin while they wait for each other, which stalls a busy machine.
        *("--threads", "1"),
    ]
    return serving(argv, key, "/health", scratch, {})


def litellm(scratch, model):
    key = "sk-made-up-proxy-key-0123456789abcdef"
    env = {
        "MODEL_URL": f"{model.url}/v1",
        "MODEL_KEY": model.key,
        "PROXY_KEY": key,
        "LITELLM_MODE": "PRODUCTION",  # reads no .env
        "LITELLM_TELEMETRY_DISABLED": "true",
        **{f"LITELLM_LOCAL_{table}": "True" for table in LITELLM_TABLES},
    }
    argv = [INSTALLED / "litellm/bin/litellm", "--config", HERE / "litellm.yaml"]
    return serving(argv, key, "/health/liveliness", scratch, env)


def tokens_served(model):
    """llama.cpp's own totals since its start, under the names that a report gives them."""
    metrics = dict(re.findall(r"^llamacpp:(\w+) (\S+)$", model.get("/metrics"), re.MULTILINE))
    computed, output = int(metrics["prompt_tokens_total"]), int(metrics["tokens_predicted_total"])
    # No metric counts cached tokens. The log has each request's length, bar the last token of its answer.
    lengths = re.findall(rb"stop processing: n_tokens = (\d+)", model.log.read_bytes())
    total = sum(int(length) + 1 for length in lengths)
    return {"input": computed, "cache_read": total - computed - output, "output": output}
