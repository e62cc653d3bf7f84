"""The gate: measure a response against its query and context, then let a policy decide."""

from collections.abc import Iterable
from numbers import Real
from pathlib import Path

from truemark.errors import InputError, did_you_mean
from truemark.gate.analysis import Analysis, Answers
from truemark.gate.policy import FLAGS, Policy
from truemark.gate.scorers import BUILT_IN_SCORERS, Scorer
from truemark.gate.verdict import SCORE_PLACES, Measurements, Verdict


class Gate:
    """Decides whether a response may be served. One gate can be shared by many threads.

    `policy` is a `Policy` or the path of its file. `scorers` are added to the built-in ones; one that has a
    built-in's name takes its place.
    """

    def __init__(self, policy: Policy | Path | str | None = None, scorers: Iterable[Scorer] = ()) -> None:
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
        return self.policy.decide(self.measure(Analysis(query, context, response, answers)))

    def measure(self, analysis: Analysis) -> Measurements:
        """Run every scorer. One that fails is recorded, and never stops the others."""
        scores, failures = {}, {}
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
