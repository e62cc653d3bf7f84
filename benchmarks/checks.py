"""Runs over collected replies with each heavy check, against the same run with `contains`."""

import json
from pathlib import Path

from benchmarks.inputs import simulated_answers, write_rows, write_suite
from benchmarks.measuring import Result, timed
from benchmarks.runs import CONCURRENCY, RUN
from benchmarks.servers import instant_model

SIZES = (30, 300, 3000)
UNIT = "replies; ratios are to `contains`"
SCHEMA = {"type": "object", "properties": {"answer": {"type": "string"}}, "required": ["answer"]}
# The check, and the column that holds its replies.
CHECKS = {
    "`contains`": ({"contains": "months"}, "response"),
    "`regex`": ({"regex": r"\d+ months"}, "response"),
    "`python`": ({"python": "rules.py:in_months"}, "response"),
    "`json_schema`": ({"json_schema": SCHEMA}, "as_json"),
    "`language`": ({"language": "en"}, "response"),
    "`numbers_from`": ({"numbers_from": "{{ context }}"}, "response"),
    "`grounded`": ({"grounded": None}, "response"),
    "`translation`, by chrF": ({"translation": None}, "response"),
    "`judge`, an instant one": ({"judge": "Gives the warranty in months."}, "response"),
}


def cases(count):
    for number, row in enumerate(simulated_answers(count)):
        yield {
            "input": f"Was kostet das Gerät {number}, und wie lange gilt die Garantie?",
            "context": row["context"],
            "response": row["response"],
            "as_json": json.dumps({"answer": row["response"]}),
            "expected": row["response"].replace("comes with", "has"),
            "source_language": "de",
            "target_language": "en",
        }


def measure(job):
    write_rows("cases.jsonl", cases(job.size))
    Path("rules.py").write_text("def in_months(case, reply):\n    return 'months' in reply\n")
    plain = None
    with instant_model('{"reason": "It does.", "pass": true}') as judge:
        for step, (check, column) in CHECKS.items():
            judges = [judge] if "judge" in check else []
            write_suite([f"column:{column}"], [check], judges=judges, concurrency=CONCURRENCY)
            run = timed(RUN["command"])
            plain = plain or run
            yield Result(step, "command", run, run.seconds / plain.seconds)
        run = timed(RUN["Python"])
        yield Result(step, "Python", run, run.seconds / plain.seconds)
