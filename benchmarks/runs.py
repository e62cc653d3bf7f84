"""Runs with each kind of target, against a bare aiohttp loop that calls the same instant local server."""

from pathlib import Path

from benchmarks.inputs import questions, write_rows, write_suite
from benchmarks.measuring import Result, command, median_of, python, timed
from benchmarks.servers import instant_model

SIZES = (50, 5000, 50_000)
UNIT = "trials; ratios are to the bare loop"
CONCURRENCY = 64
# A run exits with 3 if its target is broken, so a fast failure cannot pass for a result.
RUN = {
    "command": command("run", "."),
    "Python": python("import truemark; assert truemark.run('.').status == 'ok'"),
}
BARE_LOOP = """
import asyncio, sys, aiohttp
url, calls, concurrency = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
async def worker(session, numbers):
    for number in numbers:
        body = {"model": "instant", "messages": [{"role": "user", "content": f"Question {number}"}]}
        async with session.post(url + "/chat/completions", json=body) as response:
            assert "ok" in (await response.json())["choices"][0]["message"]["content"]
async def main():
    numbers = iter(range(calls))
    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(worker(session, numbers) for _ in range(concurrency)))
asyncio.run(main())
"""


def write_plain_suite(target):
    write_suite([target], [{"contains": "ok"}], concurrency=CONCURRENCY)


def measure(job):
    write_rows("cases.jsonl", (case | {"response": "ok"} for case in questions(job.size)))
    with instant_model("ok") as model:
        write_plain_suite(model)
        bare_loop = python(BARE_LOOP, model["base_url"], job.size, CONCURRENCY)
        bare, *runs = median_of(5 if job.size == 5000 else 1, bare_loop, *RUN.values())
    yield Result("a bare aiohttp loop", "", bare)
    for interface, run in zip(RUN, runs, strict=True):
        ratio = run.seconds / bare.seconds
        yield Result("HTTP target", interface, run, ratio, job.goals_at(5000, {"3x": ratio <= 3}))
    Path("bot.py").write_text("def answer(case):\n    return 'ok'\n")
    for step, target in {"Python target": "python:bot.py:answer", "column target": "column:response"}.items():
        write_plain_suite(target)
        for interface, process in RUN.items():
            run = timed(process)
            yield Result(step, interface, run, run.seconds / bare.seconds)
