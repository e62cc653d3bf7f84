"""People's labels of a run's grades: giving one, their list, and a check's labels as its examples."""

from collections import Counter
from collections.abc import Iterator
from io import BytesIO
from typing import Any

from aiohttp import web
from ruamel.yaml import YAML

from truemark.errors import InputError
from truemark.records import Case, Message, Reply, Trial
from truemark.store import Label
from truemark.store.browsing import TrialKey
from truemark.store.trials import TRIALS_PER_READ
from truemark.web.viewer.request import PageRequest, download, redirect
from truemark.web.viewer.trial_pages import key_of, trial_of

_NOT_FOR_AN_EXAMPLE = ("repeats", "reply", "messages")


def edit_label(request: PageRequest) -> web.Response:
    key, check = key_of(request), request.text("of")
    if check not in trial_of(request).grades:
        raise InputError(f"This trial has no grade from a check named '{check}'.")
    request.store.labels.edit(request.run, (*key, check), request.label_edit())
    return redirect(request.trial_address(key))


def move_labels(request: PageRequest) -> web.Response:
    check, to, present = request.text("of"), request.field("to"), _checks(request)
    if check in present or to not in present:
        raise InputError("Labels move from a check that the run no longer has to one that it has.")
    request.store.labels.move(request.run, check, to)
    return redirect(request.within_run("labels"))


def labels(request: PageRequest) -> web.Response:
    given, present = request.store.labels.with_notes(request.run), _checks(request)
    shown, more = request.page_of(given)
    return request.render(
        "labels.html",
        checks=present,
        counts=Counter(label.check for label in given if label.passes is not None),
        orphans=Counter(label.check for label in given if label.check not in present),
        rows=[(label, _key(label), trial) for label, trial in _with_trials(request, shown)],
        more=more,
    )


def examples(request: PageRequest) -> web.Response:
    """A file for `examples: {file: NAME}`. Repeats that were labelled alike make one example."""
    given = [label for label in request.store.labels.of(request.run) if label.check == request.text("of")]
    if not given:
        raise web.HTTPNotFound(text=f"No grade of a check named '{request.text('of')}' has a label.")
    kind = next((check.kind for check in request.run.plan.checks if check.name == given[0].check), "")
    replies = {(label.case, t.outcome.text): (label, t) for label, t in _with_trials(request, given)}
    cases = request.cases({case for case, _ in replies})
    found: dict[str, list[dict[str, Any]]] = {}
    for label, trial in replies.values():
        example = _example(trial.outcome.text, cases[label.case]) | _reported(kind, trial)
        found.setdefault("pass" if label.passes else "fail", []).append(example)
    return download(_as_yaml({"examples": found}), "examples.yaml", "application/yaml")


def _example(reply: str, case: Case) -> dict[str, Any]:
    """The `messages` cell may end with the input, so the case's earlier turns are written instead."""
    columns = {name: cell for name, cell in case.columns.items() if name not in _NOT_FOR_AN_EXAMPLE}
    turns = {"messages": list(map(_turn, case.messages))} if case.messages else {}
    return {"reply": reply, "id": case.id, **columns, **turns}


def _reported(kind: str, trial: Trial) -> dict[str, Any]:
    """What this kind of check reads of a reply besides its text."""
    if kind == "max_seconds":
        return {"seconds": trial.outcome.seconds}
    if kind == "max_cost":
        return {"cost": trial.outcome.usage.cost}
    passages = trial.outcome.passages if isinstance(trial.outcome, Reply) else ()
    if kind == "retrieves" or (passages and kind in ("grounded", "judge")):
        return {"passages": [{"text": p.text, "id": p.id, "title": p.title} for p in passages]}
    return {}


def _turn(turn: Message) -> dict[str, Any]:
    """As a suite would write it, where images are part of the content."""
    written = turn.to_json()
    if written.pop("parts", None):
        written["content"] = [{"type": part.kind, part.kind: part.content} for part in turn.parts]
    return written


def _checks(request: PageRequest) -> list[str]:
    return [check.name for check in request.run.plan.checks]


def _key(label: Label) -> TrialKey:
    return TrialKey(label.case, label.target, label.repeat)


def _with_trials(request: PageRequest, given: list[Label]) -> Iterator[tuple[Label, Trial]]:
    for start in range(0, len(given), TRIALS_PER_READ):
        page = given[start : start + TRIALS_PER_READ]
        trials = request.browsing.trials(set(map(_key, page)))
        yield from ((label, trial) for label in page if (trial := trials.get(_key(label))))


def _as_yaml(data: object) -> bytes:
    yaml, stream = YAML(), BytesIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 2**30  # a folded line would not survive being indented by hand
    yaml.representer.ignore_aliases = lambda _: True  # each example can be pasted, or deleted, alone
    yaml.dump(data, stream)
    return stream.getvalue()
