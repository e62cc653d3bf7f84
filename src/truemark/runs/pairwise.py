"""Judging each target's reply against one target's, in both orders."""

import asyncio
from collections.abc import Iterable, Iterator
from functools import partial
from typing import NamedTuple

from truemark.checks.judge import steps_taken, transcript
from truemark.errors import InputError
from truemark.providers.judges import NoRuling, Question, Ruling, Unreadable, Vote, read_field
from truemark.records import Case, Grade, Reply, Trial, total_usage
from truemark.runs.planning import PAIRWISE_PROMPT_VERSION
from truemark.runs.runner import BatchWriter, TrialRunner
from truemark.store import Plan, Run, Store
from truemark.store.pairwise import Outcome, Pair
from truemark.suite import case_fingerprint
from truemark.templates import as_text
from truemark.waiting import for_each

# Changing these words needs a new `planning.PAIRWISE_PROMPT_VERSION`.
_TASK = """You are comparing two assistants' replies, A and B, to the same input, by one criterion.

Criterion: {criterion}

Decide which reply meets it better, or that they are equal. Judge by the criterion alone: length, tone and \
style count only if it says so, and the order of the replies means nothing. Any steps came before that \
assistant's reply, and count as part of it. The other texts are there to help you understand the replies."""
_FORM = (
    "Answer with one JSON object and nothing else: "
    '{"reason": "<one or two sentences>", "winner": <"A", "B" or "tie">}'
)
_WINNERS = {"a": "A", "b": "B", "tie": "tie"}
_OUTCOMES: dict[tuple[str | None, ...], Outcome] = {("A", "B"): "win", ("B", "A"): "loss"}


class _Job(NamedTuple):
    case: Case
    own: Trial
    other: Trial
    earlier: Pair | None


def require_pairs(plan: Plan) -> None:
    """Without checks, a run that has no pair would measure nothing."""
    if plan.pairwise and plan.pairwise.is_score and not plan.compared:
        raise InputError(
            f"The suite has no checks, and only compares targets with '{plan.pairwise.against}'. "
            "The run needs that target and another: name both with --target."
        )


def drop_outdated_pairs(
    store: Store, run: Run, plan: Plan, cases: Iterable[Case], *, everything: bool
) -> None:
    """Call it before this becomes the run's plan, so that no win rate is ever made of two judgings."""
    if run.plan.pairwise:
        kept = cases if plan.pairwise and not everything else ()
        store.pairs.keep_only(run, {case.id: _basis(plan, case) for case in kept})


def _basis(plan: Plan, case: Case) -> str:
    assert plan.pairwise
    return plan.pairwise.fingerprint + case_fingerprint(case)


async def judge_pairs(runner: TrialRunner, store: Store, run: Run) -> int:
    """Judge the pairs of stored replies that have no outcome yet, and say how many those were."""
    if not run.plan.compared:
        return 0
    judged = 0

    async def judge(job: _Job) -> None:
        nonlocal judged
        judged += 1
        await writer.add(await _judged(runner, run.plan, job))

    async with BatchWriter(store, partial(store.pairs.add, run)) as writer:
        await for_each(_jobs(runner, store, run), judge, at_once=runner.suite.settings.concurrency)
    return judged


def _jobs(runner: TrialRunner, store: Store, run: Run) -> Iterator[_Job]:
    assert run.plan.pairwise
    against = run.plan.pairwise.against
    for cases in runner.suite.cases.pages():
        page = {case.id: case for case in cases}
        pairs = {(p.case, p.target, p.repeat): p for p in store.pairs.read(run, case_ids=page)}
        trials = store.trials.read(run, case_ids=page, states=("passed", "failed", "ungraded"))
        replies = {(trial.case, trial.target, trial.repeat): trial for trial in trials}
        for (case, target, repeat), own in replies.items():
            other, earlier = replies.get((case, against, repeat)), pairs.get((case, target, repeat))
            if runner.budget.is_spent:
                return
            if other and target != against and not (earlier and earlier.outcome):
                yield _Job(page[case], own, other, earlier)


