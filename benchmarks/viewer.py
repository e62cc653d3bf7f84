"""The viewer's pages, on a run with four targets and on a run of two scripted applications."""

import time
from pathlib import Path
from urllib.parse import quote, urlsplit
from urllib.request import urlopen

import truemark
from benchmarks.inputs import questions, write_rows, write_suite
from benchmarks.measuring import Measured, Result, command, seconds_for
from benchmarks.servers import listening
from truemark.store import Store

SIZES = (400, 10_000, 100_000)
UNIT = "trials; the slowest of three visits, the first included"
TARGETS = ("a", "b", "c", "d")
REPEATS = 2
VISITS = 3
CLASSES = ("billing", "refund", "shipping", "account", "stock", "fitting")
APPLICATIONS = """
from truemark import Reply, ToolCall

def reply(case, column):
    text = case[column]
    label = case["expected"] if text.endswith("ok") else "stock"
    passages = [{"id": f"d{n}", "text": text[40 * n :]} for n in range(5)]
    calls = [ToolCall("find", {"number": n}, result=text[:200]) for n in range(2)]
    return Reply(f"{text} {label}", passages=passages, tool_calls=calls)

def a(case):
    return reply(case, "a")

def b(case):
    return reply(case, "b")

def judge(case):
    return {"reason": "It is the plainer one.", "winner": "AB"[case["input"].find("free") % 2]}
"""


def make_run(cases, seed):
    write_rows("cases.jsonl", questions(cases, TARGETS, seed))
    write_suite([f"column:{name}" for name in TARGETS], repeats=REPEATS)
    return truemark.run("suite.yaml").run


def make_application_run(cases):
    """With classes, passages, tool calls and judged pairs."""
    Path("applications.py").write_text(APPLICATIONS)
    rows = enumerate(questions(cases, TARGETS[:2]))
    write_rows("cases.jsonl", (row | {"expected": CLASSES[n % len(CLASSES)]} for n, row in rows))
    write_suite(
        [{"name": name, "model": f"python:applications.py:{name}"} for name in TARGETS[:2]],
        [{"name": "class", "contains": "{{ expected }}"}, {"retrieves": "d3"}, {"calls": "find"}],
        judges=["python:applications.py:judge"],
        pairwise={"judge": "Is plainer.", "against": "a"},
    )
    return truemark.run("suite.yaml").run


def application_pages(run, cases):
    grid, pairs = f"/runs/{run}/grid?check=class&target=b", f"/runs/{run}/pairs"
    return {
        "a run with classes, retrieval and pairs": [f"/runs/{run}"],
        "a cell of the confusion matrix, full and empty": [
            f"{grid}&expected=refund&given={given}" for given in ("stock", "billing")
        ],
        "pairs: first and last page, and no match": [
            f"{pairs}?{query}" for query in ("page=1", f"page={cases // 50}", "outcome=unjudged")
        ],
        "a trial with tool calls and passages": [f"/runs/{run}/trial?case=q{cases // 2}&on=b"],
    }


def pages(old, run, cases):
    """A filter that matches nothing is the slow kind, as it has to look at every trial."""
    grid, trial = f"/runs/{run}/grid", f"/runs/{run}/trial?case=q{cases // 2}&on=column:a"
    return {
        "list of runs": ["/"],
        "a run, and its labels": [f"/runs/{run}", f"/runs/{run}/labels"],
        "grid, first and last page": [grid, f"{grid}?page={cases // 50}"],
        "grid, filtered": [f"{grid}?show=failed&slice=t7&target=column:b", f"{grid}?show=differ"],
        "grid, no match": [f"{grid}?show={what}" for what in ("flaky", "error", "failed&check=polite")],
        "search, no match": [f"{grid}?q=absent", f"{trial}&q=absent", f"{grid}?q=priceless"],
        "search in Ukrainian, no match": [f"{grid}?q={quote(word)}" for word in ("відсутнє", "об'їзд")],
        "a trial": [f"{trial}&show=failed"],
        "two runs": [f"/compare?old={old}&new={run}"],
    }


def fetch(url):
    with urlopen(url) as response:
        return response.read()


def slowest_visit(url):
    first = seconds_for(fetch, url)
    # A large run's audit and comparison follow their page, which fetches itself until they are there.
    # The list of runs never stops doing so.
    while urlsplit(url).path != "/" and b"data-live" in fetch(url):
        time.sleep(0.2)
    return max(first, *(seconds_for(fetch, url) for _ in range(VISITS - 1)))


def visits_in_progress(url):
    """The run is opened again and written to, so that its summary is out of date for every page."""
    with Store() as store:
        run = store.runs.update(store.runs.get(), finished_at=None)
        some = list(store.trials.read(run, case_ids=["q0"]))
        with store.runs.claim(run):
            for address in ("/", f"/runs/{run.id}", f"/runs/{run.id}/grid") * VISITS:
                store.trials.add(run, some)
                yield seconds_for(fetch, url + address)
                time.sleep(0.3)


def measure(job):
    def result(step, times):
        slowest = max(times)
        return Result(
            step, "HTTP", Measured(slowest), goals=job.goals_at(100_000, {"300 ms": slowest <= 0.3})
        )

    cases = job.size // len(TARGETS) // REPEATS
    steps = application_pages(make_application_run(job.size // 2), job.size // 2)
    steps |= pages(make_run(cases, 1), make_run(cases, 2), cases)
    with listening(command("view", "--port", 0)) as (_, url):
        for step, addresses in steps.items():
            yield result(step, (slowest_visit(url + address) for address in addresses))
        yield result("list, run and grid of a run in progress", visits_in_progress(url))
