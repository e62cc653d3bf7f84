"""Scores that say little: a refusal, one constant reply or a list of every answer would earn them too."""

import re
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from itertools import islice

from truemark.errors import quote
from truemark.records import Case, Trial
from truemark.runs.audit.findings import AuditedRun, Finding, excerpts
from truemark.templates import as_text

MIN_CASES = 10
ONE_CLASS_SHARE = 0.9
MIN_RIVAL_SHARE = 0.05
MAX_PASSES_READ = 60
MAX_RIVALS = 30
MAX_RIVAL_CHARS = 100

# These pass a reply that says nothing.
_FORBIDDING = frozenset({"not_contains", "not_regex", "not_calls", "max_seconds", "max_cost"})
# These pass a reply that holds the expected answer anywhere.
_SEARCHING = frozenset({"contains", "contains_any", "regex", "number"})


def only_forbids(audited: AuditedRun) -> Iterator[Finding]:
    forbidding = {check.name for check in audited.run.plan.checks if check.kind in _FORBIDDING}
    if not forbidding:
        return
    count = sum(forbidding.issuperset(case.checks) for case in audited.sampled_cases)
    if 2 * count >= len(audited.sampled_cases):
        yield Finding(
            "only_forbids",
            f"A refusal or any constant reply would pass {_of_cases(audited, count)}: "
            "their checks only forbid things.",
            "If a refusal is not what you want there, add a check of what a good reply must say, such as "
            "`answer`, `contains`, `calls` or `judge`.",
        )


def one_class(audited: AuditedRun) -> Iterator[Finding]:
    if audited.summary.cases < MIN_CASES:
        return
    cases = audited.sampled_cases
    classes = Counter(as_text(_expected(each.case)).strip().casefold() for each in cases)
    [(answer, count)] = classes.most_common(1)
    if not answer:
        # The expected answers may be in a column of another name. With one key, no check reads a column.
        keys = Counter(each.answer_key for each in cases)
        count = max(keys.values()) if len(keys) > 1 and len(classes) == 1 else 0
    if count >= ONE_CLASS_SHARE * len(cases):
        named = quote(answer) if answer else "the same answer"
        yield Finding(
            "one_class",
            f"{_of_cases(audited, count)} expect {named}, "
            f"so one constant reply would be right on {count / len(cases):.0%} of them.",
            "Read the scores against that figure, and add cases that expect other answers.",
        )


def _of_cases(audited: AuditedRun, count: int) -> str:
    read = len(audited.sampled_cases)
    return f"{count:,} of {read:,} {'sampled ' if read < audited.summary.cases else ''}cases"


def _expected(case: Case) -> list[str] | str:
    cell = case.columns.get("expected")
    return [as_text(item) for item in cell] if isinstance(cell, list) else as_text(cell)


def rival_answers(audited: AuditedRun) -> Iterator[Finding]:
    """Passes that rest on a search alone, of replies that also give another answer."""
    kinds = {check.name: check.kind for check in audited.run.plan.checks}
    searching = [name for name, kind in kinds.items() if kind in _SEARCHING]
    if not searching or {"answer", "equals", "judge"}.intersection(kinds.values()):
        return
    answers = {each.case.id: _answers(each.case) for each in audited.sampled_cases}
    counts = Counter(answer for own in answers.values() for answer in own)
    rivals = [answer for answer, _ in counts.most_common(MAX_RIVALS)]
    ids = list(islice((case for case, own in answers.items() if own), MAX_PASSES_READ))
    if not ids:
        return
    trials = audited.store.trials.read(audited.run, states=["passed"], case_ids=ids)
    passes = [t for t in islice(trials, 2 * MAX_PASSES_READ) if not t.grades.keys().isdisjoint(searching)]
    doubted = [(trial, why) for trial in passes if (why := _rival_in(trial, answers[trial.case], rivals))]
    if doubted and len(doubted) >= MIN_RIVAL_SHARE * len(passes):
        yield Finding(
            "rival_answers",
            f"{len(doubted):,} of {len(passes):,} passing replies that were read hold both the expected "
            "answer and a rival one, so the score may be too high.",
            f"'{searching[0]}' passes a reply that names the expected answer anywhere. To grade the "
            'answer that it settles on, use `answer: "{{ expected }}"` and run `truemark regrade`.',
            searching[0],
            excerpts(doubted),
        )


def _answers(case: Case) -> tuple[str, ...]:
    expected = _expected(case)
    texts = expected if isinstance(expected, list) else [expected]
    return tuple(text.strip() for text in texts if 0 < len(text.strip()) <= MAX_RIVAL_CHARS)


def _rival_in(trial: Trial, own: tuple[str, ...], rivals: list[str]) -> str | None:
    """Why the reply is in doubt. Other cases' answers are rivals, and so is a final answer that differs."""
    reply = trial.outcome.text
    if reply.strip(" .\n") in own:
        return None

    from truemark.text.phrases import holds_whole

    def holds(text: str, answer: str) -> bool:
        # A capital letter is an option, and a small one is a word.
        pair = (answer, text) if len(answer) == 1 else (answer.casefold(), text.casefold())
        return holds_whole(*pair)

    if not any(answer.casefold() in reply.casefold() for answer in own) and not own[0][-1].isdecimal():
        return None
    if _may_name_another(reply, own) and (why := _wrong_final_answer(reply, own)):
        return why
    # Any working holds other numbers.
    words = (rival for rival in rivals if re.search(r"[^\W\d]", rival))
    found = (r for r in words if holds(reply, r) and not any(holds(r, a) or holds(a, r) for a in own))
    rival = next(found, None)
    return rival and f"It holds {quote(own[0])}, and also {quote(rival)}."


def _may_name_another(reply: str, own: tuple[str, ...]) -> bool:
    """Whether it has another number, name or sentence. The reader of final answers is slow to load."""
    rest = re.sub("|".join(map(re.escape, own)), " ", reply, flags=re.IGNORECASE)
    return any(map(str.isdigit, rest)) or any(map(str.isupper, rest[1:])) or "\n" in rest.strip()


def _wrong_final_answer(reply: str, own: tuple[str, ...]) -> str | None:
    from truemark.checks.answer import final_answer

    with suppress(ValueError):  # A stored `1,250` has lost its file's decimal mark.
        if (given := final_answer(own, reply, "")) and not given.is_right:
            return given.reason(quote(own[0]))
    return None
