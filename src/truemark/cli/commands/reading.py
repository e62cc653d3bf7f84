"""The commands that read stored runs."""

import gc
import sys
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager
from heapq import nsmallest
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

import click

from truemark.cli.env_files import follow_last_run, load_env
from truemark.cli.options import (
    MAX_CHANGES_LISTED,
    CiFiles,
    ci_options,
    json_option,
    listening_options,
    run_argument,
)
from truemark.cli.output import print_json, stdout_for_data, while_read
from truemark.errors import InputError, did_you_mean

if TYPE_CHECKING:
    from truemark.records import Trial
    from truemark.runs.summary import Summary
    from truemark.store import Run, Store
    from truemark.store.pairwise import Pair
    from truemark.web.hosting import Access


@click.command()
@json_option
@click.option("--suite", metavar="NAME", help="Only the runs of this suite.")
def runs(as_json: bool, suite: str | None) -> None:
    """List the stored runs, newest first.

    \b
    Example:
      truemark runs --suite shop
    """
    from truemark.cli.results import summary_json
    from truemark.report.listings import print_runs
    from truemark.report.screen import Screen
    from truemark.runs.summarizing import summarize
    from truemark.store import NoStore, Store

    follow_last_run()
    try:
        with Store(create=False) as store:
            summaries = [summarize(store, run) for run in store.runs.all(suite)]
    except NoStore:
        summaries = []
    if as_json:
        print_json([summary_json(summary) for summary in summaries])
    elif summaries:
        print_runs(Screen(), summaries)
    else:
        click.echo("There are no runs yet. Start one with: truemark run SUITE", err=True)


@contextmanager
def stored_run(name: str | None, suite: Path | None = None) -> Iterator[tuple["Store", "Run"]]:
    """`name` is a run's id. Without one it is the latest run: of `suite` if that has any, else of all."""
    from truemark.runs.ownership import is_at
    from truemark.store import Store

    if suite:
        load_env(suite)
    else:
        follow_last_run()
    with Store(create=False) as store:
        own = None
        if suite and not name:
            own = next((run for run in store.runs.all() if is_at(run.owner, suite)), None)
        yield store, own or store.runs.get(name)


@click.command()
@run_argument
@json_option
@click.option("--target", metavar="NAME", help="List this target's replies, without the summary.")
@click.option("--case", "case_id", metavar="ID", help="List this case's replies, passed ones too.")
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=50,
    show_default=True,
    help="The most replies, and pairs, to list.",
)
@ci_options
def show(
    run_id: str | None, as_json: bool, target: str | None, case_id: str | None, limit: int, files: CiFiles
) -> None:
    """Print a run's summary, the replies that did not pass, and the pairs that were lost.

    RUN is a run's id, or its beginning; by default the latest. The exit code is the run's.

    \b
    Example:
      truemark show --target careful
      truemark show --save baseline.json
    """
    from truemark.cli.results import ci_writer, pair_json, print_report, reporting, trial_json
    from truemark.runs.summarizing import summarize

    with stored_run(run_id) as (store, run):
        found = list(islice(_chosen_trials(store, run, target, case_id), limit + 1))
        trials, more = found[:limit], len(found) > limit
        found_pairs = _chosen_pairs(store, run, target, case_id, limit + 1)
        pairs, more_pairs = found_pairs[:limit], len(found_pairs) > limit
        writer = ci_writer(files, Path(run.path), is_preview=run.is_preview)
        with reporting(store, summarize(store, run), writer) as report, while_read(sys.stdout):
            listed = {"trials": [trial_json(trial) for trial in trials], "more_trials": more}
            if run.plan.pairwise and as_json:
                listed["pairs"] = [pair_json(pair, *_replies_in(store, run, pair)) for pair in pairs]
                listed["more_pairs"] = more_pairs
            if (target or case_id) and not (as_json or report.comparison or report.summary.unscored):
                _print_results(report.summary, target)
            else:
                print_report(sys.stdout, report, as_json=as_json, **listed)
            if not as_json:
                _print_trials(store, run, trials, more)
                _print_pairs(store, run, pairs, more_pairs)
    sys.exit(report.exit_code)


def _chosen_trials(store: "Store", run: "Run", target: str | None, case_id: str | None) -> Iterator["Trial"]:
    from truemark.store.trials import NOT_PASSED

    names = [planned.name for planned in run.plan.targets]
    if target is not None and target not in names:
        raise InputError(f"Run {run.id} has no target '{target}'.{did_you_mean(target, names)}")
    if case_id is None:
        return store.trials.read(run, target=target, states=NOT_PASSED)
    if not list(store.runs.cases(run, [case_id])):
        raise InputError(f"Run {run.id} has no case '{case_id}'.")
    return store.trials.read(run, target=target, case_ids=[case_id])


def _chosen_pairs(
    store: "Store", run: "Run", target: str | None, case_id: str | None, limit: int
) -> list["Pair"]:
    """The first that were lost or left unjudged, in the suite's order. Of one case, the others too."""
    if not run.plan.compared:
        return []
    places = {case.id: place for place, case in enumerate(store.runs.outline(run))}
    pairs = store.pairs.read(run, target=target, case_ids=None if case_id is None else [case_id])
    chosen = (pair for pair in pairs if case_id is not None or not pair.passed)
    return nsmallest(limit, chosen, key=lambda pair: (places[pair.case], pair.target, pair.repeat))


