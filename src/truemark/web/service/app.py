"""The service: its routes, and running them in this process or in several that share one socket."""

import asyncio
import multiprocessing
import signal
import socket
import sys
import time
from collections.abc import Callable, Sequence
from contextlib import closing
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess
from typing import Any

import orjson
from aiohttp import web
from prometheus_client import CONTENT_TYPE_PLAIN_0_0_4

from truemark.errors import NotMeasured
from truemark.gate import Gate, GateSettings
from truemark.gate.guard import Judged
from truemark.web.hosting import (
    HEALTH_PATH,
    STOP_SIGNALS,
    Access,
    application,
    bind,
    host_until_stopped,
    log,
    static_text,
)
from truemark.web.service import openapi
from truemark.web.service.bodies import Answer, Batch, Health, Refusal, parse
from truemark.web.service.completions import judge
from truemark.web.service.judging import MAX_WAITING, Judging
from truemark.web.service.metrics import Metrics
from truemark.web.service.process import GateProcess, check, warm_up
from truemark.web.service.proxy import Proxy, ProxySettings

Announce = Callable[[str], None]
_A_CHAT = b'{"messages": [{"role": "user", "content": "Context: It is ready. Question: Is it ready?"}]}'


@dataclass(frozen=True)
class Service:
    settings: GateSettings
    access: Access
    workers: int = 1
    record: bool = False
    queue: int = MAX_WAITING
    proxy: ProxySettings | None = None

    def run(self, announce: Announce) -> None:
        """Serve until stopped. Faults in the settings are raised before any worker starts."""
        metrics = Metrics(self.workers)
        service_app(self.settings.build(), self.access, metrics, record=self.record)
        with bind(self.access) as listener:
            if self.workers == 1:
                self._work(listener, metrics, 0, announce)
            else:
                self._supervise(listener, metrics, announce)

    def _supervise(self, listener: socket.socket, metrics: Metrics, announce: Announce) -> None:
        def start(number: int) -> BaseProcess:
            spawning = multiprocessing.get_context("spawn")
            worker = spawning.Process(target=self._work_apart, args=(listener, metrics, number, telling.send))
            worker.start()
            return worker

        # A shell script's `&` has Ctrl-C ignored, so this cannot be left to the defaults.
        for stop_signal in STOP_SIGNALS:
            signal.signal(stop_signal, signal.default_int_handler)
        hearing, telling = multiprocessing.Pipe(duplex=False)
        workers, ready = [start(number) for number in range(self.workers)], 0
        try:
            while wait([hearing, *(worker.sentinel for worker in workers)]):
                if hearing.poll():
                    url, ready = hearing.recv(), ready + 1
                    if ready == self.workers:
                        announce(url)
                for number, worker in enumerate(workers):
                    if _needs_replacing(worker):
                        workers[number] = start(number)
        except KeyboardInterrupt:
            pass
        finally:
            listener.close()
            for worker in workers:
                worker.terminate()
            for worker in workers:
                worker.join()

    def _work_apart(self, *arguments: Any) -> None:
        try:
            self._work(*arguments)
        except NotMeasured as error:
            sys.exit(str(error))

    def _work(self, listener: socket.socket, metrics: Metrics, number: int, announce: Announce) -> None:
        """The port opens when the first worker has its model."""
        metrics.worker = number
        with closing(GateProcess(self.settings)) as gate:
            if unread := gate.do(warm_up):
                if self.proxy and self.proxy.mode == "block":  # each answer would be paid for and withheld
                    raise NotMeasured(f"No answer could be served. {unread}")
                log.warning("No answer can be accepted. %s", unread)
            if self.proxy:  # or the first answers would wait for its imports, and `shadow` might skip them
                gate.do(judge, _A_CHAT, "", [])
            app = service_app(
                gate, self.access, metrics, record=self.record, queue=self.queue, proxy=self.proxy
            )
            asyncio.run(host_until_stopped(app, listener, announce))


def _needs_replacing(worker: BaseProcess) -> bool:
    """One that was killed or stopped is replaced. One that failed by itself would only fail again."""
    if worker.exitcode is None:
        return False
    if worker.exitcode > 0:
        raise NotMeasured("A worker failed, so the service has stopped. Its error is above.")
    log.warning("Worker %s ended; starting another.", worker.pid)
    return True


def service_app(
    gate: Gate | GateProcess,
    access: Access,
    metrics: Metrics,
    *,
    record: bool = False,
    queue: int = MAX_WAITING,
    proxy: ProxySettings | None = None,
) -> web.Application:
    def explain(status: int, cause: str) -> web.Response:
        metrics.add("refused")
        return _json(Refusal(cause), status)

    async def show_metrics(_request: web.Request) -> web.Response:
        return web.Response(body=metrics.text(), headers={"Content-Type": CONTENT_TYPE_PLAIN_0_0_4})

    judging = Judging(gate, metrics, record=record, queue=queue)
    checks = _Checks(judging)
    document = openapi.document(needs_token=bool(access.token), mode=proxy.mode if proxy else None)
    app = application(access, explain, cancels_for_leavers=True)
    app.cleanup_ctx.append(judging.lifetime)
    app.router.add_post("/v1/gate", checks.one)
    app.router.add_post("/v1/gate/batch", checks.batch)
    app.router.add_get("/metrics", show_metrics)
    for path, data in (("/", openapi.index(document)), (openapi.PATH, document), (HEALTH_PATH, Health("ok"))):
        app.router.add_get(path, static_text(orjson.dumps(data), "application/json"))
    if proxy:
        Proxy(proxy, judging, access).add_to(app)
    return app


class _Checks:
    def __init__(self, judging: Judging) -> None:
        self._judging = judging

    async def one(self, request: web.Request) -> web.Response:
        body = await request.read()
        (verdict,) = await self._judge([parse(body, Answer)], len(body))
        return _json(verdict)

    async def batch(self, request: web.Request) -> web.Response:
        body = await request.read()
        return _json({"verdicts": await self._judge(parse(body, Batch).items, len(body))})

    async def _judge(self, answers: Sequence[Answer], size: int) -> list[dict[str, Any]]:
        started, judging = time.perf_counter(), self._judging
        with judging.place(size):
            verdicts = await judging.run(check, judging.settings, [each.arguments() for each in answers])
        judged = [
            Judged(answer.query, answer.context, answer.response, verdict, answer.turns)
            for answer, (verdict, _) in zip(answers, verdicts, strict=True)
        ]
        judging.report(judged, size, time.perf_counter() - started)
        return [data for _, data in verdicts]


def _json(data: object, status: int = 200) -> web.Response:
    return web.Response(body=orjson.dumps(data), status=status, content_type="application/json")
