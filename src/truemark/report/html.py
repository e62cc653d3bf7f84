"""A run as one page that needs no server."""

import hashlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from itertools import count, islice

from jinja2 import Template

from truemark.records import State, Trial
from truemark.report.pages import environment, stylesheet
from truemark.runs.audit.findings import Finding
from truemark.runs.audit.hints import hints
from truemark.runs.audit.labels import Agreement, agreements
from truemark.runs.summarizing import summarize
from truemark.runs.summary import Summary
from truemark.store import Label, Run, Store
from truemark.store.browsing import NO_CLASS, TrialKey
from truemark.store.trials import STATE_OF_DECISION


@dataclass(frozen=True)
class AuditPreview:
    """The part of an audit that needs no call and no suite file."""

    findings: list[Finding]
    agreements: list[Agreement]


def audit_preview(store: Store, run: Run, summary: Summary, labels: Iterable[Label]) -> AuditPreview:
    return AuditPreview(hints(store, run, summary), agreements(store, run, labels))


MAX_TRIALS = 500
MAX_TRIALS_CHARS = 2_000_000
MAX_TRIALS_UNFOLDED = 10


@dataclass(frozen=True)
class _Card:
    """A trial on the page. `states` holds its state by each check that applies, and under None by all.

    `classes` has its cell of each confusion matrix: the check, and the expected and the given class.
    """

    key: TrialKey
    states: dict[str | None, State]
    classes: set[tuple[str, str, str]]
    slices: tuple[str, ...]
    anchor: str
    html: str


@dataclass
class _Group:
    """One target's trials in one state, and those of them that the page shows."""

    state: State
    target: str
    count: int
    cards: list[_Card] = field(default_factory=list)
    is_open: bool = False


class _Listing:
    """The trials that fit on the page. Groups share the room, so that no failures crowd out the errors."""

    def __init__(self, store: Store, run: Run, summary: Summary, template: Template) -> None:
        self._store, self._run, self._template = store, run, template
        self._trials_left, self._chars_left = MAX_TRIALS, MAX_TRIALS_CHARS
        self._numbers = count(1)
        self.groups = list(_groups(summary))
        faulty = [group for group in self.groups if group.state != "passed"]
        self._share(faulty, least=1)
        self._share([group for group in self.groups if group.state == "passed"], least=0)
        self.cards = [card for group in self.groups for card in group.cards]
        room = MAX_TRIALS_UNFOLDED
        for group in faulty or self.groups:
            group.is_open = len(group.cards) <= room
            room -= len(group.cards) if group.is_open else 0

    def first_match(
        self,
        target: str,
        show: str = "",
        check: str | None = None,
        slice: str | None = None,
        expected: str = "",
        given: str = "",
    ) -> str:
        """The address of the first trial that this filter of the viewer's would let through, if any."""
        for card in (c for c in self.cards if not expected or (check, expected, given) in c.classes):
            is_shown = check in card.states and show in ("", card.states[check])
            if is_shown and card.key.target == target and slice in (None, *card.slices):
                return f"#{card.anchor}"
        return ""

    def address_of(self, case: str, on: str, repeat: int) -> str:
        return next((f"#{card.anchor}" for card in self.cards if card.key == (case, on, repeat)), "")

    def _share(self, groups: list[_Group], least: int) -> None:
        """The smallest go first, and leave what they do not need to the others."""
        for n, group in enumerate(sorted(groups, key=lambda group: group.count)):
            sharers = len(groups) - n
            chars_for_others = self._chars_left - self._chars_left // sharers
            trials = self._store.trials.read(self._run, states=[group.state], target=group.target)
            for trial in islice(trials, max(least, self._trials_left // sharers)):
                if self._chars_left <= chars_for_others and len(group.cards) >= least:
                    break
                group.cards.append(self._card(trial))
                self._trials_left -= 1
                self._chars_left -= len(group.cards[-1].html)

    def _card(self, trial: Trial) -> _Card:
        (planned,) = self._store.runs.cases(self._run, [trial.case])
        anchor = f"trial-{next(self._numbers)}"
        html = self._template.render(trial=trial, case=planned.case, anchor=anchor)
        states: dict[str | None, State] = dict.fromkeys([None, *planned.checks], trial.state)
        states.update((name, STATE_OF_DECISION[grade.passed]) for name, grade in trial.grades.items())
        classes = {
            (check.name, detail["expected"], detail["given"] or NO_CLASS)
            for check in self._run.plan.checks
            if check.classes and check.name in trial.grades
            if "expected" in (detail := trial.grades[check.name].detail or {})
        }
        key = TrialKey(trial.case, trial.target, trial.repeat)
        return _Card(key, states, classes, planned.slices, anchor, html)


def _groups(summary: Summary) -> Iterator[_Group]:
    counts: dict[State, str] = {
        "error": "errors",
        "failed": "failed",
        "ungraded": "ungraded",
        "passed": "passed",
    }
    for state, name in counts.items():
        yield from (_Group(state, t.name, getattr(t, name)) for t in summary.targets if getattr(t, name))


def run_page(store: Store, run: Run) -> str:
    """The summary, and as many replies as fit, folded away. The page says what it leaves out."""
    pages = environment()
    summary = summarize(store, run)
    styles = stylesheet(pages, "run.css")
    return pages.get_template("run_page.html").render(
        run=run,
        summary=summary,
        doubts=audit_preview(store, run, summary, store.labels.of(run)),
        listing=_Listing(store, run, summary, pages.get_template("run_trial.html")),
        styles=styles,
        styles_hash=b64encode(hashlib.sha256(styles.encode()).digest()).decode(),
    )
