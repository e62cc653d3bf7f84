"""People's labels of a run's grades: adding one, listing them, and exporting them as a check's examples."""

from collections import Counter
from io import BytesIO
from typing import Any

from aiohttp import web
from ruamel.yaml import YAML

from truemark.errors import InputError
from truemark.records import Case, Trial
from truemark.store import Label
from truemark.store.browsing import TrialKey
from truemark.web.viewer.trial_pages import key_of, trial_of
from truemark.web.viewer.visit import Visit, download, redirect

_NOT_FOR_AN_EXAMPLE = ("id", "repeats", "reply", "messages")


def add_label(visit: Visit) -> web.Response:
    key, check = key_of(visit), visit.text("of")
    if check not in trial_of(visit).grades:
        raise InputError(f"This trial has no grade from a check named '{check}'.")
    visit.store.labels.add(visit.run, [Label(*key, check, *visit.label())])
    return redirect(visit.trial_address(key))


def labels(visit: Visit) -> web.Response:
    given = visit.store.labels.of(visit.run)
    shown, more = visit.page_of(given)
    return visit.render(
        "labels.html",
        counts=Counter(label.check for label in given),
        rows=[(label, _key(label), trial) for label, trial in _with_trials(visit, shown)],
        more=more,
    )


def examples(visit: Visit) -> web.Response:
    """YAML to paste under the check in the suite. Repeats that were labelled alike make one example."""
    given = [label for label in visit.store.labels.of(visit.run) if label.check == visit.text("of")]
    if not given:
        raise web.HTTPNotFound(text=f"No grade of a check named '{visit.text('of')}' has a label.")
    replies = {(label.case, trial.outcome.text): label.passes for label, trial in _with_trials(visit, given)}
    cases = {p.case.id: p.case for p in visit.store.runs.cases(visit.run, {case for case, _ in replies})}
    found: dict[str, list[dict[str, Any]]] = {}
    for (case_id, reply), passes in replies.items():
        found.setdefault("pass" if passes else "fail", []).append(_example(reply, cases[case_id]))
    return download(_as_yaml({"examples": found}), "examples.yaml", "application/yaml")


def _example(reply: str, case: Case) -> dict[str, Any]:
    """The `messages` cell may end with the input, so the case's earlier turns are written instead."""
    columns = {name: cell for name, cell in case.columns.items() if name not in _NOT_FOR_AN_EXAMPLE}
    turns = {"messages": [turn.to_json() for turn in case.messages]} if case.messages else {}
    return {"reply": reply, **columns, **turns}


def _key(label: Label) -> TrialKey:
    return TrialKey(label.case, label.target, label.repeat)


def _with_trials(visit: Visit, given: list[Label]) -> list[tuple[Label, Trial]]:
    return [(label, trial) for label in given if (trial := visit.browsing.trial(_key(label)))]


def _as_yaml(data: object) -> bytes:
    yaml, stream = YAML(), BytesIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 2**30  # a folded line would not survive being indented by hand
    yaml.representer.ignore_aliases = lambda _: True  # each example can be pasted, or deleted, alone
    yaml.dump(data, stream)
    return stream.getvalue()
