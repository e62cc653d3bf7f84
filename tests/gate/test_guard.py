import asyncio
import threading

import pytest
from support.answers import CONTEXT, DECLINES, FOREIGN, GOOD, QUERY, VAGUE, WRONG

from truemark import Gate, InputError
from truemark.gate.guard import FALLBACK


class Recorder:
    """A function that gives its results in turn, the last one for ever."""

    def __init__(self, *results):
        self.results, self.calls = results, []

    def __call__(self, *arguments):
        self.calls.append(arguments)
        return self.results[min(len(self.calls), len(self.results)) - 1]


def awaited(function):
    async def call(*arguments):
        await asyncio.sleep(0)
        return function(*arguments)

    return call


@pytest.fixture(params=["sync", "async"])
def guard(request):
    def run(generate, gate=None, **options):
        gate, options = gate or Gate(nli=False), {"query": QUERY, "context": CONTEXT} | options
        if request.param == "sync":
            return gate.guard(generate, **options)
        options = {name: awaited(each) if callable(each) else each for name, each in options.items()}
        return asyncio.run(gate.guard_async(awaited(generate), **options))

    return run


def decisions(guarded):
    return [verdict.decision for verdict in guarded.trail]


def test_a_good_answer_is_served_at_once(guard):
    generate, hand_over = Recorder(GOOD), Recorder(None)
    guarded = guard(generate, hand_over=hand_over)
    assert (guarded.text, guarded.outcome, decisions(guarded)) == (GOOD, "served", ["ACCEPT"])
    assert (generate.calls, hand_over.calls) == ([(QUERY, CONTEXT, "")], [])


def test_the_model_is_told_what_was_unsupported_and_tries_again(guard):
    generate = Recorder(f"Delivery takes 2 days. {WRONG}", GOOD)
    guarded = guard(generate)
    assert (guarded.text, decisions(guarded)) == (GOOD, ["REJECT", "ACCEPT"])
    feedback = generate.calls[1][2]
    assert 'Not supported: "The Volta kettle costs 1,999 UAH"' in feedback
    assert "Delivery" not in feedback


@pytest.mark.parametrize("response", [WRONG, VAGUE, "", None])
def test_attempts_are_bounded_and_end_in_the_fallback_and_with_a_person(guard, response):
    generate, hand_over = Recorder(response), Recorder(None)
    guarded = guard(generate, attempts=4, hand_over=hand_over)
    assert (guarded.text, guarded.outcome, guarded.handed_over) == (FALLBACK, "fallback", True)
    assert guarded.responses == (response or "",) * 4
    assert hand_over.calls == [(QUERY, CONTEXT, response or "", guarded.trail[-1])]


def test_what_the_gate_cannot_judge_goes_to_a_person_without_another_try(guard):
    hand_over = Recorder(None)
    guarded = guard(Recorder(FOREIGN, GOOD), hand_over=hand_over, fallback="We will write back.")
    assert (guarded.text, decisions(guarded), len(hand_over.calls)) == ("We will write back.", ["REVIEW"], 1)


def test_declining_leads_to_more_retrieval_and_the_new_context_is_what_is_checked(guard):
    generate, retrieve = Recorder(DECLINES, GOOD), Recorder([CONTEXT])
    guarded = guard(generate, context="Returns are free.", retrieve=retrieve)
    assert guarded.text == GOOD
    assert retrieve.calls == [(QUERY, "Returns are free.")]
    assert generate.calls[1][1] == [CONTEXT]


def test_with_no_context_it_retrieves_before_it_generates(guard):
    assert decisions(guard(Recorder(GOOD), context=None, retrieve=Recorder(CONTEXT))) == ["ACCEPT"]


@pytest.mark.parametrize("retrieve", [None, lambda query, context: []])
def test_an_honest_i_dont_know_is_shown_when_nothing_more_is_found(guard, retrieve):
    hand_over = Recorder(None)
    guarded = guard(Recorder(DECLINES, GOOD), retrieve=retrieve, hand_over=hand_over)
    assert (guarded.text, guarded.outcome, len(guarded.trail)) == (DECLINES, "abstained", 1)
    assert not hand_over.calls


def test_an_earlier_i_dont_know_beats_a_later_invention(guard):
    guarded = guard(Recorder(DECLINES, WRONG), retrieve=Recorder(CONTEXT))
    assert (guarded.text, guarded.outcome) == (DECLINES, "abstained")


def test_a_caller_may_serve_review_but_never_reject(guard):
    assert guard(Recorder(FOREIGN), serve_review=True).text == FOREIGN
    assert guard(Recorder(WRONG), serve_review=True).text == FALLBACK


def test_an_answer_is_not_served_when_a_scorer_fails(guard):
    class Broken:
        name = "broken"

        def score(self, analysis):
            raise RuntimeError("no")

    assert guard(Recorder(GOOD), gate=Gate(nli=False, scorers=[Broken()])).text == FALLBACK


def test_the_callers_own_error_reaches_the_caller(guard):
    with pytest.raises(ZeroDivisionError):
        guard(lambda *_: 1 / 0)


def test_no_attempts_are_refused(guard):
    with pytest.raises(InputError, match="at least one attempt"):
        guard(Recorder(GOOD), attempts=0)


def test_sync_functions_run_on_the_callers_thread_and_may_start_their_own_loop():
    def generate(*_):
        assert threading.current_thread() is threading.main_thread()
        return asyncio.run(asyncio.sleep(0, GOOD))

    assert Gate(nli=False).guard(generate, query=QUERY, context=CONTEXT).text == GOOD


def test_an_async_function_given_to_the_sync_guard_is_named_as_the_cause():
    with pytest.raises(InputError, match="guard_async"):
        Gate(nli=False).guard(awaited(Recorder(GOOD)), query=QUERY, context=CONTEXT)
