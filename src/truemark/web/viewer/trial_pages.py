"""One trial's page, reply and audio."""

import hashlib
import mimetypes
from contextlib import suppress
from pathlib import Path

from aiohttp import web

from truemark.checks.grounded import Grounded, answers_of
from truemark.records import Case, Columns, Grade, Reply, Trial
from truemark.report.wording import labelled_turns
from truemark.store.browsing import TrialKey
from truemark.templates import Template
from truemark.web.viewer.claims import grounding
from truemark.web.viewer.request import MAX_TEXT_CHARS, PageRequest, redirect
from truemark.web.viewer.run_pages import cells_of


def trial(request: PageRequest) -> web.Response:
    run, key, found, case = request.run, key_of(request), trial_of(request), _case_of(request)
    verdicts = {
        name: grade.detail for name, grade in found.grades.items() if grade.detail and _is_verdict(grade)
    }
    context = _evidence(case, found.outcome) if verdicts and isinstance(found.outcome, Reply) else None
    retrieves = [check.name for check in run.plan.checks if check.kind == "retrieves"]
    asked = Columns(case.columns, input="[the audio]") if case.audio else case.columns
    return request.render(
        "trial.html",
        key=key,
        trial=found,
        case=case,
        audio_digest=case.audio and _digest(case.audio),
        system=_rendered(run.plan.target(key.target).system, asked),
        prompt=_rendered(run.plan.target(key.target).prompt, asked),
        history=[(list(labelled_turns(Reply("", turns=(turn,)))), turn.parts) for turn in case.messages],
        retrieval=next((found.grades[name] for name in retrieves if name in found.grades), None),
        grades=_in_reading_order(found, request.filter.check),
        groundings=[grounding(v, found.outcome.text, context, MAX_TEXT_CHARS) for v in verdicts.values()],
        labels={x.check: x for x in request.store.labels.with_notes(run, case.id) if x.grade[:3] == key},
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
    for case in request.cases([request.text("case")]).values():
        return case
    raise web.HTTPNotFound(text=f"This run has no case '{request.text('case')}'.")


def _evidence(case: Case, reply: Reply) -> object:
    """What a `grounded` check without a context of its own held the last answer to."""
    *_, last = answers_of(case, reply)
    return Grounded.model_construct(value=None).evidence(case, reply, last.results)


def _digest(audio: Path) -> str | None:
    """None if the file cannot be read. A case's `audio_digest` is the start of this."""
    with suppress(OSError):
        if audio.is_file():
            with audio.open("rb") as file:
                return hashlib.file_digest(file, "sha256").hexdigest()
    return None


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
