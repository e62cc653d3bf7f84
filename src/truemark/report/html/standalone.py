"""A run as one page that needs no server, to attach to a build."""

import hashlib
from base64 import b64encode
from collections.abc import Iterator
from itertools import chain, islice

from truemark.records import Case, Trial
from truemark.report.html.doubts import doubts_about
from truemark.report.html.environment import environment, stylesheet
from truemark.runs.summarizing import summarize
from truemark.runs.summary import Summary
from truemark.store import Run, Store
from truemark.store.browsing import WORST_FIRST

MOST_TRIALS = 500
MOST_CHARACTERS_OF_TRIALS = 2_000_000


def run_page(store: Store, run: Run) -> str:
    """The summary, and as many replies as fit, failed ones first. The page says what it leaves out."""
    pages = environment()
    summary = summarize(store, run)
    styles = stylesheet(pages, "run.css")
    card = pages.get_template("run_trial.html")
    cards, size = [], 0
    for trial, case in islice(_trials(store, run), MOST_TRIALS):
        cards.append(card.render(trial=trial, case=case))
        if (size := size + len(cards[-1])) > MOST_CHARACTERS_OF_TRIALS:
            break
    return pages.get_template("run_page.html").render(
        run=run,
        summary=summary,
        doubts=doubts_about(store, run, summary, store.labels.of(run)),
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
