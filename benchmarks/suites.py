"""Each feature of suites against a plain run of the same size. Python's time includes `rows()`."""

import csv
import json
import time
from contextlib import ExitStack
from pathlib import Path
from typing import NamedTuple

import openpyxl
import pandas

import truemark
from benchmarks.inputs import shop_cases, write_rows, write_suite
from benchmarks.measuring import Measured, Result, command, seconds_for, timed
from benchmarks.runs import CANNED_TOOL, CONCURRENCY, TOOL
from benchmarks.servers import instant_model

SIZES = (10, 100, 1000)
UNIT = "replies or calls, in CPU time; ratios are to the first row"
COMMAND_SIZES = (100,)  # The command adds the same start to each size, and the start is most of its time.
LONG_TRIALS = 5
REPLIES_FOR_A_VERDICT = 100
RESULT_CHARS_FOR_A_REPLY = 200
EVENTS_FOR_A_REPLY = 50
SCHEMA = {"type": "object", "properties": {"total": {"type": "number"}}, "required": ["vendor", "total"]}
CODE = f'''{TOOL}
def read_manual(number: int, case):
    """Gives a product's manual."""
    return "Descale the kettle monthly. " * (case["length"] // 28)

def answer(case):
    return case["response"]

def in_months(case, reply):
    return "months" in reply
'''


class Suite(NamedTuple):
    """`keys` replace those of the plain suite. With `before`, a run with those keys too comes first."""

    keys: dict
    options: dict = {}  # noqa: RUF012
    before: dict | None = None


def checking(column, check, **keys):
    return Suite({"targets": [f"column:{column}"], "checks": [check], **keys})


def checks(judge):
    return {
        "`contains`": Suite({}, before={}),  # A first run pays for the imports.
        "`regex`": checking("response", {"regex": r"\d+ months"}),
        "`python`": checking("response", {"python": "shop.py:in_months"}),
        "`answer`, a number": checking("solution", {"answer": "{{ total }}"}),
        "`answer`, with a confusion matrix": checking("routing", {"answer": "{{ topic }}"}),
        "`equals`, with each field's accuracy": checking("extracted", {"equals": "{{ invoice }}"}),
        "`path`": checking("extracted", {"number": "{{ total }}", "path": "total"}),
        "`json_schema`": checking("extracted", {"json_schema": SCHEMA, "allow_fence": True}),
        "`language`": checking("response", {"language": "en"}),
        "`numbers_from`": checking("response", {"numbers_from": "{{ context }}"}),
        "`grounded` with `nli: false`": checking("response", {"grounded": None, "nli": False}),
        f"`grounded`, for one reply in {REPLIES_FOR_A_VERDICT}": checking(
            "response", "grounded", cases="few.jsonl"
        ),
        "`judge`": checking("response", {"judge": "Gives the warranty in months."}, judges=[judge]),
        "`pairwise`": Suite(
            {
                "targets": ["column:response", "column:solution"],
                "judges": [judge],
                "pairwise": {"judge": "Is more helpful.", "against": "column:response"},
                "cases": "half.jsonl",
            }
        ),
    }


def files():
    return {
        "cases in CSV": Suite({"cases": "cases.csv"}),
        "cases in xlsx": Suite({"cases": "cases.xlsx"}),
        "cases in YAML": Suite({"cases": "inline"}),
        "cases in a DataFrame": Suite({}, {"cases": pandas.read_json("cases.jsonl", lines=True)}),
        "cases' own checks, in CSV": Suite({"cases": "own.csv", "checks": []}),
        "promptfoo's tests": Suite({"cases": "promptfoo.jsonl", "checks": []}),
    }


