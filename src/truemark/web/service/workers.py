"""Running the service in this process, or in several that share one socket."""

import asyncio
import multiprocessing
import signal
import socket
from collections.abc import Callable
from dataclasses import dataclass
from multiprocessing.connection import wait
from multiprocessing.process import BaseProcess

from truemark.errors import NotMeasured
from truemark.gate import Gate
from truemark.web.hosting import STOP_SIGNALS, Access, host_until_stopped, listen, log, url_of
from truemark.web.service.app import service_app
from truemark.web.service.metrics import Metrics


@dataclass(frozen=True)
class Service:
    """`make_gate` is called in each worker, so it must be picklable."""

    make_gate: Callable[[], Gate]
    access: Access
    workers: int = 1
    record: bool = False

    def run(self, announce: Callable[[str], None]) -> None:
        """Serve until stopped. Faults in the settings are raised before any worker starts."""
        metrics = Metrics(self.workers)
        gate = self.make_gate()
        app = service_app(gate, self.access, metrics, record=self.record)
        with listen(self.access) as listener:
            if self.workers == 1:
                _warm_up(gate)
                asyncio.run(host_until_stopped(app, listener, announce))
            else:
                self._supervise(listener, metrics, announce)

    def _supervise(self, listener: socket.socket, metrics: Metrics, announce: Callable[[str], None]) -> None:
        def start(number: int) -> BaseProcess:
            spawning = multiprocessing.get_context("spawn")
            worker = spawning.Process(target=self._work, args=(listener, metrics, number))
            worker.start()
            return worker

        # A shell script's `&` has Ctrl-C ignored, so this cannot be left to the defaults.
        for stop_signal in STOP_SIGNALS:
            signal.signal(stop_signal, signal.default_int_handler)
        workers = [start(number) for number in range(self.workers)]
        try:
            announce(url_of(listener))
            while wait([worker.sentinel for worker in workers]):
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

    def _work(self, listener: socket.socket, metrics: Metrics, number: int) -> None:
        metrics.worker = number
        gate = self.make_gate()
        _warm_up(gate)
        asyncio.run(host_until_stopped(service_app(gate, self.access, metrics, record=self.record), listener))


def _warm_up(gate: Gate) -> None:
    """The gate loads its model on first use, which no caller should have to wait for."""
    trial = gate.assess("When is it ready?", "It is ready in 1 second.", "It takes a second.")
    if trial.analysis.unread:
        log.warning("No answer can be accepted. %s", trial.analysis.unread)


def _needs_replacing(worker: BaseProcess) -> bool:
    """One that was killed or stopped is replaced. One that failed by itself would only fail again."""
    if worker.exitcode is None:
        return False
    if worker.exitcode > 0:
        raise NotMeasured("A worker failed, so the service has stopped. Its error is above.")
    log.warning("Worker %s ended; starting another.", worker.pid)
    return True
