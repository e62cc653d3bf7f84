"""Runs with scripted replies, for the tests of comparisons and exports. The command runs in this process."""

import json
from pathlib import Path

from click.testing import CliRunner
from support.cli import Result, write_suite

from truemark.cli import main

# The bot gives a case's replies in turn. "!" is a crash.
SCRIPTS = """
import json
from pathlib import Path
from truemark import Grade

def bot(case):
    with Path("calls.log").open("a") as log:
        log.write(case["id"] + "\\n")
    turn = Path("calls.log").read_text().splitlines().count(case["id"]) - 1
    reply = json.loads(case["script"])[turn % int(case["repeats"])]
    if reply == "!":
        raise RuntimeError("the bot is down")
    return reply

def measure(case, reply):
    "The reply's last word is its score."
    return Grade(True, "measured", float(reply.split()[-1]))
"""
MEASURE = {"name": "quality", "python": "scripts.py:measure"}


def command(*arguments):
    result = CliRunner().invoke(main, [str(argument) for argument in arguments], catch_exceptions=False)
    return Result(result.exit_code, result.stdout, result.stderr)


def scripted_suite(replies, *, columns=None, **keys):
    """`replies` has, by case id, a reply or one for each repeat; `columns` has more cells by case id."""
    Path("scripts.py").write_text(SCRIPTS)
    Path("calls.log").unlink(missing_ok=True)
    cases = []
    for case, script in replies.items():
        script = [script] if isinstance(script, str) else script
        cells = {"id": case, "input": f"ask {case}", "script": json.dumps(script), "repeats": len(script)}
        cases.append(cells | (columns or {}).get(case, {}))
    defaults = {"targets": [bot("bot")], "concurrency": 1, "max_errors": 1, "slices": []}
    return write_suite(cases=cases, **(defaults | keys))


def bot(name):
    return {"name": name, "model": "python:scripts.py:bot"}


def run(replies, *options, **keys):
    return command("run", scripted_suite(replies, **keys), *options)


def run_id(replies, **keys):
    return run(replies, "--json", **keys).json["run"]


def compared(old, new, **keys):
    """`compare --json` of two runs of one suite."""
    return command("compare", run_id(old, **keys), run_id(new, **keys), "--json")


def calls():
    return Path("calls.log").read_text().split() if Path("calls.log").exists() else []
