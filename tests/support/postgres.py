"""A real PostgreSQL server of the tests' own, on a free port."""

import itertools
import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

from support.real_models import free_port

PASSWORD = "pg-secret-4711"


def programs():
    """The folder of the server's programs, which Debian keeps off the PATH."""
    found = shutil.which("pg_ctl") or max(Path("/usr/lib/postgresql").glob("*/bin/pg_ctl"), default=None)
    return found and Path(found).resolve().parent


class Server:
    def __init__(self, folder):
        self._folder = folder
        self._port = free_port()
        self._numbers = itertools.count()
        # PostgreSQL refuses to run as root.
        self._user = "postgres" if os.geteuid() == 0 else None
        (folder / "password").write_text(PASSWORD)
        if self._user:
            shutil.chown(folder, self._user)
        options = [
            "--username=tester",
            "--auth=password",
            "--pwfile=password",
            "--encoding=UTF8",
            "--no-sync",
        ]
        self._call("initdb", "data", "--locale=C.UTF-8", *options)

    def start(self):
        options = f"-p {self._port} -h 127.0.0.1 -k '' -c fsync=off"
        self._call("pg_ctl", "start", "--pgdata=data", "--log=log", "--options", options)

    def stop(self, mode="immediate"):
        self._call("pg_ctl", "stop", "--pgdata=data", "--mode", mode)

    @contextmanager
    def database(self):
        """The URL of an empty database."""
        name = f"test_{next(self._numbers)}"
        self._execute(f"CREATE DATABASE {name}")
        yield self._url(name)
        self._execute(f"DROP DATABASE {name} WITH (FORCE)")

    def _url(self, name):
        return f"postgresql://tester:{PASSWORD}@127.0.0.1:{self._port}/{name}"

    def _execute(self, statement):
        import psycopg

        with psycopg.connect(self._url("postgres"), autocommit=True) as connection:
            connection.execute(statement)

    def _call(self, program, *arguments):
        command = [programs() / program, *arguments]
        subprocess.run(command, cwd=self._folder, user=self._user, check=True, stdout=subprocess.DEVNULL)


@contextmanager
def running():
    with tempfile.TemporaryDirectory() as folder:
        server = Server(Path(folder))
        server.start()
        try:
            yield server
        finally:
            server.stop()
