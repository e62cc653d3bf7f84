"""What a feature is asked, what it answers, and the timing of processes and calls."""

import subprocess
import sys
import time
from dataclasses import dataclass, field
from functools import partial
from pathlib import Path
from typing import NamedTuple

STOPWATCH = [sys.executable, "-I", "-S", Path(__file__).with_name("stopwatch.py")]


class Measured(NamedTuple):
    seconds: float
    megabytes: float | None = None


@dataclass
class Result:
    step: str
    interface: str
    measured: Measured
    ratio: float | None = None  # to the baseline that the step names
    goals: dict[str, bool] = field(default_factory=dict)


class Job(NamedTuple):
    size: int
    data: Path | None

    def goals_at(self, size, goals):
        """A goal is judged only at the size for which it is stated."""
        return {f"{goal} at {size:,}": met for goal, met in goals.items() if self.size == size}


def command(*arguments):
    return [str(word) for word in (Path(sys.executable).with_name("truemark"), *arguments)]


def python(code, *arguments):
    return [str(word) for word in (sys.executable, "-c", code, *arguments)]


def timed(process, exit_codes=(0,), *, cpu=False):
    """Wall-clock or CPU time, and peak memory of a whole process."""
    ended = subprocess.run([*STOPWATCH, *process], capture_output=True, text=True, check=False)
    if ended.returncode not in exit_codes:
        raise RuntimeError(f"{process} exited with {ended.returncode}:\n{ended.stderr}")
    seconds, cpu_seconds, megabytes = map(float, ended.stdout.split())
    return Measured(cpu_seconds if cpu else seconds, megabytes)


def median_of(rounds, *processes):
    """The processes take turns, so that a slow moment of the machine falls on all of them."""
    results = [[timed(process) for process in processes] for _ in range(rounds)]
    return [sorted(column)[rounds // 2] for column in zip(*results, strict=True)]


def seconds_for(function, /, *arguments, clock=time.perf_counter, **keywords):
    began = clock()
    function(*arguments, **keywords)
    return clock() - began


cpu_seconds_for = partial(seconds_for, clock=time.thread_time)
