"""JUnit XML: a test suite for each target and a test case for each planned trial, written as a stream."""

import re
from collections.abc import Iterable, Iterator
from html import escape
from typing import NamedTuple, TextIO

from truemark.records import Case, Failure, Trial
from truemark.report import comparison_wording as words
from truemark.report.exports.findings import Findings
from truemark.report.reasons import reasons
from truemark.report.screen import clipped, printable
from truemark.runs.compare import Comparison
from truemark.runs.summary import TargetSummary
from truemark.templates import as_text

LONGEST_TEXT = 4000
_NOT_XML = re.compile("[\ud800-\udfff\ufffe\uffff]")


class Fault(NamedTuple):
    """`tag` is `failure` where quality fell short, and `error` where it was not measured."""

    tag: str
    kind: str
    message: str
    detail: str = ""


class Entry(NamedTuple):
    name: str
    fault: Fault | None
    seconds: float = 0


def write_junit(stream: TextIO, findings: Findings) -> None:
    summary = findings.summary
    stream.write(f'<?xml version="1.0" encoding="utf-8"?>\n<testsuites{_attributes(name=summary.suite)}>\n')
    for target in summary.targets:
        _write_target(stream, findings, target)
    if findings.comparison:
        entries = list(_comparison_entries(findings.comparison))
        tags = [entry.fault.tag for entry in entries if entry.fault]
        counts = {"tests": len(entries), "failures": tags.count("failure"), "errors": tags.count("error")}
        name = f"{summary.suite} against its baseline"
        stream.write(f"<testsuite{_attributes(name=name, **counts)}>\n")
        _write_entries(stream, name, entries)
    stream.write("</testsuites>\n")


def _write_target(stream: TextIO, findings: Findings, target: TargetSummary) -> None:
    name = f"{findings.summary.suite}.{target.name}"
    title = name if target.status == "ok" else f"{name} is {target.status.upper()}: {target.cause}"
    lost = target.errors + target.ungraded + target.pending
    counts = {"tests": target.asked, "failures": target.failed, "errors": lost}
    stream.write(f"<testsuite{_attributes(name=title, **counts)}>\n<properties>")
    for key, value in {"run": findings.run.id, "status": target.status, "score": target.score}.items():
        if value is not None:
            stream.write(f"<property{_attributes(name=key, value=value)}/>")
    stream.write("</properties>\n")
    planned = findings.planned_trials(target.name)
    _write_entries(stream, name, (_entry(p.case, repeat, trial, target) for p, repeat, trial in planned))


def _entry(case: Case, repeat: int, trial: Trial | None, target: TargetSummary) -> Entry:
    name = f"{case.id} (repeat {repeat + 1})" if case.repeats > 1 else case.id
    if trial is None:
        # An error and not a skip, which a CI system would show as green.
        return Entry(name, Fault("error", "pending", f"Not finished: {target.cause}"))
    if trial.state == "passed":
        return Entry(name, None, trial.outcome.seconds)
    texts = {"input": as_text(case.columns.get("input")), "reply": trial.outcome.text}
    detail = "\n".join(f"{label}: {clipped(text, LONGEST_TEXT)}" for label, text in texts.items() if text)
    tag = "failure" if trial.state == "failed" else "error"
    kind = trial.outcome.kind if isinstance(trial.outcome, Failure) else trial.state
    return Entry(name, Fault(tag, kind, "; ".join(reasons(trial)), detail), trial.outcome.seconds)


def _comparison_entries(comparison: Comparison) -> Iterator[Entry]:
    """A score can regress while every trial still passes, so regressions are test cases of their own."""
    explanation = "\n".join([*comparison.differences, comparison.advice or ""]).strip()
    for target in comparison.targets:
        fault = Fault("error", "not compared", target.cause, explanation) if target.cause else None
        faults = {
            change.case: Fault("error" if change.kind == "undecided" else "failure", change.kind, str(change))
            for change in target.changed
            if change.kind not in ("worse", "better")
        }
        yield from (Entry(f"{words.title(target)}: {case}", fault) for case, fault in faults.items())
        if not faults:
            yield Entry(words.title(target), fault)


def _write_entries(stream: TextIO, group: str, entries: Iterable[Entry]) -> None:
    for name, fault, seconds in entries:
        stream.write(f"<testcase{_attributes(classname=group, name=name, time=f'{seconds:.3f}')}>")
        if fault:
            attributes = _attributes(type=fault.kind, message=clipped(fault.message, LONGEST_TEXT))
            stream.write(f"<{fault.tag}{attributes}>{_text(fault.detail)}</{fault.tag}>")
        stream.write("</testcase>\n")
    stream.write("</testsuite>\n")


def _attributes(**values: object) -> str:
    return "".join(f' {name}="{_text(str(value))}"' for name, value in values.items())


def _text(text: str) -> str:
    return escape(_NOT_XML.sub("\ufffd", printable(text)))
