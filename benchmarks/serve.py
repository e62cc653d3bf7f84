"""One `serve` worker against the gate in process, on RAGTruth rows. The goal is 70% of the rate.

Usage: python benchmarks/serve.py DATA_FOLDER [REQUESTS]

The two take turns, so that a slow moment of the machine falls on both. The client needs a core of its own
for the wall-clock ratio to mean anything; the ratio of CPU times holds on a busy machine too.
"""

import asyncio
import json
import sys
import time
from collections import Counter
from itertools import cycle, islice
from pathlib import Path

import aiohttp
import psutil
from gate import rows_with_new_contexts
from listening import listening

from truemark import Gate

ROUNDS = 10
CONNECTIONS = 16
SAMPLED_IN_PROCESS = 3  # every third row


async def send(url: str, bodies: list[bytes], statuses: Counter[int]) -> None:
    waiting = iter(bodies)

    async def connection(session: aiohttp.ClientSession) -> None:
        for body in waiting:
            async with session.post(f"{url}/v1/gate", data=body) as response:
                await response.read()
                statuses[response.status] += 1

    async with aiohttp.ClientSession() as session:
        await asyncio.gather(*(connection(session) for _ in range(CONNECTIONS)))


def clocks(process: psutil.Process) -> Counter[str]:
    return Counter({"wall clock": time.perf_counter(), "CPU time": sum(process.cpu_times()[:2])})


def main(folder: Path, requests: int) -> None:
    rows, gate, me = rows_with_new_contexts(folder), Gate(), psutil.Process()
    served = list(islice(cycle(rows), requests // ROUNDS))
    bodies = [json.dumps(row).encode() for row in served]
    checked = served[::SAMPLED_IN_PROCESS]
    inside, over_http, statuses, megabytes = Counter(), Counter(), Counter(), []
    with listening("serve") as (pid, url):
        worker = psutil.Process(pid)
        for _ in range(ROUNDS):
            began = clocks(me)
            for row in checked:
                gate.check(**row)
            inside += clocks(me) - began
            began = clocks(worker)
            asyncio.run(send(url, bodies, statuses))
            over_http += clocks(worker) - began
            megabytes.append(round(worker.memory_info().rss / 2**20))
    for clock in inside:
        own, http = ROUNDS * len(checked) / inside[clock], ROUNDS * len(bodies) / over_http[clock]
        print(f"{clock}: {own:.0f} verdicts a second in process, {http:.0f} over HTTP: {http / own:.0%}")
    print(f"statuses: {dict(statuses)}")
    print(f"the worker's memory after each tenth, in MB: {megabytes}")


if __name__ == "__main__":
    main(Path(sys.argv[1]), int(sys.argv[2]) if len(sys.argv) > 2 else 100_000)