def _replies_in(store: "Store", run: "Run", pair: "Pair") -> tuple["Trial", "Trial"]:
    """The target's trial, and the one that it was compared with."""
    assert run.plan.pairwise
    trials = {t.target: t for t in store.trials.read(run, case_ids=[pair.case]) if t.repeat == pair.repeat}
    return trials[pair.target], trials[run.plan.pairwise.against]


def _print_results(summary: "Summary", target: str | None) -> None:
    """One line in place of the summary, which would push the few replies asked for off the screen."""
    from truemark.report.screen import Screen
    from truemark.report.wording import result

    results = ", ".join(result(each, summary) for each in summary.targets if target in (None, each.name))
    Screen().line((summary.suite, "bold"), f": {results}  ", (f"run {summary.run}", "dim"))


def _print_trials(store: "Store", run: "Run", trials: list["Trial"], more: bool) -> None:
    from truemark.report.listings import print_trials
    from truemark.report.screen import Screen

    shown = {trial.case for trial in trials}
    print_trials(Screen(), trials, {c.case.id: c.case for c in store.runs.cases(run) if c.case.id in shown})
    if more:
        click.echo(f"\nThese are the first {len(trials)}; raise --limit, or use: truemark view")


def _print_pairs(store: "Store", run: "Run", pairs: list["Pair"], more: bool) -> None:
    from truemark.report.listings import print_pair
    from truemark.report.screen import Screen

    screen = Screen()
    for pair in pairs:
        (planned,) = store.runs.cases(run, [pair.case])
        print_pair(screen, pair, planned.case, *_replies_in(store, run, pair))
    if more:
        click.echo(f"\nThese are the first {len(pairs)} pairs; raise --limit for more.")


@click.command()
@click.argument("old")
@click.argument("new")
@json_option
@click.option(
    "--limit",
    type=click.IntRange(0),
    default=MAX_CHANGES_LISTED,
    show_default=True,
    help="For each target, the most changed cases to show with their replies.",
)
def compare(old: str, new: str, as_json: bool, limit: int) -> None:
    """Compare two runs case by case.

    OLD and NEW are run ids, or files written by --save. The exit code is 1 for a regression, and 3 if a run
    was not measured, the two were not graded alike, or a drop needs confirming by: run --baseline

    \b
    Example:
      truemark compare baseline.json 20270102-0930
    """
    from truemark.cli.results import comparison_json
    from truemark.report.comparison import print_comparison
    from truemark.report.screen import Screen
    from truemark.runs import compare as comparing
    from truemark.store import Store

    with ExitStack() as stack:
        # Snapshots are many small objects and no garbage: looking for some takes a third of the time.
        gc.disable()
        stack.callback(gc.enable)
        follow_last_run()
        # Two files can be compared where there is no store.
        store = None if _is_file(old) and _is_file(new) else stack.enter_context(Store(create=False))
        before, after = (
            comparing.snapshot_of(store, store.runs.get(name))
            if store and not _is_file(name)
            else comparing.read_baseline(Path(name))
            for name in (old, new)
        )
        comparison = comparing.compare(before, after)
        if store:
            comparing.add_replies(store, comparison, before, after, limit)
    with while_read(sys.stdout):
        if as_json:
            print_json(comparison_json(comparison))
        else:
            print_comparison(Screen(), comparison, limit)
    sys.exit(comparison.exit_code)


def _is_file(name: str) -> bool:
    """A run's id has no dot or slash, so a mistyped file's name is not mistaken for one."""
    return Path(name).is_file() or not name.replace("-", "").isalnum()


_FILE = click.Path(path_type=Path)


@click.command()
@run_argument
@json_option
@click.option("--labels", type=_FILE, metavar="FILE", help="People's labels: case, target, check, label.")
@click.option("--ratings", type=_FILE, metavar="FILE", help="People's ratings of translations.")
def audit(run_id: str | None, as_json: bool, labels: Path | None, ratings: Path | None) -> None:
    """Say why a run might not be trusted, with replies to read.

    No target is called and no grade is changed. A judge is asked again about at most 40 replies for each
    check. Findings are advice: the exit code is 0 unless the input is bad.

    \b
    Example:
      truemark audit --labels labels.csv
    """
    from truemark.report.audit import print_audit
    from truemark.report.screen import Screen
    from truemark.runs.audit.auditing import audit_run
    from truemark.waiting import wait_for

    with stdout_for_data() as stdout, stored_run(run_id) as (store, run):
        load_env(Path(run.path))
        result = wait_for(audit_run(store, run, labels=labels, ratings=ratings))
        if as_json:
            print_json(result, stream=stdout)
        else:
            print_audit(Screen(stdout), result)


@click.command()
@listening_options(default_port=7350)
def view(access: "Access") -> None:
    """Read and label runs and gate verdicts in a browser.

    \b
    Example:
      truemark view --port 8000
    """
    import asyncio

    from truemark.store import Store
    from truemark.web.hosting import host_until_stopped, listen
    from truemark.web.viewer import viewer_app

    def announce(url: str) -> None:
        click.echo(f"The viewer is at {url} (Ctrl-C stops it)", err=True)

    follow_last_run()
    with listen(access) as listener, Store() as store:
        asyncio.run(host_until_stopped(viewer_app(store, access), listener, announce))
