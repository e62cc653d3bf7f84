"""Starting one of the two servers, for the benchmarks beside this file."""

import re
import subprocess
from contextlib import contextmanager

from measuring import TRUEMARK


@contextmanager
def listening(command):
    """`truemark view` or `serve` on a free port: its process id and its URL."""
    with subprocess.Popen([*TRUEMARK, command, "--port", "0"], stderr=subprocess.PIPE, text=True) as process:
        try:
            yield process.pid, re.search(r"http://[\d.:]+", process.stderr.readline())[0]
        finally:
            process.terminate()
