"""Small real models behind a real OpenAI-compatible server."""

import socket
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.cli import wait_until

CHAT_MODEL = "HuggingFaceTB/SmolLM2-135M-Instruct"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as probe:
        return probe.getsockname()[1]


def is_listening(port):
    with socket.socket() as client:
        return client.connect_ex(("127.0.0.1", port)) == 0


@contextmanager
def served_models():
    """The base URL of `transformers serve`, which loads whichever model a request names."""
    port = free_port()
    command = [Path(sys.executable).with_name("transformers"), "serve", "--host", "127.0.0.1"]
    command += ["--port", str(port), "--device", "cpu", "--dtype", "float32"]
    with tempfile.TemporaryFile() as log, subprocess.Popen(command, stdout=log, stderr=log) as server:
        try:
            wait_until(lambda: server.poll() is not None or is_listening(port), seconds=240)
            log.seek(0)
            assert server.poll() is None, log.read().decode()
            yield f"http://127.0.0.1:{port}/v1"
        finally:
            server.kill()
