"""The proxy before a scripted model: the wait that `shadow` adds, one answer's cost, many streams at once."""

import asyncio
import json
import time
from itertools import cycle, islice
from statistics import median

import aiohttp
import psutil
from prometheus_client.parser import text_string_to_metric_families

from benchmarks.inputs import chat_answers
from benchmarks.measuring import Measured, Result, command, python
from benchmarks.servers import listening, megabytes_of

SIZES = (20, 200, 2000)
UNIT = "streams at once, words in a stream, or a tenth as many earlier questions"
ROUNDS = 3
CALLS = 10
SECONDS_BETWEEN_TOKENS = 0.001  # so that each is read by itself, as a real model's are
FLAT = 1.1  # the most that memory may grow after the second round
SECONDS_BETWEEN_WORDS = 0.05
SECONDS_BETWEEN_REQUESTS = 0.005  # less than a verdict takes on a fast CPU

# It streams the request's own `reply`, and ends no stream until `together` of them are open.
STREAMING_MODEL = r"""
import asyncio, json, re, socket, sys
from aiohttp import web
barriers = {}
def event(delta, finish=None):
    choice = {"index": 0, "delta": delta, "finish_reason": finish}
    return f"data: {json.dumps({'object': 'chat.completion.chunk', 'choices': [choice]})}\n\n".encode()
async def answer(request):
    asked = await request.json()
    response = web.StreamResponse(headers={"Content-Type": "text/event-stream"})
    await response.prepare(request)
    for word in re.findall(r"\s*\S+", asked["reply"]):
        await response.write(event({"content": word}))
        await asyncio.sleep(asked["pause"])
    await barriers.setdefault(asked["together"], asyncio.Barrier(asked["together"])).wait()
    await response.write(event({}, "stop") + b"data: [DONE]\n\n")
    return response
app = web.Application()
app.router.add_post("/v1/chat/completions", answer)
listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
print(f"http://127.0.0.1:{listener.getsockname()[1]}", file=sys.stderr, flush=True)
web.run_app(app, sock=listener, print=None, access_log=None, backlog=1024)
"""


def request_for(row, reply, together=1, pause=0):
    context = row["context"] if isinstance(row["context"], str) else json.dumps(row["context"])
    messages = [{"role": "system", "content": context}, {"role": "user", "content": row["query"]}]
    return {"messages": messages, "stream": True, "reply": reply, "together": together, "pause": pause}


async def stream(session, url, request):
    """The seconds to the first token, and the whole text."""
    body, first, text = json.dumps(request), None, ""
    began = time.perf_counter()
    async with session.post(f"{url}/v1/chat/completions", data=body, raise_for_status=True) as response:
        async for line in response.content:
            if line.startswith(b"data: {"):
                first = first or time.perf_counter() - began
                text += json.loads(line[6:])["choices"][0]["delta"].get("content", "")
    return first, text


async def counted(session, url, name):
    async with session.get(f"{url}/metrics") as response:
        families = text_string_to_metric_families(await response.text())
    return sum(sample.value for family in families if family.name == name for sample in family.samples)


async def first_tokens(model, proxy, rows):
    """Direct and proxied calls take turns. Answers come faster than the gate reads, so it never rests."""
    direct, proxied = [], []
    async with aiohttp.ClientSession() as session:
        for row in rows:
            for url, times in ((model, direct), (proxy, proxied)):
                times.append((await stream(session, url, request_for(row, row["response"])))[0])
                await asyncio.sleep(SECONDS_BETWEEN_REQUESTS)
        judged = await counted(session, proxy, "truemark_decisions")
    return median(direct), median(proxied), 0 < judged < len(rows) - 1


async def are_served(url, requests, at_once):
    """Whether every stream came whole and got its verdict."""
    async with aiohttp.ClientSession(connector=aiohttp.TCPConnector(limit=0)) as session:
        expected = await counted(session, url, "truemark_decisions") + len(requests)
        streams = [stream(session, url, request) for request in requests]
        results = await asyncio.gather(*streams) if at_once else [await each for each in streams]
        for _ in range(600):
            if (judged := await counted(session, url, "truemark_decisions")) >= expected:
                break
            await asyncio.sleep(0.1)
    return judged == expected and [text for _, text in results] == [request["reply"] for request in requests]


def quotation(row, sentences):
    """An answer that quotes its context, and so may be served."""
    return " ".join(islice(cycle(f"{each.rstrip('.')}." for each in row["context"].split(". ")), sentences))


def with_history(row, earlier):
    """Each earlier question came with its own documents."""
    request = request_for(row, quotation(row, 2))
    for each in earlier:
        asked = f"Context: {each['context']}\n\nQuestion: What does it cost?"
        request["messages"][1:1] = [
            {"role": "user", "content": asked},
            {"role": "assistant", "content": each["response"]},
        ]
    return request


def cost_of(pid, url, requests):
    """The processor time that one request takes, in the server and its gate together."""
    server = psutil.Process(pid)

    def spent():
        return sum(sum(each.cpu_times()[:2]) for each in (server, *server.children()))

    before = spent()
    is_whole = asyncio.run(are_served(url, requests, at_once=False))
    return Measured((spent() - before) / len(requests)), None, {"none lost": is_whole}


def in_mode(job, mode, pid, url):
    rows = [row | {"query": ""} for row in chat_answers(job.size + CALLS, None)]
    asked, others = rows[:CALLS], rows[CALLS:]
    sentences = job.size // len(quotation(rows[0], 1).split())
    for step, requests in {
        "a stream": [request_for(r, quotation(r, sentences), 1, SECONDS_BETWEEN_TOKENS) for r in asked],
        "a conversation": [with_history(row, others[: job.size // 10]) for row in asked],
    }.items():
        yield Result(f"processor time for {step}, `{mode} --no-nli`", "HTTP", *cost_of(pid, url, requests))
    requests = [request_for(row, quotation(row, 3), job.size, SECONDS_BETWEEN_WORDS) for row in others]
    began = time.perf_counter()
    rounds = [(asyncio.run(are_served(url, requests, True)), megabytes_of(pid)) for _ in range(ROUNDS)]
    are_whole, megabytes = zip(*rounds, strict=True)
    goals = {"none lost": all(are_whole), "flat memory": max(megabytes) <= FLAT * megabytes[1]}
    measured = Measured((time.perf_counter() - began) / ROUNDS, max(megabytes))
    yield Result(f"all open at once, `{mode} --no-nli`", "HTTP", measured, None, goals)


def measure(job):
    with listening(python(STREAMING_MODEL)) as (_, model):
        serve = command("serve", "--port", 0, "--upstream", model, "--queue", max(job.size, 256))
        if job.size == SIZES[1]:
            with listening(serve) as (_, url):
                rows = chat_answers(job.size, job.data)
                direct, proxied, was_busy = asyncio.run(first_tokens(model, url, rows))
            goals = {"5 ms more, with the gate at work": proxied - direct <= 0.005 and was_busy}
            yield Result("first token, direct, median", "HTTP", Measured(direct))
            yield Result("first token, `shadow`, median", "HTTP", Measured(proxied), None, goals)
        for mode in ("shadow", "annotate", "block"):
            with listening([*serve, "--no-nli", "--mode", mode]) as (pid, url):
                yield from in_mode(job, mode, pid, url)
