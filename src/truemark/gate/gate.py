"""The gate: measure a response against its query and context, then let a policy decide."""

import hashlib
import os
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from numbers import Real
from pathlib import Path
from typing import Any, Unpack

from truemark.errors import InputError, did_you_mean
from truemark.gate.analysis import Analysis, Answers, Grounds
from truemark.gate.guard import (
    FALLBACK,
    Generate,
    Guard,
    Guarded,
    GuardOptions,
    call_awaiting,
    call_blocking,
    finish,
)
from truemark.gate.history import History
from truemark.gate.llm_judge import JUDGE_TIMEOUT, LlmJudge
from truemark.gate.policy import FLAGS, Policy
from truemark.gate.scorers import BUILT_IN_SCORERS, Scorer
from truemark.gate.second_opinion import Assessment, Exchange, SecondOpinion, rescore
from truemark.gate.stream import Clearance, Stream, Tokens
from truemark.gate.telemetry import emit
from truemark.gate.verdict import NLI_TIER, SCORE_PLACES, Measurements, Verdict

_SCORING = "analysis citations claims context evidence exact* history policy scorers sentences values wording"
SCORING_FILES = (
    *(f"gate/{name}.py" for name in _SCORING.split()),
    "passages.py",
    "gate/data/*.toml",
    "text/*.py",
    "text/*.toml",
)
MODEL_FILES = (
    "gate/tokens.py",
    "gate/nli.py",
    "gate/preparing.py",
    "gate/data/*.onnx",
    "gate/data/*.safetensors",
)


class Gate:
    """Decides whether a response may be served. One gate can be shared by many threads.

    `policy` is a `Policy` or the path of its file. `scorers` are added to the built-in ones; one that has a
    built-in's name takes its place. `second_opinions` are asked in order, each only where it is worth it.
    `nli` is False for a gate that only compares words and values, or a folder with the models' base weights.
    """

    def __init__(
        self,
        policy: Policy | Path | str | None = None,
        scorers: Iterable[Scorer] = (),
        second_opinions: Iterable[SecondOpinion] = (),
        *,
        nli: bool | Path | str = True,
    ) -> None:
        self.nli = _nli_setting(nli)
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
        if self.policy.calibrated_with_nli == (not self.nli):
            theirs, ours = ("without", "with") if self.nli else ("with", "without")
            problems.append(
                f"The policy was calibrated {theirs} the NLI model, so its bound does not hold {ours} it. "
                f"Use it {theirs} the model, or run `truemark calibrate` again {ours} the model."
            )
        if problems:
            raise InputError(*problems)

    def check(
        self,
        *,
        query: str | None = None,
        context: object = None,
        response: str | None,
        answers: Answers = (),
        **exchange: Unpack[Exchange],
    ) -> Verdict:
        """Judge a response. `context` is text, a list of passages or JSON data.

        `answers` are other answers to the same question, or a function that makes them; they add the
        `consistency` score. `history` has the turns before the query. `id` and `metadata` are echoed.
        """
        [assessment] = self.rescore([self.assess(query, context, response, answers, **exchange)])
        return assessment.verdict

    async def check_async(
        self,
        *,
        query: str | None = None,
        context: object = None,
        response: str | None,
        answers: Answers = (),
        **exchange: Unpack[Exchange],
    ) -> Verdict:
        """`check`, leaving the event loop free while the model reads and a second opinion is waited for."""
        first = await self.assess_async(query, context, response, answers, **exchange)
        [assessment] = await self.rescore_async([first])
        return assessment.verdict

    def stream(
        self,
        tokens: Tokens,
        *,
        query: str | None = None,
        context: object = None,
        fallback: str = FALLBACK,
        **exchange: Unpack[Exchange],
    ) -> Stream:
        """Each sentence of an answer once it is cleared, and `fallback` in place of one that is not."""
        return Stream(Clearance(self, query=query, context=context, **exchange), tokens, fallback)

    def guard(self, generate: Generate, *, query: str, **options: Unpack[GuardOptions]) -> Guarded:
        """Call `generate(query, context, feedback)` and act on each verdict, up to a text to show."""
        return finish(Guard(call_blocking, self.check, generate, query, **options).run())

    async def guard_async(
        self, generate: Generate, *, query: str, **options: Unpack[GuardOptions]
    ) -> Guarded:
        """`guard`, for functions of which any may be async."""
        return await Guard(call_awaiting, self.check_async, generate, query, **options).run()

    def assess(
        self,
        query: str | None,
        context: object,
        response: str | None,
        answers: Answers = (),
        *,
        history: History = None,
        id: Any = None,
        metadata: Mapping[str, Any] | None = None,
    ) -> Assessment:
        """Measure and decide, before any second opinion."""
        return self.decide(
            Analysis(Grounds(query, context, history, self.nli), response, answers), id, metadata
        )

    async def assess_async(
        self,
        query: str | None,
        context: object,
        response: str | None,
        answers: Answers = (),
        **exchange: Unpack[Exchange],
    ) -> Assessment:
        from asyncio import to_thread  # slow to import, and a caller of `check` has no use for it

        return await to_thread(self.assess, query, context, response, answers, **exchange)

    def decide(self, analysis: Analysis, id: Any, metadata: Mapping[str, Any] | None) -> Assessment:
        if not isinstance(metadata, Mapping | None):
            raise InputError(
                f"The metadata must be a mapping of names to values, not {type(metadata).__name__}."
            )
        measured = self.measure(analysis)
        verdict = replace(self.policy.decide(measured), id=id, metadata=dict(metadata or {}))
        return Assessment(analysis, measured, verdict)

    def prepare(self) -> None:
        """Fetch and prepare both models now, and not at first use. Raises `NotMeasured` if one is missing."""
        from truemark.gate import weights

        for model in weights.MODELS.values() if self.nli else ():
            weights.prepared(model, self.nli)

    def rescore(self, assessments: Sequence[Assessment]) -> Sequence[Assessment]:
        """The final assessments, after the second opinions. Each is reported to OpenTelemetry."""
        return _emitted(self.ask_opinions(assessments))

    async def rescore_async(self, assessments: Sequence[Assessment]) -> Sequence[Assessment]:
        return _emitted(await rescore(assessments, self.second_opinions, self.policy))

    def ask_opinions(self, assessments: Sequence[Assessment]) -> Sequence[Assessment]:
        """Where no second opinion is wanted, no event loop is started."""
        if not any(opinion.wants(each) for opinion in self.second_opinions for each in assessments):
            return assessments
        from truemark.waiting import wait_for

        return wait_for(rescore(assessments, self.second_opinions, self.policy))

    def fingerprint(self) -> str:
        """Changes with whatever could change a verdict: the scoring code, the models and the policy."""
        return f"{_scoring_digest(bool(self.nli))} {self.policy.to_yaml()}"

    def measure(self, analysis: Analysis) -> Measurements:
        """Run every scorer. One that fails is recorded, and never stops the others."""
        scores, flags = analysis.scores, analysis.flags
        # A wrong value settles the matter without the model.
        failures = {NLI_TIER: analysis.unread} if analysis.unread and "wrong_value" not in flags else {}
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
        tier = NLI_TIER if analysis.readings else "fast"
        model = " ".join(analysis.models) or None
        return Measurements(
            analysis.query, analysis.response, scores, analysis.claims, flags, failures, tier, model
        )


