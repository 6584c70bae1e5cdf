import contextlib
import json
import os
import re
import subprocess
import time
from pathlib import Path

import pytest

import hutch

ROOT = Path(__file__).parents[2]
PROGRAM = os.environ.setdefault("HUTCH_BIN", str(ROOT / "build/hutch"))
TOKENS = [
    {"token": "approver-0123456789abcdef", "tenant": "ada", "approve": True},
    {"token": "agent-0123456789abcdef", "tenant": "ada"},
]


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """Each test has a store of its own, and no framework sends traces."""
    for name in ("HOME", "XDG_CONFIG_HOME", "XDG_STATE_HOME", "XDG_CACHE_HOME"):
        monkeypatch.setenv(name, str(tmp_path))
    monkeypatch.setenv("PYTHONPATH", str(ROOT / "python"))
    monkeypatch.setenv("OPENAI_AGENTS_DISABLE_TRACING", "1")
    monkeypatch.setenv("LANGSMITH_TRACING", "false")
    monkeypatch.delenv("HUTCH_CONFIG", raising=False)
    monkeypatch.chdir(tmp_path)


@contextlib.contextmanager
def serve(port="0", **config):
    """Gives the options for a sandbox on a new server, and its process."""
    Path("serve.json").write_text(json.dumps({"tokens": TOKENS, "http": {"audit": "off"}} | config))
    command = [PROGRAM, "serve", "--port", port, "--config", "serve.json"]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.STDOUT) as server:
        try:
            url = next(
                found[0] for line in server.stdout if (found := re.search(rb"http\S+", line))
            )
            yield {"url": url.decode(), "token": TOKENS[0]["token"]}, server
        finally:
            server.kill()


@pytest.fixture(params=["rpc", "http"])
def options(request):
    if request.param == "rpc":
        yield {}
    else:
        with serve() as (options, _):
            yield options


@pytest.fixture
def sandbox(options):
    with hutch.Sandbox(**options) as sandbox:
        yield sandbox


@pytest.fixture
def local():
    with hutch.Sandbox() as sandbox:
        yield sandbox


def eventually(condition):
    deadline = time.monotonic() + 30
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)
