"""Using truemark as its users do: a suite file on disk, and the command in its own process."""

import json
import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

COMMAND = [sys.executable, "-m", "truemark"]


@dataclass
class Result:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)

    @property
    def target(self):
        """The first target of a `--json` summary."""
        return self.json["targets"][0]


def truemark(*arguments, env=None, stdin=None):
    done = subprocess.run(
        [*COMMAND, *map(str, arguments)],
        env=os.environ | (env or {}),
        input=stdin,
        capture_output=True,
        encoding="utf-8",
        timeout=240,
    )
    assert "Traceback" not in done.stderr, done.stderr
    return Result(done.returncode, done.stdout, done.stderr)


def start(*arguments, **options):
    """The command, left running."""
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
    return subprocess.Popen([*COMMAND, *map(str, arguments)], **(pipes | options))


def wait_until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not condition():
        assert time.monotonic() < deadline, "waited too long"
        time.sleep(0.01)


def write_suite(path="suite.yaml", **keys):
    """By default, a reply passes when it holds "ok". JSON is YAML, so no YAML writer is needed."""
    path = Path(path)
    path.write_text(json.dumps({"name": "test", "checks": [{"contains": "ok"}]} | keys, indent=1))
    return path


def numbered_cases(count, **columns):
    """Cases q0, q1, ... whose input is their number."""
    return [{"id": f"q{number}", "input": str(number), **columns} for number in range(count)]
