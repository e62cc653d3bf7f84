"""One trial's page, reply and audio, and people's labels of its grades."""

import mimetypes
from collections import Counter
from io import BytesIO
from typing import Any

from aiohttp import web
from ruamel.yaml import YAML

from truemark.errors import InputError
from truemark.records import Case, Columns, Grade, Trial
from truemark.store import Label
from truemark.store.browsing import TrialKey
from truemark.templates import Template
from truemark.web.viewer.claims import grounding
from truemark.web.viewer.request import MAX_TEXT_CHARS, PageRequest, download, redirect
from truemark.web.viewer.run_pages import cells_of


def trial(request: PageRequest) -> web.Response:
    run, key, found, case = request.run, key_of(request), trial_of(request), _case_of(request)
    verdicts = {
        name: grade.detail for name, grade in found.grades.items() if grade.detail and _is_verdict(grade)
    }
    context = case.columns.get("context")
    asked = Columns(case.columns, input="[the audio]") if case.audio else case.columns
    return request.render(
        "trial.html",
        key=key,
        trial=found,
        case=case,
        system=_rendered(run.plan.target(key.target).system, asked),
        prompt=_rendered(run.plan.target(key.target).prompt, asked),
        grades=_in_reading_order(found, request.filter.check),
        groundings=[grounding(v, found.outcome.text, context, MAX_TEXT_CHARS) for v in verdicts.values()],
        labels={x.check: x for x in request.store.labels.of(run) if (x.case, x.target, x.repeat) == key},
        earlier=request.store.trials.earlier(run, found),
        cells=cells_of(request.browsing.glimpses([case.id])),
        before=request.browsing.beside(key, forward=False),
        after=request.browsing.beside(key, forward=True),
    )


def first_trial(request: PageRequest) -> web.Response:
    key = request.browsing.beside(None, forward=True)
    return redirect(request.trial_address(key) if key else request.within_run("grid"))


def whole_reply(request: PageRequest) -> web.Response:
    return web.Response(text=trial_of(request).outcome.text)


def audio(request: PageRequest) -> web.FileResponse:
    """A case's audio. The address names the case, never a path, so no other file can be fetched."""
    path = _case_of(request).audio
    if path is None or not path.is_file():
        raise web.HTTPNotFound(text="This case has no audio, or its file is gone.")
    kind = mimetypes.guess_type(path)[0] or ""
    return web.FileResponse(
        path, headers={"Content-Type": kind if kind.startswith("audio/") else "application/octet-stream"}
    )


def key_of(request: PageRequest) -> TrialKey:
    return TrialKey(request.text("case"), request.text("on"), request.number("repeat"))


def trial_of(request: PageRequest) -> Trial:
    key = key_of(request)
    if found := request.browsing.trial(key):
        return found
    raise web.HTTPNotFound(text=f"This run has no such trial of case '{key.case}' on '{key.target}'.")


def _case_of(request: PageRequest) -> Case:
    for planned in request.store.runs.cases(request.run, [request.text("case")]):
        return planned.case
    raise web.HTTPNotFound(text=f"This run has no case '{request.text('case')}'.")


def _in_reading_order(found: Trial, sought: str) -> list[tuple[str, Grade]]:
    """The check that the reader is following, and then failed, undecided and passed ones."""
    decisions = (False, None, True)
    return sorted(found.grades.items(), key=lambda item: (item[0] != sought, decisions.index(item[1].passed)))


def _is_verdict(grade: Grade) -> bool:
    return {"decision", "next_action", "claims"} <= set(grade.detail or ())


def _rendered(template: str | None, columns: Columns) -> str:
    """What was sent. The template is shown as it is written if it no longer fits the case."""
    try:
        return Template(template or "").render(columns)
    except ValueError:
        return template or ""


_NOT_FOR_AN_EXAMPLE = ("id", "repeats", "reply", "messages")


def add_label(request: PageRequest) -> web.Response:
    key, check = key_of(request), request.text("of")
    if check not in trial_of(request).grades:
        raise InputError(f"This trial has no grade from a check named '{check}'.")
    request.store.labels.add(request.run, [Label(*key, check, *request.label())])
    return redirect(request.trial_address(key))


def labels(request: PageRequest) -> web.Response:
    given = request.store.labels.of(request.run)
    shown, more = request.page_of(given)
    return request.render(
        "labels.html",
        counts=Counter(label.check for label in given),
        rows=[(label, _key(label), trial) for label, trial in _with_trials(request, shown)],
        more=more,
    )


def examples(request: PageRequest) -> web.Response:
    """YAML to paste under the check in the suite. Repeats that were labelled alike make one example."""
    given = [label for label in request.store.labels.of(request.run) if label.check == request.text("of")]
    if not given:
        raise web.HTTPNotFound(text=f"No grade of a check named '{request.text('of')}' has a label.")
    replies = {
        (label.case, trial.outcome.text): label.passes for label, trial in _with_trials(request, given)
    }
    cases = {p.case.id: p.case for p in request.store.runs.cases(request.run, {case for case, _ in replies})}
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


def _with_trials(request: PageRequest, given: list[Label]) -> list[tuple[Label, Trial]]:
    return [(label, trial) for label in given if (trial := request.browsing.trial(_key(label)))]


def _as_yaml(data: object) -> bytes:
    yaml, stream = YAML(), BytesIO()
    yaml.indent(mapping=2, sequence=4, offset=2)
    yaml.width = 2**30  # a folded line would not survive being indented by hand
    yaml.representer.ignore_aliases = lambda _: True  # each example can be pasted, or deleted, alone
    yaml.dump(data, stream)
    return stream.getvalue()
