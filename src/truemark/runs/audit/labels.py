"""How far each check agrees with people's labels."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from truemark.records import Trial
from truemark.runs.audit.findings import Excerpt, Finding, excerpts
from truemark.stats import cohen_kappa
from truemark.store import Label, Run, Store
from truemark.store.trials import TRIALS_PER_READ

GOOD_AGREEMENT = 0.95


@dataclass(frozen=True)
class Labelled:
    """A trial, and by check what people say of it. Only checks that decided have a label here."""

    trial: Trial
    labels: dict[str, bool]


@dataclass(frozen=True)
class Agreement:
    """A wrong pass is a reply that the check passed and people failed. `replies` are some of its errors."""

    check: str
    labels: int
    agreed: int
    kappa: float | None
    wrong_passes: int
    wrong_failures: int
    replies: tuple[Excerpt, ...]


def agreements(store: Store, run: Run, labels: Iterable[Label]) -> list[Agreement]:
    return agreements_in(run, list(labelled_trials(store, run, labels)))


def labelled_trials(store: Store, run: Run, labels: Iterable[Label]) -> Iterator[Labelled]:
    """Of two labels for one grade, the later counts."""
    by_trial: dict[tuple[str, str, int], dict[str, bool]] = {}
    for label in labels:
        by_trial.setdefault((label.case, label.target, label.repeat), {})[label.check] = label.passes
    cases = sorted({case for case, _, _ in by_trial})
    for start in range(0, len(cases), TRIALS_PER_READ):
        for trial in store.trials.read(run, case_ids=cases[start : start + TRIALS_PER_READ]):
            given = by_trial.get((trial.case, trial.target, trial.repeat), {})
            decided = (name for name, grade in trial.grades.items() if grade.passed is not None)
            if usable := {name: given[name] for name in decided if name in given}:
                yield Labelled(trial, usable)


def agreements_in(run: Run, labelled: list[Labelled]) -> list[Agreement]:
    by_check = {c.name: [each for each in labelled if c.name in each.labels] for c in run.plan.checks}
    return [_agreement(check, its_own) for check, its_own in by_check.items() if its_own]


def _agreement(check: str, labelled: list[Labelled]) -> Agreement:
    decisions = [each.trial.grades[check].passed for each in labelled]
    labels = [each.labels[check] for each in labelled]
    wrong = [each for each in labelled if each.trial.grades[check].passed != each.labels[check]]
    wrong_failures = sum(each.labels[check] for each in wrong)
    return Agreement(
        check=check,
        labels=len(labelled),
        agreed=len(labelled) - len(wrong),
        kappa=cohen_kappa(decisions, labels),
        wrong_passes=len(wrong) - wrong_failures,
        wrong_failures=wrong_failures,
        replies=excerpts((each.trial, _dispute(check, each)) for each in wrong),
    )


def _dispute(check: str, labelled: Labelled) -> str:
    sides = "pass, but it failed" if labelled.labels[check] else "fail, but it passed"
    return f"Labelled {sides}: {labelled.trial.grades[check].reason}"


def disagreements(measured: Iterable[Agreement]) -> Iterator[Finding]:
    for agreement in measured:
        if agreement.agreed < GOOD_AGREEMENT * agreement.labels:
            yield Finding(
                "disagreement",
                f"The check '{agreement.check}' agrees with only {agreement.agreed:,} of "
                f"{agreement.labels:,} labels: it wrongly passed {agreement.wrong_passes:,} and wrongly "
                f"failed {agreement.wrong_failures:,}.",
                "Fix the check, keep the disputed replies among its `examples`, and run `truemark regrade`.",
                agreement.check,
                agreement.replies,
            )
