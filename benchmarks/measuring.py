"""Timing whole processes, for the benchmarks beside this file."""

import os
import subprocess
import sys
import time
from dataclasses import dataclass
from pathlib import Path

TRUEMARK = [Path(sys.executable).with_name("truemark")]


@dataclass(order=True)
class Measured:
    seconds: float
    megabytes: float

    def __str__(self):
        return f"{self.seconds:.2f} s, {self.megabytes:.0f} MB"


def timed(command, cwd=None):
    """Wall-clock time and peak memory of a command, which must succeed."""
    began = time.perf_counter()
    process = subprocess.Popen([str(word) for word in command], cwd=cwd, stdout=subprocess.DEVNULL)
    _, status, usage = os.wait4(process.pid, 0)
    process.returncode = os.waitstatus_to_exitcode(status)
    if process.returncode:
        raise subprocess.CalledProcessError(process.returncode, command)
    return Measured(time.perf_counter() - began, usage.ru_maxrss / 1024)


def median_of(rounds, *commands, cwd=None):
    """The commands take turns, so that a slow moment of the machine falls on all of them."""
    results = [[timed(command, cwd) for command in commands] for _ in range(rounds)]
    return [sorted(column)[rounds // 2] for column in zip(*results, strict=True)]
