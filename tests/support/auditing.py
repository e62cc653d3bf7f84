"""Runs to audit: scripted replies in, an audit out."""

import json
import re
from pathlib import Path

from support.cli import write_suite

from truemark import run
from truemark.runs.audit.auditing import audit_run
from truemark.runs.audit.hints import hints
from truemark.runs.summarizing import summarize
from truemark.store import Store
from truemark.waiting import wait_for


def run_replies(replies, columns=None, **keys):
    """`replies` holds each target's reply to q0, q1, ...; `columns`, more cells by a case's number."""
    cases = [
        {"id": f"q{n}", "input": f"Question {n}", **dict(zip(replies, texts, strict=True))}
        | (columns or {}).get(n, {})
        for n, texts in enumerate(zip(*replies.values(), strict=True))
    ]
    targets = [{"name": name, "model": f"column:{name}"} for name in replies]
    return run(write_suite(cases=cases, targets=targets, **keys))


def numbered(text, count):
    return [f"{text} {number}" for number in range(count)]


def audited(**files):
    with Store() as store:
        return wait_for(
            audit_run(store, store.runs.get(), **{key: Path(name) for key, name in files.items()})
        )


def hinted():
    """The latest run's hints, by kind."""
    with Store() as store:
        stored = store.runs.get()
        return {hint.kind: hint for hint in hints(store, stored, summarize(store, stored))}


def found(audit):
    return {finding.kind: finding for finding in audit.findings}


def shown(call, name="reply"):
    """The text that a judge was shown under this name."""
    return re.search(rf"<({name}-\w+)>\n(.*)\n</\1>", call.prompt, re.DOTALL)[2]


def ruling(grade):
    return json.dumps({"reason": "Scripted.", "pass" if isinstance(grade, bool) else "score": grade})


def fair_judge(call):
    return ruling(shown(call).startswith("ok"))
