"""Choosing part of a suite to run, and finding that part again to resume it."""

from collections import defaultdict
from collections.abc import Sequence
from dataclasses import dataclass, replace

from truemark.errors import InputError, did_you_mean
from truemark.runs.ownership import others_hint, own_runs
from truemark.store import Run, Store
from truemark.suite import Suite, fingerprint, slices_of

_TARGET, _SAMPLE, _FAILED = "--target=", "--sample=", "--failed"


@dataclass(frozen=True)
class Selection:
    """`only` holds `COLUMN=VALUE` filters. A run keeps the whole selection in its own `only`, as words."""

    only: Sequence[str] = ()
    targets: Sequence[str] = ()
    sample: int | None = None
    failed: bool = False

    @classmethod
    def of(cls, run: Run) -> "Selection":
        def after(option: str) -> list[str]:
            return [word.removeprefix(option) for word in run.only if word.startswith(option)]

        filters = [word for word in run.only if not word.startswith((_TARGET, _SAMPLE, _FAILED))]
        return cls(filters, after(_TARGET), next(map(int, after(_SAMPLE)), None), _FAILED in run.only)

    @property
    def options(self) -> list[str]:
        """All but the filters, as the command takes them."""
        words = [f"{_TARGET}{name}" for name in sorted(set(self.targets))]
        if self.failed:
            words.append(_FAILED)
        if self.sample:
            words.append(f"{_SAMPLE}{self.sample}")
        return words


def selected(suite: Suite, selection: Selection, store: Store | None = None) -> Suite:
    """The `store` is needed only for the cases that failed."""
    part = _narrowed(suite, selection)
    if selection.failed:
        assert store
        part = part.with_cases(_failed_cases(part, suite, store))
    if selection.sample is not None:
        part = part.with_cases(_sample(part, selection.sample))
    return part


def to_resume(
    suite: Suite, selection: Selection, store: Store, run_id: str | None = None
) -> tuple[Suite, Run]:
    """That run, or else the suite's latest of the same selection; and the part of the suite that it asks."""
    if run_id:
        run = store.runs.get(run_id)
        if run.suite != suite.name:
            raise InputError(f"Run {run.id} is of the suite '{run.suite}', and not of '{suite.name}'.")
        selection = Selection.of(run)
    part = _narrowed(suite, selection)
    if not run_id:
        alike = [run for run in own_runs(store, part) if run.only == part.only]
        if not alike:
            advice = f"Start one without --resume.{others_hint(store, suite)}"
            raise InputError(f"The suite '{suite.name}' has no run to resume. {advice}")
        run = alike[0]
    if selection.failed or selection.sample:
        part = part.with_cases({case.id for case in store.runs.outline(run)})
    return part, run


def _narrowed(suite: Suite, selection: Selection) -> Suite:
    names = [target.name for target in suite.targets]
    targets = suite.targets
    if selection.targets:
        # A model's name stands for it with each of its prompts.
        known = {*names, *(target.model.name for target in targets)}
        for name in set(selection.targets) - known:
            hint = did_you_mean(name, known) or f" It has: {', '.join(names)}."
            raise InputError(f"The suite has no target '{name}'.{hint}")
        targets = [target for target in targets if {target.name, target.model.name} & {*selection.targets}]
    suite = suite.narrowed(selection.only)
    return replace(suite, targets=targets, only=(*suite.only, *selection.options))


def _failed_cases(suite: Suite, whole: Suite, store: Store) -> set[str]:
    """Those that any of the targets did not pass when it was last asked, back to the last full run.

    A pair that was lost or left unjudged did not pass either.
    """
    passed: dict[tuple[str, str], bool] = {}
    names = {target.name for target in suite.targets}
    runs = own_runs(store, whole)
    if not runs:
        raise InputError(f"--failed needs an earlier run of '{suite.name}'.{others_hint(store, suite)}")
    for run in runs:
        in_run: dict[tuple[str, str], bool] = {}
        for (case, target, _), state in store.trials.states(run).items():
            if target in names:
                in_run[case, target] = state == "passed" and in_run.get((case, target), True)
        for pair in store.pairs.read(run) if run.plan.pairwise else ():
            if pair.target in names and not pair.passed:
                in_run[pair.case, pair.target] = False
        passed = in_run | passed
        if not run.is_preview:
            break
    failed = {case for (case, _), did in passed.items() if not did} & {case.id for case in suite.cases}
    if not failed:
        raise InputError(
            f"No case is left that failed, as of run {runs[0].id}. Run them all, without --failed."
        )
    return failed


def _sample(suite: Suite, size: int) -> set[str]:
    """One case of each slice, as far as they fit, and then of each in proportion.

    A case's place depends on its id alone, so a sample stays much the same as the suite grows.
    """
    if size < 1:
        raise InputError("A sample needs at least one case.")
    groups: dict[tuple[str, ...], list[str]] = defaultdict(list)
    for case in suite.cases:
        groups[slices_of(case, suite.slice_columns)].append(case.id)
    places = [
        ((n + 0.5) / len(ids), fingerprint(ids[0]), slices, case_id)
        for slices, ids in ((slices, sorted(ids, key=fingerprint)) for slices, ids in groups.items())
        for n, case_id in enumerate(ids)
    ]
    covered: set[str] = set()
    first: list[str] = []
    rest: list[str] = []
    for *_, slices, case_id in sorted(places):
        (rest if covered.issuperset(slices) else first).append(case_id)
        covered.update(slices)
    return set([*first, *rest][:size])
