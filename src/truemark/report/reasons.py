"""Why a trial did not pass."""

from truemark.records import Failure, Trial


def reasons(trial: Trial) -> list[str]:
    if isinstance(trial.outcome, Failure):
        return [f"{trial.outcome.kind}: {trial.outcome.message}"]
    return [f"{check}: {grade.reason}" for check, grade in trial.grades.items() if not grade.passed]
