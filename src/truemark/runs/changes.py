"""What has changed since a run began: in its suite, and in the data files that its Python code read."""

from collections import defaultdict
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from truemark.inputs import usercode
from truemark.inputs.data_files import edited
from truemark.providers.spec import OTHER_TOKEN_CAP
from truemark.runs.planning import planned_target
from truemark.store import Plan, PlannedCheck, Run
from truemark.suite import Suite

MAX_FILES_NAMED = 5

# By a plan's part, such as `checks`, and the name of one in it: each file's digest.
FilesRead = dict[tuple[str, str], dict[str, str]]


def as_begun(suite: Suite, run: Run) -> Suite:
    """The suite with the cap that the run began with, if that was the lower default."""
    if suite.settings.max_tokens is None:
        capped = replace(suite, settings=suite.settings.model_copy(update={"max_tokens": OTHER_TOKEN_CAP}))
        if tuple(planned_target(capped, target) for target in suite.targets) == run.plan.targets:
            return capped
    return suite


def continued(plan: Plan, run: Run, folder: Path, *, regrade_all: bool = False) -> Plan:
    """The plan with the run's targets and noted files. A check whose data changed gets a new generation."""
    judged_anew = judges_edited(run, folder)
    earlier = {check.fingerprint: check for check in run.plan.checks}
    # A check that is put back as it was must not meet its own dropped grades.
    newest = max(check.generation for check in run.plan.checks)

    def check_of(check: PlannedCheck) -> PlannedCheck:
        old = earlier.get(check.fingerprint)
        if regrade_all or judged_anew or (old and edited(old.files, folder)):
            return replace(check, generation=newest + 1)
        return replace(check, generation=old.generation if old else newest, files=old.files if old else {})

    judges = run.plan.judges if plan.judges == run.plan.judges and not judged_anew else plan.judges
    return replace(plan, targets=run.plan.targets, checks=tuple(map(check_of, plan.checks)), judges=judges)


def judges_edited(run: Run, folder: Path) -> bool:
    """Whether a data file that a judge's Python code read has changed since."""
    return any(edited(judge.files, folder) for judge in run.plan.judges)


def functions_of(suite: Suite) -> list[tuple[tuple[str, str], str]]:
    """Each `file.py:function` that a run may call, after the key of `FilesRead` that it counts for."""
    functions = {
        ("checks", c.name): [c.options.get("value"), *c.options.get("functions", ())]
        for c in suite.checks
        if c.kind == "python"
    }
    models = {("targets", target.name): target.model for target in suite.targets}
    models |= {("judges", judge.name): judge for judge in suite.judges}
    for key, model in models.items():
        functions[key] = [
            spec.subject for spec in (model, model.transcribe) if spec and spec.kind == "python"
        ]
        if key[0] == "targets":
            functions[key] += suite.agent.functions
    return [(key, each) for key, listed in functions.items() for each in listed if isinstance(each, str)]


def files_read(suite: Suite) -> FilesRead:
    """What this process has seen the suite's Python code read."""
    found: FilesRead = defaultdict(dict)
    for key, reference in functions_of(suite):
        with suppress(ValueError, OSError):  # The code may be gone by now.
            found[key] |= usercode.data_of(reference, suite.folder)
    return dict(found)


def with_files(plan: Plan, found: FilesRead) -> Plan | None:
    """The plan with these files noted, or None if it has them all. A file keeps its first digest."""
    parts = {part: getattr(plan, part) for part in ("targets", "checks", "judges")}
    known = {(part, each.name): each.files for part, planned in parts.items() for each in planned}
    kept = {key: _first_digests(files, found.get(key, {})) for key, files in known.items()}
    if kept == known:
        return None
    return replace(
        plan,
        **{
            part: tuple(replace(e, files=kept[part, e.name]) for e in planned)  # type: ignore[arg-type]
            for part, planned in parts.items()
        },
    )


def _first_digests(known: Mapping[str, str], found: Mapping[str, str]) -> dict[str, str]:
    """Without the files that the code turned out to write, such as a cache."""
    return {name: digest for name, digest in {**found, **known}.items() if found.get(name) != ""}


def what_changed(run: Run, plan: Plan, folder: Path) -> list[str]:
    """What makes this plan, in this folder, ask something else than the run asked."""
    old, new = ({target.name: target.fingerprint for target in p.targets} for p in (run.plan, plan))
    targets = [name for name in old | new if old.get(name) != new.get(name)]
    swapped = [t for t in plan.targets if t.name not in targets and t != run.plan.target(t.name)]
    differs = {
        "the prompt": set(plan.prompts) != set(run.plan.prompts) or bool(swapped),
        "the cases": plan.cases_fingerprint != run.plan.cases_fingerprint,
        f"the targets ({', '.join(targets)})": bool(targets),
    }
    files = {name for target in run.plan.targets for name in edited(target.files, folder)}
    return [part for part, changed in differs.items() if changed] + sorted(files)[:MAX_FILES_NAMED]
