"""Plain and agent trials, against a bare aiohttp loop that makes the same calls to an instant server."""

from pathlib import Path

from benchmarks.inputs import questions, write_rows, write_suite
from benchmarks.measuring import Result, command, median_of, python
from benchmarks.servers import instant_model

SIZES = (50, 5000)  # `memory` has the larger runs.
UNIT = "trials over HTTP; ratios are to the bare loop"
CONCURRENCY = 64
ROUNDS = 3
TRIALS_FOR_AN_AGENT_TRIAL = 5
# A run exits with 3 if its target is broken, so a fast failure cannot pass for a result.
RUN = {
    "command": command("run", "."),
    "Python": python("import truemark; assert truemark.run('.').status == 'ok'"),
}
PARAMETERS = {"type": "object", "properties": {"number": {"type": "integer"}}, "required": ["number"]}
TOOL = '''
def find_order(number: int):
    """Looks an order up."""
    return {"number": number, "status": "sent"}
'''
CANNED_TOOL = {"name": "find_order", "parameters": PARAMETERS, "returns": "Order {{ number }} was sent."}
BARE_LOOP = f"""
import asyncio, json, sys, aiohttp
url, trials, tool_calls = sys.argv[1], int(sys.argv[2]), int(sys.argv[3])
{TOOL}
declared = {{"name": "find_order", "description": find_order.__doc__, "parameters": {PARAMETERS}}}
tools = {{"tools": [{{"type": "function", "function": declared}}]}} if tool_calls else {{}}
async def worker(session, numbers):
    for number in numbers:
        messages = [{{"role": "user", "content": f"Question {{number}}"}}]
        body = {{"model": "instant", "messages": messages, **tools}}
        while messages[-1].get("content") != "ok":
            async with session.post(url + "/chat/completions", json=body) as response:
                messages.append((await response.json())["choices"][0]["message"])
            for call in messages[-1].get("tool_calls", ()):
                result = json.dumps(find_order(**json.loads(call["function"]["arguments"])))
                messages.append({{"role": "tool", "tool_call_id": call["id"], "content": result}})
        assert len(messages) == 2 + 2 * tool_calls
async def main():
    numbers = iter(range(trials))
    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(worker(session, numbers) for _ in range({CONCURRENCY})))
asyncio.run(main())
"""


def write_plain_suite(target, **keys):
    write_suite([target], [{"contains": "ok"}], concurrency=CONCURRENCY, **keys)


def measure(job):
    write_rows("cases.jsonl", questions(job.size))
    with instant_model("ok") as model:
        write_plain_suite(model)
        bare, *runs = median_of(ROUNDS, python(BARE_LOOP, model["base_url"], job.size, 0), *RUN.values())
    yield Result("a bare aiohttp loop", "", bare)
    for interface, run in zip(RUN, runs, strict=True):
        ratio = run.seconds / bare.seconds
        goals = job.goals_at(50, {"0.4 s": run.seconds <= 0.4}) | job.goals_at(5000, {"2x": ratio <= 2})
        yield Result("plain trials", interface, run, ratio, goals)

    trials = job.size // TRIALS_FOR_AN_AGENT_TRIAL
    write_rows("cases.jsonl", questions(trials))
    Path("tools.py").write_text(TOOL)
    with instant_model("ok", tool_calls=2) as model:
        write_plain_suite(model, tools=["tools.py:find_order"], min_score=1)
        bare, run = median_of(ROUNDS, python(BARE_LOOP, model["base_url"], trials, 2), RUN["command"])
    ratio = run.seconds / bare.seconds
    yield Result("that loop for a fifth as many trials of three steps", "", bare)
    yield Result("those agent trials", "command", run, ratio, job.goals_at(5000, {"3x": ratio <= 3}))
