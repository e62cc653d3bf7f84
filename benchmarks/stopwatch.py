"""Run a command, and print its seconds, CPU seconds and peak megabytes.

A child's peak memory starts at its parent's, so commands are started from this small process.
"""

import os
import sys
import time

began = time.perf_counter()
silence = (os.POSIX_SPAWN_OPEN, 1, os.devnull, os.O_WRONLY, 0)
_, status, usage = os.wait4(os.posix_spawn(sys.argv[1], sys.argv[1:], os.environ, file_actions=[silence]), 0)
megabytes = usage.ru_maxrss / (2**20 if sys.platform == "darwin" else 2**10)
print(time.perf_counter() - began, usage.ru_utime + usage.ru_stime, megabytes)
sys.exit(os.waitstatus_to_exitcode(status))
