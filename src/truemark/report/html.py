"""Pages: the Jinja environment that all of them share, and a run as one page that needs no server."""

import hashlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import count, islice
from typing import Literal

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined, Template

from truemark.records import Failure, Reply, State, Trial
from truemark.report import wording
from truemark.report.charts import charts
from truemark.report.figure_tables import FigureTable, by_field, figure_tables
from truemark.report.screen import counted
from truemark.report.wording import labelled_turns
from truemark.runs.audit.findings import Finding
from truemark.runs.audit.hints import hints
from truemark.runs.audit.labels import Agreement, agreements
from truemark.runs.summarizing import summarize
from truemark.runs.summary import Counts, Summary, TargetSummary
from truemark.store import Label, Run, Store
from truemark.store.browsing import NO_CLASS, TrialKey
from truemark.store.trials import STATE_OF_DECISION
from truemark.templates import as_text


def environment(*packages: str) -> Environment:
    """Templates come from the `templates` folder of each of these packages, and then from the shared one."""
    pages = Environment(
        loader=ChoiceLoader([PackageLoader(name) for name in (*packages, "truemark.report")]),
        autoescape=True,
        undefined=StrictUndefined,
        trim_blocks=True,
        lstrip_blocks=True,
        auto_reload=False,
    )
    pages.filters.update(
        share=wording.share,
        interval=wording.interval,
        rank=wording.rank,
        breakdown=wording.breakdown,
        dollars=wording.dollars,
        tokens=wording.tokens,
        resume_command=wording.resume_command,
        passed_word=wording.passed_word,
        duration=wording.duration,
        cost_and_time=wording.cost_and_time,
        heat_map=heat_map,
        shade=shade,
        charts=charts,
        worded_tables=worded_tables,
        by_field=by_field,
        steps=steps,
        as_text=as_text,
        counted=counted,
        number="{:,}".format,
        moment="{:%Y-%m-%d %H:%M} UTC".format,
    )
    pages.globals.update(NO_CLASS=NO_CLASS)
    return pages


def stylesheet(pages: Environment, *names: str) -> str:
    """The base styles, followed by those in these files among the templates."""
    return "\n".join(pages.get_template(name).render() for name in ("base.css", *names))


MAX_HEAT_ROWS = 60
# The least share of passes for each shade, best first.
_SHADES = ((1.0, "all"), (0.9, "most"), (0.75, "many"), (0.5, "half"), (0.0, "few"))


def shade(share: float) -> str:
    return next(name for least, name in _SHADES if share >= least)


@dataclass(frozen=True)
class HeatCell:
    target: TargetSummary
    counts: Counts

    @property
    def shade(self) -> str:
        """A target without a score gets no colour that could be read as one."""
        if self.target.status != "ok" or not self.counts.asked:
            return "unscored"
        return shade(self.counts.passed / self.counts.asked)

    @property
    def worst(self) -> str:
        """The state of the replies that a reader would want first."""
        states = {"failed": self.counts.failed, "error": self.counts.errors, "ungraded": self.counts.ungraded}
        return next((state for state, count in states.items() if count), "")


@dataclass(frozen=True)
class HeatMap:
    """The rows with most failures come first, and `left_out` counts those past `MAX_HEAT_ROWS`."""

    targets: list[TargetSummary]
    rows: dict[str, list[HeatCell]]
    left_out: int


def heat_map(summary: Summary, by: Literal["slice", "check"]) -> HeatMap:
    targets = [*summary.ranked, *summary.unscored]
    columns = [target.slices if by == "slice" else target.checks for target in targets]
    names = sorted(columns[0], key=lambda name: -sum(column[name].failed for column in columns))
    rows = {
        name: [HeatCell(target, column[name]) for target, column in zip(targets, columns, strict=True)]
        for name in names[:MAX_HEAT_ROWS]
    }
    return HeatMap(targets, rows, len(names) - len(rows))


def worded_tables(summary: Summary) -> Iterator[FigureTable]:
    """The terminal's tables, but for fields and classes, of which a page has room for all."""
    targets = [replace(target, fields={}, confusion={}) for target in summary.targets]
    return figure_tables(replace(summary, targets=targets))


def steps(outcome: Reply | Failure) -> list[tuple[str, str]]:
    """The labelled turns between the input and the reply."""
    turns = list(labelled_turns(outcome))
    return turns[:-1] if turns[-1:] == [("reply", outcome.text)] else turns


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
