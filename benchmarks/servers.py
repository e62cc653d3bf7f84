"""The servers that are measured, and the one that stands in for a model."""

import re
import subprocess
from contextlib import contextmanager

from benchmarks.measuring import python

INSTANT_MODEL = """
import json, socket, sys
from aiohttp import web
message = {"role": "assistant", "content": sys.argv[1]}
body = json.dumps({"model": "instant", "choices": [{"message": message, "finish_reason": "stop"}],
                   "usage": {"prompt_tokens": 9, "completion_tokens": 2}}).encode()
async def answer(request):
    await request.read()
    return web.Response(body=body, content_type="application/json")
app = web.Application()
app.router.add_post("/v1/chat/completions", answer)
listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
web.run_app(app, sock=listener, print=None, access_log=None)
"""


@contextmanager
def listening(server):
    """Start a server that names its URL on stderr, and give its process id and that URL."""
    with subprocess.Popen(server, stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process.pid, re.search(r"http://[\d.:]+", process.stderr.readline())[0]
        finally:
            process.terminate()


@contextmanager
def instant_model(reply):
    """A target or judge, as a suite names it, that gives this reply at once."""
    with listening(python(INSTANT_MODEL, reply)) as (_, url):
        yield {"model": "openai:instant", "base_url": f"{url}/v1"}
