"""A run as JUnit XML."""

import re
from collections.abc import Iterable, Iterator, Sequence
from html import escape
from typing import NamedTuple, TextIO

from truemark.checks.limits import latency
from truemark.records import Case, Failure, Trial
from truemark.report.comparison import ComparisonText, describe
from truemark.report.exports import RunReport
from truemark.report.screen import clipped, printable
from truemark.report.wording import reasons
from truemark.runs.summary import Summary, TargetSummary
from truemark.templates import as_text

MAX_JUNIT_CHARS = 4000
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


class _JunitFault(NamedTuple):
    """`tag` is `failure` where quality fell short, and `error` where it was not measured."""

    tag: str
    kind: str
    message: str
    detail: str = ""


class _JunitCase(NamedTuple):
    name: str
    fault: _JunitFault | None
    seconds: float = 0
    output: str = ""


def write_junit(stream: TextIO, report: RunReport) -> None:
    """A test suite for each target, and a test case for each planned trial."""
    summary = report.summary
    stream.write(f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites{_attributes(name=summary.suite)}>\n')
    seconds = dict.fromkeys((target.name for target in summary.targets), 0.0)
    for row in report.store.trials.counts(report.run):
        seconds[row.target] += row.seconds
    for target in summary.targets:
        _write_target(stream, report, target, seconds[target.name])
    if summary.pairwise and summary.pairwise.targets:
        _write_suite(
            stream, f"{summary.suite} against {summary.pairwise.against}", list(_pairwise_cases(summary))
        )
    if report.comparison:
        entries = list(_comparison_cases(describe(report.comparison)))
        _write_suite(stream, f"{summary.suite} against its baseline", entries)
    stream.write("</testsuites>\n")


def _write_suite(stream: TextIO, name: str, entries: Sequence[_JunitCase]) -> None:
    tags = [entry.fault.tag for entry in entries if entry.fault]
    counts = {"tests": len(entries), "failures": tags.count("failure"), "errors": tags.count("error")}
    stream.write(f"<testsuite{_attributes(name=name, **counts, time='0.000')}>\n")
    _write_cases(stream, name, entries)


def _pairwise_cases(summary: Summary) -> Iterator[_JunitCase]:
    """A win rate can be missing or too low while every trial passes."""
    assert summary.pairwise
    for name, counts in summary.pairwise.targets.items():
        outcomes = (
            f"{counts.wins} wins, {counts.ties} ties and {counts.losses} losses of {counts.asked} pairs"
        )
        fault = _JunitFault("error", "not measured", counts.cause) if counts.cause else None
        if not fault and summary.scores_are_win_rates and summary[name].exit_code(summary.min_score):
            fault = _JunitFault("failure", "below min_score", outcomes)
        yield _JunitCase(name, fault, output=outcomes)


def _write_target(stream: TextIO, report: RunReport, target: TargetSummary, seconds: float) -> None:
    name = f"{report.summary.suite}.{target.name}"
    title = name if target.status == "ok" else f"{name} is {target.status.upper()}: {target.cause}"
    lost = target.errors + target.ungraded + target.pending
    counts = {"tests": target.asked, "failures": target.failed, "errors": lost}
    stream.write(f"<testsuite{_attributes(name=title, **counts, time=f'{seconds:.3f}')}>\n<properties>")
    for key, value in {"run": report.run.id, "status": target.status, "score": target.score}.items():
        if value is not None:
            stream.write(f"<property{_attributes(name=key, value=value)}/>")
    stream.write("</properties>\n")
    planned = report.planned_trials(target.name)
    _write_cases(stream, name, (_junit_case(p.case, repeat, trial, target) for p, repeat, trial in planned))


def _junit_case(case: Case, repeat: int, trial: Trial | None, target: TargetSummary) -> _JunitCase:
    name = f"{case.id} (repeat {repeat + 1})" if case.repeats > 1 else case.id
    if trial is None:
        # An error and not a skip, which a CI system would show as green.
        return _JunitCase(name, _JunitFault("error", "pending", f"Not finished: {target.cause}"))
    if trial.state == "passed":
        return _JunitCase(name, None, latency(trial.outcome))
    texts = {"input": as_text(case.columns.get("input")), "reply": trial.outcome.text}
    detail = "\n".join(f"{label}: {clipped(text, MAX_JUNIT_CHARS)}" for label, text in texts.items() if text)
    tag = "failure" if trial.state == "failed" else "error"
    kind = trial.outcome.kind if isinstance(trial.outcome, Failure) else trial.state
    return _JunitCase(name, _JunitFault(tag, kind, "; ".join(reasons(trial)), detail), latency(trial.outcome))


def _comparison_cases(comparison: ComparisonText) -> Iterator[_JunitCase]:
    """A score can regress while every trial still passes, so regressions are test cases of their own."""
    for target in comparison.targets:
        fault = None
        if target.cause:
            fault = _JunitFault("error", "not compared", target.cause, "\n".join(comparison.notes))
        elif target.fall:
            fault = _JunitFault("failure", "regressed", target.fall)
        yield _JunitCase(target.title, fault, output="\n".join([*map(str, target.figures), *target.notes]))
        for change in target.changed:
            name = f"{target.title}: {change.case}"
            if change.kind not in ("worse", "better"):
                tag = "error" if change.kind == "undecided" else "failure"
                yield _JunitCase(name, _JunitFault(tag, change.kind, str(change)))
            elif change.confirming:
                yield _JunitCase(name, None, output=str(change))


def _write_cases(stream: TextIO, group: str, entries: Iterable[_JunitCase]) -> None:
    for name, fault, seconds, output in entries:
        stream.write(f"<testcase{_attributes(classname=group, name=name, time=f'{seconds:.3f}')}>")
        if fault:
            message = clipped(fault.message, MAX_JUNIT_CHARS)
            # GitLab shows only the text, and some other systems only the attribute.
            text = _xml(f"{message}\n{fault.detail}".strip())
            stream.write(f"<{fault.tag}{_attributes(type=fault.kind, message=message)}>{text}</{fault.tag}>")
        if output:
            stream.write(f"<system-out>{_xml(output)}</system-out>")
        stream.write("</testcase>\n")
    stream.write("</testsuite>\n")


def _attributes(**values: object) -> str:
    return "".join(f' {name}="{_xml(str(value))}"' for name, value in values.items())


def _xml(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", printable(text)))
