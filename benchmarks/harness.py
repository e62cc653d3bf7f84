"""The harness against a bare aiohttp loop making the same calls to an instant local server, whole process."""

import argparse
import json
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from pathlib import Path

from measuring import TRUEMARK, median_of, timed

CONCURRENCY = 64

SERVER = """
import json, socket, sys
from aiohttp import web
message = {"role": "assistant", "content": "ok " + "x" * int(sys.argv[1])}
body = json.dumps({"model": "instant", "choices": [{"message": message, "finish_reason": "stop"}],
                   "usage": {"prompt_tokens": 9, "completion_tokens": 2}}).encode()
async def answer(request):
    await request.read()
    return web.Response(body=body, content_type="application/json")
app = web.Application()
app.router.add_post("/v1/chat/completions", answer)
listener = socket.create_server(("127.0.0.1", 0), backlog=1024)
print(listener.getsockname()[1], flush=True)
web.run_app(app, sock=listener, print=None, access_log=None)
"""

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


@contextmanager
def instant_server(reply_size=0):
    with subprocess.Popen([sys.executable, "-c", SERVER, str(reply_size)], stdout=subprocess.PIPE) as server:
        try:
            yield f"http://127.0.0.1:{int(server.stdout.readline())}/v1"
        finally:
            server.kill()


def write_suite(folder, url, trials, wanted="ok"):
    rows = "".join(f"q{number},Question {number}\n" for number in range(trials))
    (folder / "cases.csv").write_text("id,input\n" + rows)
    suite = {"cases": "cases.csv", "targets": [{"model": "openai:instant", "base_url": url}]}
    suite |= {"checks": [{"contains": wanted}], "concurrency": CONCURRENCY}
    (folder / "suite.yaml").write_text(json.dumps(suite))


def against_bare_loop(folder, url, trials, rounds):
    write_suite(folder, url, trials)
    bare_loop = [sys.executable, "-c", BARE_LOOP, url, trials, CONCURRENCY]
    from_python = [sys.executable, "-c", "import truemark; assert truemark.run('.').targets[0].score == 1"]
    bare, command, python = median_of(rounds, bare_loop, [*TRUEMARK, "run", "."], from_python, cwd=folder)
    print(
        f"{trials:>7,} trials: bare loop {bare.seconds:.2f} s; command {command} "
        f"({command.seconds / bare.seconds:.1f}x); Python {python} ({python.seconds / bare.seconds:.1f}x)"
    )


def stored_run(folder, url, trials):
    """What can be done with the run that was just stored."""
    summarize = (
        "from truemark.runs.summarizing import summarize; from truemark.store import Store; "
        "store = Store(); summarize(store, store.runs.update(store.runs.get()))"
    )
    print(f"  summarize {timed([sys.executable, '-c', summarize], cwd=folder)}", end="; ")
    runs = json.loads(subprocess.check_output([*TRUEMARK, "runs", "--json"], cwd=folder))
    print(f"compare {timed([*TRUEMARK, 'compare', runs[1]['run'], runs[0]['run']], cwd=folder)}", end="; ")
    write_suite(folder, url, trials, wanted="o")
    print(f"regrade {timed([*TRUEMARK, 'regrade'], cwd=folder)}", end="; ")
    print(f"audit {timed([*TRUEMARK, 'audit'], cwd=folder)}")


def main():
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--trials", type=int, nargs="+", default=[50, 5000, 50_000, 100_000])
    sizes = parser.parse_args().trials
    print(f"--help: {median_of(9, [*TRUEMARK, '--help'])[0]}")
    with instant_server() as url:
        for trials in sizes:
            with tempfile.TemporaryDirectory() as folder:
                against_bare_loop(Path(folder), url, trials, rounds=5 if trials <= 5000 else 1)
                stored_run(Path(folder), url, trials)
    with instant_server(reply_size=20_000) as url:
        for trials in (2000, 20_000):
            with tempfile.TemporaryDirectory() as folder:
                write_suite(Path(folder), url, trials)
                print(f"{trials:>7,} replies of 20 kB: {timed([*TRUEMARK, 'run', '.'], cwd=folder)}")


if __name__ == "__main__":
    main()
