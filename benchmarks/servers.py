"""The servers that are measured, and the one that stands in for a model."""

import re
import subprocess
from contextlib import contextmanager

import psutil

from benchmarks.measuring import python

INSTANT_MODEL = """
import json, socket, sys
from aiohttp import web
def body_of(stop, **fields):
    choice = {"message": {"role": "assistant", **fields}, "finish_reason": stop}
    usage = {"prompt_tokens": 9, "completion_tokens": 2}
    return json.dumps({"model": "instant", "choices": [choice], "usage": usage}).encode()
call = {"type": "function", "function": {"name": "find_order", "arguments": '{"number": 7}'}}
steps = [body_of("tool_calls", tool_calls=[call | {"id": f"c{n}"}]) for n in range(int(sys.argv[2]))]
steps.append(body_of("stop", content=sys.argv[1]))
async def answer(request):
    body = steps[(await request.read()).count(b'"tool_call_id"')]
    return web.Response(body=body, content_type="application/json")
async def ask(request):
    sources = [{"id": f"d{n}", "text": "Returns are free for 30 days. " * 10} for n in range(5)]
    return web.json_response({"answer": sys.argv[1], "sources": sources})
def event(text, stop=None):
    choice = {"index": 0, "delta": {"content": text}, "finish_reason": stop}
    return f"data: {json.dumps({'id': 'c1', 'model': 'instant', 'choices': [choice]})}\\n\\n"
async def stream(request):
    pieces = event("and ") * (int(request.match_info["events"]) - 1) + event(sys.argv[1], "stop")
    return web.Response(text=pieces + "data: [DONE]\\n\\n", content_type="text/event-stream")
app = web.Application(client_max_size=2**30)
app.router.add_post("/v1/ask", ask)
app.router.add_post("/v1/stream/{events}", stream)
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


def megabytes_of(pid):
    """A server's memory, with that of the processes that it started."""
    process = psutil.Process(pid)
    return sum(each.memory_info().rss for each in (process, *process.children())) / 2**20


@contextmanager
def instant_model(reply, tool_calls=0):
    """A target or judge, as a suite names it, that gives this reply at once, after this many tool calls.

    Under its `base_url`, `/ask` gives the reply with passages, and `/stream/N` as the last of N events.
    """
    with listening(python(INSTANT_MODEL, reply, tool_calls)) as (_, url):
        yield {"model": "openai:instant", "base_url": f"{url}/v1"}
