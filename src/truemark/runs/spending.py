"""What a run may cost: the estimate before it, and the budget during it."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass

from truemark.errors import InputError
from truemark.providers import ModelSpec, price
from truemark.records import ANSWERED_BADLY, Case, Reply, Request, Trial, Usage
from truemark.suite import Suite

# No tokenizer makes more tokens than there are bytes; this covers the chat format around each turn.
TOKENS_AROUND_A_TURN = 8
JUDGE_INSTRUCTION_TOKENS = 1500


class Budget:
    """In US dollars. Calls that are under way when it is reached still finish.

    A server need not say what a call used. Such a call is charged at the most that it could have cost.
    """

    def __init__(self, suite: Suite) -> None:
        self.limit = suite.settings.budget
        self._spent = 0.0
        planned = estimate(suite) if self.limit else []
        self._per_reply = {e.name: e.max_cost_of_a_call for e in planned if e.role == "target"}
        self._per_grade = sum(e.max_cost_of_a_call for e in planned if e.role == "judge")

    @property
    def is_spent(self) -> bool:
        return self.limit is not None and self._spent >= self.limit

    def spend_on(self, trial: Trial) -> None:
        if self.limit is None:
            return
        outcome = trial.outcome
        was_answered = isinstance(outcome, Reply) or outcome.kind in ANSWERED_BADLY
        self._spend(outcome.usage, self._per_reply[trial.target] if was_answered else 0.0)
        for grade in trial.grades.values():
            if grade.usage:
                self._spend(grade.usage, self._per_grade if grade.judge else 0.0)

    def _spend(self, usage: Usage, if_unknown: float) -> None:
        self._spent += if_unknown if usage.cost is None else usage.cost


@dataclass(frozen=True)
class CostEstimate:
    """The calls planned for one target or judge, without retries. A figure is None when it is unknown.

    Only a model's calls have tokens: a function, a column or an endpoint of one's own has none.
    """

    name: str
    role: str
    calls: int
    most_tokens: int | None = None
    most_cost: float | None = None

    @property
    def max_cost_of_a_call(self) -> float:
        return self.most_cost / self.calls if self.most_cost else 0.0


def require_prices(suite: Suite) -> None:
    """A budget that cannot be counted would never stop anything."""
    if suite.settings.budget is None:
        return
    models = (spec for spec in (*(target.model for target in suite.targets), *suite.judges) if spec.is_model)
    unpriced = [model.name for model in models if price(model, Usage(1, 1)) is None]
    if unpriced:
        raise InputError(
            f"{suite.path}: `budget` cannot be kept, because the price of {', '.join(unpriced)} is unknown. "
            "Give each its `price: {input: ..., output: ...}` in dollars for a million tokens."
        )


def estimate(suite: Suite) -> list[CostEstimate]:
    prompts = {target.prompt for target in suite.targets}
    sizes = {
        prompt: [_max_tokens_in(suite.request(prompt, case)) for case in suite.cases] for prompt in prompts
    }
    repeats = [case.repeats for case in suite.cases]
    estimates = [
        _estimate(
            suite, target.name, target.model, "target", list(zip(repeats, sizes[target.prompt], strict=True))
        )
        for target in suite.targets
    ]
    if suite.judges:
        judge, largest = suite.capped_judges[0], map(max, zip(*sizes.values(), strict=True))
        calls = _judge_calls(suite, zip(suite.cases, largest, strict=True))
        estimates.append(_estimate(suite, judge.name, judge, "judge", list(calls)))
    return estimates


def _estimate(
    suite: Suite, name: str, spec: ModelSpec, role: str, prompts: list[tuple[int, int]]
) -> CostEstimate:
    """`prompts` holds how often each prompt is sent, and its greatest size in tokens."""
    cap = spec.max_tokens or suite.settings.max_tokens
    calls = sum(times for times, _ in prompts)
    if not spec.is_model:
        return CostEstimate(name, role, calls)
    sent = sum(times * tokens for times, tokens in prompts)
    # Priced at the size of one call, because some prices rise with the length of the prompt.
    largest = max((tokens for _, tokens in prompts), default=1)
    for_input, for_output = price(spec, Usage(largest, 0)), price(spec, Usage(largest, cap))
    cost = None
    if for_input is not None and for_output is not None:
        cost = for_input / largest * sent + (for_output - for_input) * calls
    return CostEstimate(name, role, calls, sent + calls * cap, cost)


def _judge_calls(suite: Suite, sizes: Iterable[tuple[Case, int]]) -> Iterator[tuple[int, int]]:
    around = JUDGE_INSTRUCTION_TOKENS + suite.settings.max_tokens
    for case, tokens in sizes:
        for check in suite.checks_for(case):
            yield check.for_case(case).judge_calls() * case.repeats * len(suite.targets), tokens + around
    for check in suite.checks:
        yield from ((check.for_case(example.case).judge_calls(), around) for example in check.examples)


def _max_tokens_in(request: Request) -> int:
    turns = [request.system or "", request.prompt, *(message.content for message in request.case.messages)]
    return sum(len(turn.encode()) + TOKENS_AROUND_A_TURN for turn in turns)