def _emitted(assessments: Sequence[Assessment]) -> Sequence[Assessment]:
    for assessment in assessments:
        emit(assessment)
    return assessments


@cache
def _scoring_digest(with_models: bool) -> str:
    package = Path(__file__).parents[1]
    patterns = SCORING_FILES + (MODEL_FILES if with_models else ())
    files = (path for pattern in patterns for path in sorted(package.glob(pattern)))
    # Git may check text out with either line ending.
    return hashlib.sha256(b"".join(path.read_bytes().replace(b"\r\n", b"\n") for path in files)).hexdigest()


def _nli_setting(nli: bool | Path | str) -> bool | Path:
    given = os.environ.get("TRUEMARK_MODELS") or True if nli is True else nli
    if not isinstance(given, str | Path):
        return bool(given)
    if not (folder := Path(given).expanduser()).is_dir():
        raise InputError(
            f"There is no folder '{given}' to take the gate's models from. Name one that holds their base "
            "weights, or none to have them downloaded."
        )
    return folder.resolve()


@dataclass(frozen=True, slots=True)
class GateSettings:
    """A gate as plain values, to send to another process. `judges` are written as in a suite."""

    policy: Policy | None = None
    nli: bool | str = True
    judges: tuple[str | Mapping[str, Any], ...] = ()
    judge_timeout: float = JUDGE_TIMEOUT
    judge_decisions: tuple[str, ...] = ("REVIEW",)
    judge_audit: float = 0.0

    def build(self) -> Gate:
        if not self.judges:
            return Gate(self.policy, nli=self.nli)
        judge = LlmJudge(
            *self.judges, decisions=self.judge_decisions, audit=self.judge_audit, timeout=self.judge_timeout
        )
        return Gate(self.policy, second_opinions=[judge], nli=self.nli)
