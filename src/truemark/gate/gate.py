"""The gate: measure a response against its query and context, then let a policy decide."""

from collections.abc import Iterable, Sequence
from numbers import Real
from pathlib import Path
from typing import Unpack

from truemark.errors import InputError, did_you_mean
from truemark.gate.analysis import Analysis, Answers
from truemark.gate.guard import Generate, Guard, Guarded, GuardOptions, call_awaiting, call_blocking, finish
from truemark.gate.policy import FLAGS, Policy
from truemark.gate.scorers import BUILT_IN_SCORERS, Scorer
from truemark.gate.second_opinion import Hearing, SecondOpinion, reconsider
from truemark.gate.verdict import SCORE_PLACES, Measurements, Verdict


class Gate:
    """Decides whether a response may be served. One gate can be shared by many threads.

    `policy` is a `Policy` or the path of its file. `scorers` are added to the built-in ones; one that has a
    built-in's name takes its place. `second_opinions` are asked in order, each only where it is worth it.
    """

    def __init__(
        self,
        policy: Policy | Path | str | None = None,
        scorers: Iterable[Scorer] = (),
        second_opinions: Iterable[SecondOpinion] = (),
    ) -> None:
        self.second_opinions = tuple(second_opinions)
        self.policy = Policy.load(policy) if isinstance(policy, Path | str) else policy or Policy.default()
        self.scorers = {scorer.name: scorer for scorer in (*BUILT_IN_SCORERS, *scorers)}
        problems = [
            f"The policy reads the score '{name}', which no scorer gives.{did_you_mean(name, self.scorers)}"
            for name in sorted(self.policy.score_names - self.scorers.keys())
        ] + [
            f"A scorer cannot be named '{name}': policies use that word. Give it another name."
            for name in self.scorers
            if name in ("overall", *FLAGS)
        ]
        if problems:
            raise InputError(*problems)

    def check(
        self, *, query: str | None = None, context: object = None, response: str | None, answers: Answers = ()
    ) -> Verdict:
        """Judge a response. `context` is text, a list of passages or JSON data.

        `answers` are other answers to the same question, or a function that makes them; they add the
        `consistency` score.
        """
        [hearing] = self.reconsider([self.hear(Analysis(query, context, response, answers))])
        return hearing.verdict

    async def check_async(
        self, *, query: str | None = None, context: object = None, response: str | None, answers: Answers = ()
    ) -> Verdict:
        """`check`, leaving the event loop free while a second opinion is waited for."""
        [hearing] = await self.reconsider_async([self.hear(Analysis(query, context, response, answers))])
        return hearing.verdict

    def guard(self, generate: Generate, *, query: str, **options: Unpack[GuardOptions]) -> Guarded:
        """Call `generate(query, context, feedback)` and act on each verdict, up to a text to show."""
        return finish(Guard(call_blocking, self.check, generate, query, **options).run())

    async def guard_async(
        self, generate: Generate, *, query: str, **options: Unpack[GuardOptions]
    ) -> Guarded:
        """`guard`, for functions of which any may be async."""
        return await Guard(call_awaiting, self.check_async, generate, query, **options).run()

    def hear(self, analysis: Analysis) -> Hearing:
        """The fast tier: measure, and decide."""
        measured = self.measure(analysis)
        return Hearing(analysis, measured, self.policy.decide(measured))

    def reconsider(self, hearings: Sequence[Hearing]) -> Sequence[Hearing]:
        """The hearings after the second opinions. Where none is wanted, no event loop is started."""
        if not any(opinion.wants(hearing) for opinion in self.second_opinions for hearing in hearings):
            return hearings
        from truemark.waiting import wait_for

        return wait_for(self.reconsider_async(hearings))

    async def reconsider_async(self, hearings: Sequence[Hearing]) -> Sequence[Hearing]:
        return await reconsider(hearings, self.second_opinions, self.policy)

    def measure(self, analysis: Analysis) -> Measurements:
        """Run every scorer. One that fails is recorded, and never stops the others."""
        scores: dict[str, float] = {}
        failures = {}
        for name, scorer in self.scorers.items():
            try:
                score = scorer.score(analysis)
            except Exception as error:
                failures[name] = f"raised {type(error).__name__}: {error}"
                continue
            if isinstance(score, Real) and 0 <= float(score) <= 1:
                scores[name] = round(float(score), SCORE_PLACES)
            elif score is not None:
                failures[name] = "gave no number from 0 to 1"
        return Measurements(
            analysis.query, analysis.response, scores, analysis.claims, analysis.flags, failures
        )
