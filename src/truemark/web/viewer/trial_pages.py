"""One trial: its page, its whole reply and its case's audio."""

import mimetypes

from aiohttp import web

from truemark.records import Case, Columns, Grade, Trial
from truemark.store.browsing import TrialKey
from truemark.templates import Template
from truemark.web.viewer.claims import grounding
from truemark.web.viewer.grid_page import cells_of
from truemark.web.viewer.visit import LONGEST_TEXT, Visit, redirect


def trial(visit: Visit) -> web.Response:
    run, key, found, case = visit.run, key_of(visit), trial_of(visit), _case_of(visit)
    verdicts = {
        name: grade.detail for name, grade in found.grades.items() if grade.detail and _is_verdict(grade)
    }
    context = case.columns.get("context")
    asked = Columns(case.columns, input="[the audio]") if case.audio else case.columns
    return visit.render(
        "trial.html",
        key=key,
        trial=found,
        case=case,
        system=_rendered(run.plan.system, asked),
        prompt=_rendered(run.plan.prompt, asked),
        grades=_in_reading_order(found, visit.filter.check),
        groundings=[grounding(v, found.outcome.text, context, LONGEST_TEXT) for v in verdicts.values()],
        labels={x.check: x for x in visit.store.labels.of(run) if (x.case, x.target, x.repeat) == key},
        earlier=visit.store.trials.earlier(run, found),
        cells=cells_of(visit.browsing.glimpses([case.id])),
        before=visit.browsing.beside(key, forward=False),
        after=visit.browsing.beside(key, forward=True),
    )


def first_trial(visit: Visit) -> web.Response:
    key = visit.browsing.beside(None, forward=True)
    return redirect(visit.trial_address(key) if key else visit.within_run("grid"))


def whole_reply(visit: Visit) -> web.Response:
    return web.Response(text=trial_of(visit).outcome.text)


def audio(visit: Visit) -> web.FileResponse:
    """The address names a case and never a path, so only a file that a stored case names can be had."""
    path = _case_of(visit).audio
    if path is None or not path.is_file():
        raise web.HTTPNotFound(text="This case has no audio, or its file is gone.")
    kind = mimetypes.guess_type(path)[0] or ""
    return web.FileResponse(
        path, headers={"Content-Type": kind if kind.startswith("audio/") else "application/octet-stream"}
    )


def key_of(visit: Visit) -> TrialKey:
    return TrialKey(visit.text("case"), visit.text("on"), visit.number("repeat"))


def trial_of(visit: Visit) -> Trial:
    key = key_of(visit)
    if found := visit.browsing.trial(key):
        return found
    raise web.HTTPNotFound(text=f"This run has no such trial of case '{key.case}' on '{key.target}'.")


def _case_of(visit: Visit) -> Case:
    for planned in visit.store.runs.cases(visit.run, [visit.text("case")]):
        return planned.case
    raise web.HTTPNotFound(text=f"This run has no case '{visit.text('case')}'.")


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