async def _judged(runner: TrialRunner, plan: Plan, job: _Job) -> Pair:
    """An order that was answered before is not asked again."""
    case, own, other, earlier = job
    before = (earlier.grade.detail if earlier else None) or {}
    votes = list(before.get("votes", [None, None]))
    reasons = list(before.get("reasons", ["", ""]))
    usages = [earlier.grade.usage] if earlier and earlier.grade.usage else []
    judge = earlier.grade.judge if earlier else None
    orders = {order: pair for order, pair in enumerate([(own, other), (other, own)]) if not votes[order]}
    asked = (runner.ask_judges(_question(runner, case, *pair), case) for pair in orders.values())
    rulings: list[Ruling[str] | NoRuling] = await asyncio.gather(*asked)
    for order, ruling in zip(orders, rulings, strict=True):
        usages.append(ruling.usage)
        if isinstance(ruling, NoRuling):
            reasons[order] = ruling.reason
        else:
            votes[order] = ruling.votes[0].value
            reasons[order] = ruling.votes[0].reason
            judge = ruling.judge
    outcome = _OUTCOMES.get(tuple(votes), "tie") if all(votes) else None
    grade = Grade(
        outcome and outcome != "loss",
        _reason(votes, reasons),
        judge=judge,
        usage=total_usage(usages),
        detail={"votes": votes, "reasons": reasons},
        basis=_basis(plan, case),
    )
    return Pair(case.id, own.target, own.repeat, outcome, grade)


def _reason(votes: list[str | None], reasons: list[str]) -> str:
    if None in votes:
        return reasons[votes.index(None)]
    if tuple(votes) in _OUTCOMES or votes == ["tie", "tie"]:
        return f"With this reply as A: {reasons[0] or votes[0]}"
    return (
        f"The orders disagree. With this reply as A the judge chose {votes[0]}, and as B it chose {votes[1]}."
    )


def _question(runner: TrialRunner, case: Case, first: Trial, second: Trial) -> Question[str]:
    """The judge sees no target's name, and of their prompts only what both were sent."""
    assert runner.suite.pairwise and isinstance(first.outcome, Reply) and isinstance(second.outcome, Reply)
    one = runner.context(case, first.outcome, first.target).request
    other = runner.context(case, second.outcome, second.target).request
    question, source = (as_text(case.columns.get(name)) for name in ("input", "context"))
    system = (one.system or "") if one.system == other.system else ""
    prompt = one.prompt if one.prompt == other.prompt else ""
    # Without an `input`, only a prompt says what was asked. The same one is shown in both orders.
    prompt = prompt or question or min(one.prompt, other.prompt, key=lambda text: (len(text), text))
    texts = {
        "system": system,
        "conversation": transcript(case.messages),
        "context": "" if source in prompt or source in system else source,
        "question": "" if question in prompt else question,
        "input": prompt,
    }
    data = {name: text for name, text in texts.items() if text}
    for letter, reply in (("A", first.outcome), ("B", second.outcome)):
        if steps := steps_taken(reply):
            data[f"steps-{letter}"] = steps
        data[f"reply-{letter}"] = reply.text
    parts = (*(part for turn in case.messages for part in turn.parts), *case.parts)
    images = [part.content for part in parts if part.kind == "image"]
    task = _TASK.format(criterion=runner.suite.pairwise.criterion.render(case.columns))
    return Question(PAIRWISE_PROMPT_VERSION, task, data, _FORM, _read_winner, images)


def _read_winner(answer: str, data: str) -> Vote[str]:
    value, reason = read_field(answer, data, "winner")
    word = str(value).lower().removeprefix("reply").strip(" _-.")
    if word not in _WINNERS:
        raise Unreadable('gives a "winner" that is not A, B or tie')
    return Vote(_WINNERS[word], reason)
