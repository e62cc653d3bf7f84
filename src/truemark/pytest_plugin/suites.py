"""A suite's cases as tests: one for each case and target, all answered by one stored run."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import pytest

from truemark.cli.env_files import load_env_to_run
from truemark.errors import TruemarkError
from truemark.records import Trial
from truemark.report.exports import RunReport
from truemark.report.screen import clipped, printable
from truemark.report.wording import reasons
from truemark.runs.running import run_suite
from truemark.store import Store
from truemark.suite import Suite, load_suite
from truemark.suite.pairwise import REPLIED
from truemark.waiting import wait_for

MAX_TEXT_CHARS = 1000


class SuiteFile(pytest.File):
    """`faults` holds, by case and target, what kept each test that has been run from passing."""

    def collect(self) -> Iterator["CaseTest"]:
        self.faults: dict[tuple[str, str], list[str]] = {}
        self._suite: Suite | None = None
        try:
            suite = load_suite(self.path, "plan")
        except TruemarkError as error:
            raise self.CollectError(printable(str(error))) from None
        if any(check.kind == REPLIED for check in suite.checks):
            raise self.CollectError(
                "The suite has no checks, so every test would pass. Add one, or hold its win rate to "
                "`min_score` with `truemark run`."
            )
        for case in suite.cases:
            for target in suite.targets:
                name = printable(f"{case.id}[{target.name}]")
                yield CaseTest.from_parent(self, name=name, key=(case.id, target.name), file=self)

    def setup(self) -> None:
        """Run the selected cases. Under pytest-xdist, a worker does not know which tests it will be given."""
        if not hasattr(self.config, "workerinput"):
            tests = (item for item in self.session.items if isinstance(item, CaseTest) and item.file is self)
            self.measure([test.key for test in tests])

    def measure(self, keys: Sequence[tuple[str, str]]) -> None:
        if not (wanted := [key for key in keys if key not in self.faults]):
            return
        try:
            self.faults |= _faults(_narrowed(self._loaded(), wanted))
        except TruemarkError as error:
            raise pytest.fail.Exception(printable(str(error)), pytrace=False) from None

    def _loaded(self) -> Suite:
        """Keys are needed only now, so that tests can be listed without them."""
        if self._suite is None:
            for location in (Path.cwd(), self.path):
                load_env_to_run(location)
            self._suite = load_suite(self.path)
        return self._suite


class CaseTest(pytest.Item):
    """Passes when every repeat of its case passed."""

    def __init__(self, *, key: tuple[str, str], file: SuiteFile, **node: Any) -> None:
        super().__init__(**node)
        self.key, self.file = key, file

    def runtest(self) -> None:
        self.file.measure([self.key])
        if faults := self.file.faults[self.key]:
            pytest.fail(printable("\n".join(faults)), pytrace=False)

    def reportinfo(self) -> tuple[Path, int, str]:
        return self.path, 0, self.name


def _narrowed(suite: Suite, keys: Sequence[tuple[str, str]]) -> Suite:
    """A run of fewer than all the tests is stored as a preview."""
    case_ids, names = {case for case, _ in keys}, {target for _, target in keys}
    cases = suite.with_cases(case_ids).cases
    targets = [target for target in suite.targets if target.name in names]
    is_whole = (len(cases), len(targets)) == (len(suite.cases), len(suite.targets))
    only = () if is_whole else tuple(sorted(f"id={case}" for case in case_ids))
    return replace(suite, cases=cases, targets=targets, only=only)


def _faults(suite: Suite) -> dict[tuple[str, str], list[str]]:
    faults: dict[tuple[str, str], list[str]] = defaultdict(list)
    with Store() as store:
        summary = wait_for(run_suite(suite, store))
        report = RunReport(store, store.runs.get(summary.run), summary)
        for target in summary.targets:
            for planned, _, trial in report.planned_trials(target.name):
                lines = _trial_faults(trial) if trial else [f"pending: {target.cause}"]
                faults[planned.case.id, target.name] += lines
    return faults


def _trial_faults(trial: Trial) -> list[str]:
    lines = [f"{trial.state}: {clipped(reason, MAX_TEXT_CHARS)}" for reason in reasons(trial)]
    if trial.state != "passed":
        lines.append(f"  reply: {clipped(trial.outcome.text, MAX_TEXT_CHARS) or '(none)'}")
    return lines
