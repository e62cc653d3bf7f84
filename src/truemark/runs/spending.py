"""What a run may cost: the estimate before it, and the budget during it."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace

from truemark.errors import InputError, NotMeasured
from truemark.providers import Budget, ModelSpec, price
from truemark.providers.budget import max_tokens_in
from truemark.records import Case, Request, Usage
from truemark.runs.simulated_user import INSTRUCTIONS
from truemark.store import Run, Store
from truemark.suite import Suite
from truemark.waiting import repeating

SECONDS_BETWEEN_WRITES = 0.1
JUDGE_INSTRUCTION_TOKENS = 1500
# Allowed for the results of one step's tools, whose size cannot be foreseen.
TOOL_RESULT_TOKENS = 2000

# For each prompt, how often it is sent and its greatest size in tokens.
_Prompts = list[tuple[int, int]]


@contextmanager
def budget_of(suite: Suite, store: Store, run: Run) -> Iterator[Budget]:
    """A run has one budget, however many commands work on it. What they spend is stored as they go."""
    require_prices(suite)
    budget = Budget(suite.settings.budget, store.runs.spent(run))
    unstored = 0.0

    def write() -> None:
        nonlocal unstored
        unstored += budget.take_unreported()
        with suppress(NotMeasured):  # The next write tries again.
            if unstored and store.runs.add_spent(run, unstored):
                unstored = 0.0

    with repeating(write, seconds=SECONDS_BETWEEN_WRITES):
        yield budget


@dataclass(frozen=True)
class CostEstimate:
    """The calls planned for one target or judge, without retries. A figure is None when it is unknown.

    Only a model's calls have tokens: a function, a column or an endpoint of one's own has none. With
    `is_bound`, `calls` is what trials make if they use all their steps and turns.
    """

    name: str
    role: str
    calls: int
    most_tokens: int | None = None
    most_cost: float | None = None
    is_bound: bool = False


def require_prices(suite: Suite) -> None:
    """A budget that cannot be counted would never stop anything."""
    if suite.settings.budget is None:
        return
    models = (spec for spec in suite.models if spec.is_model)
    unpriced = [model.name for model in models if price(model, Usage(1, 1)) is None]
    if unpriced:
        raise InputError(
            f"{suite.path}: `budget` cannot be kept, because the price of {', '.join(unpriced)} is unknown. "
            "Give each its `price: {input: ..., output: ...}` in dollars for a million tokens."
        )


def estimate(suite: Suite) -> list[CostEstimate]:
    prompts = {target.prompt for target in suite.targets}
    sizes = {
        prompt: [max_tokens_in(suite.request(prompt, case)) for case in suite.cases] for prompt in prompts
    }
    estimates = []
    largest = [0] * len(suite.cases)
    of_user: _Prompts = []
    for target in suite.targets:
        has_tools = suite.agent.offers_tools_to(target.model, suite.folder)
        own: _Prompts = []
        for place, (case, size) in enumerate(zip(suite.cases, sizes[target.prompt], strict=True)):
            to_target, to_user = _trial_calls(suite, target.model, case, size, has_tools=has_tools)
            own += [(times * case.repeats, tokens) for times, tokens in to_target]
            of_user += [(times * case.repeats, tokens) for times, tokens in to_user]
            largest[place] = max(largest[place], to_target[-1][1])
        made = _estimate(suite, target.name, target.model, "target", own)
        estimates.append(replace(made, is_bound=made.calls > suite.cases.trials))
        recordings = sum(case.repeats for case in suite.cases if case.audio)
        if target.model.transcribe and recordings:
            estimates.append(CostEstimate(target.model.transcribe.name, "transcriber", recordings))
    if user := suite.agent.user:
        estimates.append(_estimate(suite, user.model.name, user.model, "user", of_user))
    if suite.judges:
        judge = suite.capped_judges[0]
        calls = _judge_calls(suite, zip(suite.cases, largest, strict=True))
        estimates.append(_estimate(suite, judge.name, judge, "judge", list(calls)))
    return estimates


def max_trial_cost(suite: Suite, model: ModelSpec, request: Request) -> float:
    """The most that one trial's calls can cost, leaving out those whose price is unknown."""
    has_tools = bool(request.tools) and model.is_model
    to_target, to_user = _trial_calls(suite, model, request.case, max_tokens_in(request), has_tools=has_tools)
    estimates = [_estimate(suite, model.name, model, "target", to_target)]
    if user := suite.agent.user:
        estimates.append(_estimate(suite, user.model.name, user.model, "user", to_user))
    return sum(each.most_cost or 0.0 for each in estimates)


def _trial_calls(
    suite: Suite, model: ModelSpec, case: Case, size: int, *, has_tools: bool
) -> tuple[_Prompts, _Prompts]:
    """The most that one trial sends to the target and to the simulated user."""
    turns, steps = suite.agent.max_calls(case, has_tools=has_tools)
    cap, user = model.token_cap(suite.settings.max_tokens), suite.agent.user
    step = cap + TOOL_RESULT_TOKENS * (steps > 1)
    if not user or not user.talks_in(case):
        return _growing(steps, size, step), []
    said = user.model.token_cap(None)
    goal = len(user.goal.render(case.columns).encode(errors="replace")) if user.goal else 0
    to_user = _growing(turns, size + len(INSTRUCTIONS) + goal, said + cap * steps)
    return _growing(turns * steps, size + said, step + said // steps), to_user


def _growing(calls: int, first: int, growth: int) -> _Prompts:
    """Prompts that each hold the one before: their number with their mean size, and the greatest size."""
    last = first + growth * (calls - 1)
    return [(calls, (first + last + 1) // 2), (0, last)] if calls > 1 else [(1, first)]


def _estimate(suite: Suite, name: str, spec: ModelSpec, role: str, prompts: _Prompts) -> CostEstimate:
    cap = spec.token_cap(suite.settings.max_tokens)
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
    longest_reply = max(target.model.token_cap(suite.settings.max_tokens) for target in suite.targets)
    around = JUDGE_INSTRUCTION_TOKENS + longest_reply
    pairs = _pairs_per_trial(suite)
    for case, tokens in sizes:
        for check in suite.checks_for(case):
            yield check.for_case(case).judge_calls() * case.repeats * len(suite.targets), tokens + around
        if pairs:  # Each is asked in both orders, and holds two replies.
            yield 2 * pairs * case.repeats, tokens + around + longest_reply
    for check in suite.checks:
        yield from ((check.for_case(example.case).judge_calls(), around) for example in check.examples)


def _pairs_per_trial(suite: Suite) -> int:
    names = [target.name for target in suite.targets]
    return len(names) - 1 if suite.pairwise and suite.pairwise.against in names else 0
