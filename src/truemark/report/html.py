"""Pages: the Jinja environment that all of them share, and a run as one page that needs no server."""

import hashlib
from base64 import b64encode
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import chain, islice
from typing import Literal

from jinja2 import ChoiceLoader, Environment, PackageLoader, StrictUndefined

from truemark.records import Case, Trial
from truemark.report import wording
from truemark.report.screen import counted
from truemark.runs.audit import Agreement, Finding, agreements, hints
from truemark.runs.summary import Counts, Summary, TargetSummary, summarize
from truemark.store import Label, Run, Store
from truemark.store.browsing import WORST_FIRST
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
        heat_map=heat_map,
        as_text=as_text,
        counted=counted,
        number="{:,}".format,
        moment="{:%Y-%m-%d %H:%M} UTC".format,
    )
    return pages


def stylesheet(pages: Environment, *names: str) -> str:
    """The base styles, followed by those in these files among the templates."""
    return "\n".join(pages.get_template(name).render() for name in ("base.css", *names))


MAX_HEAT_ROWS = 60
# The least share of passes for each shade, best first.
_SHADES = ((1.0, "all"), (0.9, "most"), (0.75, "many"), (0.5, "half"), (0.0, "few"))


@dataclass(frozen=True)
class HeatCell:
    target: TargetSummary
    counts: Counts

    @property
    def shade(self) -> str:
        """A target without a score gets no colour that could be read as one."""
        if self.target.status != "ok" or not self.counts.asked:
            return "unscored"
        return next(shade for least, shade in _SHADES if self.counts.passed / self.counts.asked >= least)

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


@dataclass(frozen=True)
class AuditPreview:
    """The part of an audit that needs no call and no suite file."""

    findings: list[Finding]
    agreements: list[Agreement]


def audit_preview(store: Store, run: Run, summary: Summary, labels: Iterable[Label]) -> AuditPreview:
    return AuditPreview(hints(store, run, summary), agreements(store, run, labels))


MAX_TRIALS = 500
MAX_TRIALS_CHARS = 2_000_000


def run_page(store: Store, run: Run) -> str:
    """The summary, and as many replies as fit, failed ones first. The page says what it leaves out."""
    pages = environment()
    summary = summarize(store, run)
    styles = stylesheet(pages, "run.css")
    card = pages.get_template("run_trial.html")
    cards, size = [], 0
    for trial, case in islice(_trials(store, run), MAX_TRIALS):
        cards.append(card.render(trial=trial, case=case))
        if (size := size + len(cards[-1])) > MAX_TRIALS_CHARS:
            break
    return pages.get_template("run_page.html").render(
        run=run,
        summary=summary,
        doubts=audit_preview(store, run, summary, store.labels.of(run)),
        cards=cards,
        finished=_finished(summary),
        styles=styles,
        styles_hash=b64encode(hashlib.sha256(styles.encode()).digest()).decode(),
    )


def _trials(store: Store, run: Run) -> Iterator[tuple[Trial, Case]]:
    for trial in chain.from_iterable(store.trials.read(run, states=[state]) for state in WORST_FIRST):
        (planned,) = store.runs.cases(run, [trial.case])
        yield trial, planned.case


def _finished(summary: Summary) -> int:
    return sum(target.asked - target.pending for target in summary.targets)
