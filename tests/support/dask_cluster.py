"""A real Dask scheduler and workers, each in its own process, on loopback."""

import os
import subprocess
import sys
import tempfile
from contextlib import contextmanager
from uuid import uuid4

from support.cli import wait_until
from support.real_models import free_port, is_listening


class DaskCluster:
    def __init__(self, folder):
        self._folder = folder
        self.workers = []
        port = free_port()
        self.address = f"tcp://127.0.0.1:{port}"
        self.scheduler = self._start("scheduler", "--port", str(port))
        wait_until(lambda: is_listening(port))

    def fill(self, size, **env):
        """Start workers until there are this many."""
        from distributed import Client

        self.workers = [worker for worker in self.workers if worker.poll() is None]
        while len(self.workers) < size:
            options = ["--nthreads=1", "--no-nanny", "--name", uuid4().hex]
            self.workers.append(self._start("worker", self.address, *options, **env))
        # By name, since the scheduler may still count a worker that was just killed.
        names = {worker.args[worker.args.index("--name") + 1] for worker in self.workers}
        with Client(self.address, set_as_default=False) as client:
            wait_until(lambda: _worker_names(client) == names, seconds=120)

    def kill(self, process):
        process.kill()
        process.wait()

    def _start(self, *arguments, **env):
        local = ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
        command = [sys.executable, "-m", "dask", *arguments, *local]
        quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
        return subprocess.Popen(command, cwd=self._folder, env=os.environ | env, **quiet)


def _worker_names(client):
    workers = client.scheduler_info()["workers"]
    return {workers[address]["name"] for address in client.nthreads() if address in workers}


@contextmanager
def dask_cluster():
    with tempfile.TemporaryDirectory() as folder:
        cluster = DaskCluster(folder)
        try:
            yield cluster
        finally:
            for process in (*cluster.workers, cluster.scheduler):
                cluster.kill(process)
