"""Whether two runs were graded alike. Only then does a difference in score say something of the replies."""

import shlex
from collections.abc import Collection, Iterator, Sequence

from truemark.runs.compare.snapshot import Snapshot

MOST_NAMED = 5


def grading_differences(old: Snapshot, new: Snapshot, shared: Sequence[str]) -> list[str]:
    """In sentences. A check's name and place do not count, nor does a check that no shared case meets."""
    if not shared:
        return ["They have no case id in common."]
    return list(_changed_checks(old, new, shared)) or list(_changed_cases(old, new, shared))


def regrade_advice(old: Snapshot, new: Snapshot) -> str:
    if not old.is_stored:
        return (
            "If the change is meant, make a new baseline from a run that you trust: "
            f"truemark regrade RUN, then truemark show RUN --save {shlex.quote(old.source)}"
        )
    both = f" (and {new.source}, if it is not up to date)" if new.is_stored else ""
    return f"To grade both with the suite's present checks: truemark regrade {old.source}{both}"


def _changed_checks(old: Snapshot, new: Snapshot, shared: Sequence[str]) -> Iterator[str]:
    before, after = _checks_in_use(old, shared), _checks_in_use(new, shared)
    gone = {name for name, fingerprint in before.items() if fingerprint not in after.values()}
    come = {name for name, fingerprint in after.items() if fingerprint not in before.values()}
    if (gone or come) and old.judges != new.judges:
        yield "The judges differ."
    for names, what in ((gone & come, "changed"), (gone - come, "removed"), (come - gone, "added")):
        if names:
            yield f"Checks {what}: {_named(sorted(names))}."


def _checks_in_use(snapshot: Snapshot, shared: Sequence[str]) -> dict[str, str]:
    combinations = {snapshot.cases[case].checks for case in shared}
    return {name: snapshot.checks[name] for names in combinations for name in names}


def _changed_cases(old: Snapshot, new: Snapshot, shared: Sequence[str]) -> Iterator[str]:
    switched, rekeyed = [], []
    for case in shared:
        before, after = old.cases[case], new.cases[case]
        if {old.checks[name] for name in before.checks} != {new.checks[name] for name in after.checks}:
            switched.append(case)
        elif before.answer_key != after.answer_key:
            rekeyed.append(case)
    if switched:
        yield f"Other checks now apply (a tag, `when` or `unless` changed) to: {_named(switched)}."
    if rekeyed:
        yield f"The cells that checks read, such as `expected`, changed in: {_named(rekeyed)}."


def _named(names: Collection[str]) -> str:
    more = f" and {len(names) - MOST_NAMED:,} more" if len(names) > MOST_NAMED else ""
    return ", ".join(list(names)[:MOST_NAMED]) + more