def targets(size, serve):
    """Long trials grow with the size, so that they show what grows faster than its input."""
    model, stepping, long = serve(), serve(tool_calls=2), serve(tool_calls=size // LONG_TRIALS - 1)
    reading = {"name": "find_order", "function": "shop.py:read_manual"}
    url, priced = model["base_url"], model | {"price": {"input": 1, "output": 1}}
    endpoint = {"url": f"{url}/ask", "reply": "answer", "passages": "sources"}
    prompts = {name: {"system": f"Be {name}.", "prompt": "Q: {{ input }}"} for name in ("brief", "polite")}
    calls = [{"calls": [{"name": "find_order", "arguments": {"number": 7}}]}, {"not_calls": "refund"}]
    few = {"cases": "long.jsonl"}

    def asking(target, **keys):
        return Suite({"targets": [target], **keys})

    return {
        "a Python target": asking("python:shop.py:answer"),
        "a chat model": asking(model),
        "cases with nine turns": asking(model, cases="turns.jsonl"),
        "two `prompts`": asking(model, cases="half.jsonl", prompts=prompts),
        "`max_cost` and `max_seconds`": asking(priced, checks=[{"max_cost": 0.01}, {"max_seconds": 60}]),
        "`retrieves`, at an endpoint": asking(endpoint, checks=[{"retrieves": "{{ documents }}"}]),
        f"streams of {EVENTS_FOR_A_REPLY} events": asking({"url": f"{url}/stream/{EVENTS_FOR_A_REPLY}"}),
        "those events in five streams": asking(
            {"url": f"{url}/stream/{size * EVENTS_FOR_A_REPLY // LONG_TRIALS}"}, **few
        ),
        "`calls`, in trials of three steps": asking(
            stepping, cases="third.jsonl", tools=[CANNED_TOOL], checks=calls
        ),
        "cases' own tools": asking(model, cases="tools.jsonl"),
        "tool steps, in five trials": asking(long, tools=["shop.py:find_order"], max_steps=size, **few),
        f"two tool results of {RESULT_CHARS_FOR_A_REPLY} characters a reply, in five trials": asking(
            stepping, tools=[reading], **few
        ),
        "turns with a `user`, in five trials": asking(
            model, user=model | {"goal": "Buy a kettle.", "max_turns": size // LONG_TRIALS // 2}, **few
        ),
        "`--sample` of a tenth": Suite({}, {"sample": size // 10}),
        "`--failed`, a third": Suite({}, {"failed": True}, {}),
        "`--resume` from halfway": Suite(
            {"targets": [priced]}, {"resume": True}, {"budget": size * 11e-6 / 2}
        ),
    }


def write_inputs(cases):
    size = len(cases)
    for name, count in {
        "cases": size,
        "half": size // 2,
        "third": size // 3,
        "few": max(size // REPLIES_FOR_A_VERDICT, 1),
    }.items():
        write_rows(f"{name}.jsonl", cases[:count])
    write_rows("long.jsonl", (c | {"length": size * RESULT_CHARS_FOR_A_REPLY} for c in cases[:LONG_TRIALS]))
    write_rows("turns.jsonl", map(with_turns, cases))
    write_rows("promptfoo.jsonl", map(as_promptfoo_test, cases))
    write_rows("tools.jsonl", map(with_tools, cases))
    write_csv("cases.csv", cases)
    write_csv("own.csv", [case | {"checks": own_checks(case)} for case in cases])
    book = openpyxl.Workbook()
    for row in [cases[0].keys(), *(case.values() for case in cases)]:
        book.active.append(list(row))
    for cell in next(column for column in book.active.columns if column[0].value == "total"):
        cell.number_format = "#,##0.00"
    book.save("cases.xlsx")
    Path("shop.py").write_text(CODE)


def write_csv(name, rows):
    with Path(name).open("w", encoding="utf-8", newline="") as file:
        csv.writer(file).writerows([rows[0].keys(), *(row.values() for row in rows)])


def with_turns(case):
    exchange = [
        {"role": "user", "content": case["input"]},
        {"role": "assistant", "content": case["response"]},
    ]
    return case | {"input": [*exchange * 4, exchange[0]]}


def with_tools(case):
    """As in sets for function calling, no two cases declare the same."""
    shapes = ({"properties": {name: {"type": "string", "description": case["input"]}}} for name in "abc")
    return case | {"tools": [{"name": f"find_{n}", "parameters": shape} for n, shape in enumerate(shapes)]}


def own_checks(case):
    return f"[contains: months, not_contains: {case['id']}]"


def as_promptfoo_test(case):
    assertions = [{"type": "icontains", "value": "months"}, {"type": "not-contains", "value": case["id"]}]
    return {"vars": case, "assert": assertions}


def write(keys, cases):
    plain = {"targets": ["column:response"], "checks": [{"contains": "months"}], "concurrency": CONCURRENCY}
    write_suite(**plain | keys)
    if keys.get("cases") == "inline":
        lines = [f"{key}: {json.dumps(value)}" for key, value in plain.items()] + ["cases:"]
        for case in cases:
            lines += ["-", *(f"  {name}: {json.dumps(cell)}" for name, cell in case.items())]
        Path("suite.yaml").write_text("\n".join(lines))


def by_command(options):
    words = (f"--{name}" if value is True else f"--{name}={value}" for name, value in options.items())
    return timed(command("run", ".", *words), cpu=True)


def from_python(options):
    def run():
        result = truemark.run(".", **options)
        assert result.status == "ok", result
        assert result.rows()

    return Measured(seconds_for(run, clock=time.process_time))


def measure(job):
    cases, plain = list(shop_cases(job.size)), {}
    write_inputs(cases)
    interfaces = {"Python": from_python} | ({"command": by_command} if job.size in COMMAND_SIZES else {})
    with ExitStack() as servers:

        def serve(reply="It comes with a warranty of 24 months.", tool_calls=0):
            return servers.enter_context(instant_model(reply, tool_calls))

        judge = serve('{"reason": "It does.", "pass": true, "winner": "tie"}')
        for step, suite in (checks(judge) | files() | targets(job.size, serve)).items():
            for interface, run in interfaces.items():
                if interface == "command" and "cases" in suite.options:
                    continue
                if suite.before is not None:
                    write(suite.keys | suite.before, cases)
                    truemark.run(".")
                write(suite.keys, cases)
                measured = run(suite.options)
                plain.setdefault(interface, measured.seconds)
                yield Result(step, interface, measured, measured.seconds / plain[interface])
