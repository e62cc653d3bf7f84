"""Ordered rules over named scores: the one place where measurements become a decision and its reason."""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import astuple, dataclass, field, replace
from functools import cache
from operator import attrgetter
from pathlib import Path
from typing import Any, Self, get_args

from truemark.errors import did_you_mean
from truemark.gate.verdict import (
    NLI_TIER,
    SCORE_PLACES,
    Decision,
    FailureType,
    Flag,
    Measurements,
    NextAction,
    Verdict,
    quoted,
)

POLICY_VERSION = 2  # a policy that was not calibrated is still written as version 1
DEFAULT_POLICY_FILE = Path(__file__).parent / "data" / "policy.json"
FLAGS = get_args(Flag)
MAX_SPANS_QUOTED = 3
_COMPARISON = re.compile(r"(.+?) *(<|>=) *(0?\.\d+|0|1(?:\.0*)?)")


@dataclass(frozen=True, slots=True)
class Condition:
    """`score < bar` or, turned round, `score >= bar`. With no bar, `flag` or `not flag`."""

    name: str
    bar: float | None = None
    turned: bool = False

    @classmethod
    def parse(cls, text: str) -> Self:
        if match := _COMPARISON.fullmatch(text.strip()):
            return cls(match[1], float(match[3]), match[2] == ">=")
        flag = text.strip().removeprefix("not ")
        if flag not in FLAGS:
            raise ValueError(
                f"'{text}' is no condition.{did_you_mean(flag, FLAGS)} Write 'SCORE < BAR' or 'SCORE >= BAR' "
                f"with a bar from 0 to 1, or one of: {', '.join(FLAGS)}."
            )
        return cls(flag, turned=flag != text.strip())

    @property
    def is_low_attribution(self) -> bool:
        return self.name == "attribution" and not self.turned

    def holds(self, scores: Mapping[str, float], flags: frozenset[Flag]) -> bool:
        if self.bar is None:
            return (self.name in flags) != self.turned
        return self.name in scores and (scores[self.name] < self.bar) != self.turned

    def margin(self, scores: Mapping[str, float]) -> float:
        """How far the score is from the bar, as a share of the room on its side. A flag is certain."""
        if self.bar is None or self.name not in scores:
            return 1.0
        gap = scores[self.name] - self.bar
        room = self.bar if gap < 0 else 1 - self.bar
        return abs(gap) / room if room else 0.0

    def __str__(self) -> str:
        if self.bar is None:
            return f"not {self.name}" if self.turned else self.name
        bar = f"{self.bar:.10f}".rstrip("0").rstrip(".")
        return f"{self.name} {'>=' if self.turned else '<'} {bar}"


@dataclass(frozen=True, slots=True)
class Rule:
    """Applies when all of its conditions hold; with none, it always does."""

    when: tuple[Condition, ...]
    decision: Decision
    failure_type: FailureType
    next_action: NextAction

    def __str__(self) -> str:
        return " and ".join(map(str, self.when)) or "otherwise"


_OTHERWISE = Rule((), "ACCEPT", "none", "serve")
_SCORER_FAILED = Rule((Condition("scorer_failed"),), "REVIEW", "uncertain", "human_review")


@dataclass(frozen=True, slots=True)
class Policy:
    """The first rule that applies decides, and ACCEPT if none does. `weights` make the `overall` score.

    Verdicts name it as `name@version`, where the version is a hash of its rules and weights.
    `calibrated_with_nli` says which kind of gate its bars were set for, and is None if they suit either.
    """

    rules: tuple[Rule, ...]
    weights: Mapping[str, float]
    name: str = field(default="custom", compare=False)
    calibrated_with_nli: bool | None = None
    version: str = field(init=False, compare=False)

    def __post_init__(self) -> None:
        weights = sorted((name, float(weight)) for name, weight in self.weights.items())
        rules = [(str(rule), rule.decision, rule.failure_type, rule.next_action) for rule in self.rules]
        object.__setattr__(self, "version", hashlib.sha256(repr((rules, weights)).encode()).hexdigest()[:8])

    @staticmethod
    @cache
    def default() -> "Policy":
        return Policy.from_dict(json.loads(DEFAULT_POLICY_FILE.read_text(encoding="utf-8")), "default")

    @staticmethod
    def load(path: Path | str) -> "Policy":
        """Read a YAML file such as `to_yaml` writes."""
        from truemark.gate.policy_file import read_policy  # YAML and pydantic are slow to import

        return Policy.from_dict(read_policy(Path(path)), Path(path).name)

    @classmethod
    def from_dict(cls, data: Mapping[str, Any], name: str = "custom") -> Self:
        rules = (Rule(**rule | {"when": tuple(map(Condition.parse, rule["when"]))}) for rule in data["rules"])
        return cls(tuple(rules), dict(data["weights"]), name, data.get("calibrated_with_nli"))

    def to_yaml(self) -> str:
        lines = ["version: 1"]
        if self.calibrated_with_nli is not None:
            lines = [
                f"version: {POLICY_VERSION}",
                f"calibrated_with_nli: {json.dumps(self.calibrated_with_nli)}",
            ]
        lines.append("weights:  # of the overall score")
        lines += [f"  {json.dumps(name)}: {weight}" for name, weight in self.weights.items()]
        lines.append("rules:  # the first whose conditions all hold decides")
        for rule in self.rules:
            lines.append(f"  - when: {json.dumps([str(condition) for condition in rule.when])}")
            lines += [
                f"    {key}: {getattr(rule, key)}" for key in ("decision", "failure_type", "next_action")
            ]
        return "\n".join(lines) + "\n"

    __str__ = to_yaml

    @property
    def score_names(self) -> set[str]:
        """The scores that this policy reads."""
        compared = {each.name for rule in self.rules for each in rule.when if each.bar is not None}
        return (compared | set(self.weights)) - {"overall"}

    def attribution_bar(self, *decisions: Decision) -> float | None:
        """The highest bar below which a rule with one of these decisions applies."""
        conditions = (each for rule in self.rules if rule.decision in decisions for each in rule.when)
        return max((each.bar or 0 for each in conditions if each.is_low_attribution), default=None)

    def rejecting_below(self, attribution: float) -> "Policy":
        """This policy with another bar on attribution in each rule that rejects by it."""

        def moved(rule: Rule) -> Rule:
            when = (replace(each, bar=attribution) if each.is_low_attribution else each for each in rule.when)
            return replace(rule, when=tuple(when)) if rule.decision == "REJECT" else rule

        return replace(self, rules=tuple(map(moved, self.rules)))

    def accepting_from(self, attribution: float) -> "Policy":
        """This policy with another least attribution for ACCEPT. Bars above the new one come down to it."""

        def lowered(each: Condition) -> Condition:
            return replace(each, bar=min(each.bar or 0, attribution)) if each.is_low_attribution else each

        borderline = Rule((Condition("attribution", attribution),), "REVIEW", "uncertain", "human_review")
        rules = [
            replace(rule, when=tuple(map(lowered, rule.when)))
            for rule in self.rules
            if (rule.failure_type, [each.name for each in rule.when]) != ("uncertain", ["attribution"])
        ]
        accepts = next((at for at, rule in enumerate(rules) if rule.decision == "ACCEPT"), len(rules))
        return replace(self, rules=(*rules[:accepts], borderline, *rules[accepts:]))

    def decide(self, measured: Measurements) -> Verdict:
        scores = {**measured.scores, "overall": self._overall(measured.scores)}
        flags: frozenset[Flag] = measured.flags | {"scorer_failed"} if measured.failures else measured.flags
        rule, confidence = self._first_rule(scores, flags)
        if measured.failures and rule.decision == "ACCEPT":  # whatever an edited policy says
            rule, confidence = _SCORER_FAILED, 1.0
        return Verdict(
            decision=rule.decision,
            reason=_reason(rule, measured, scores),
            failure_type=rule.failure_type,
            next_action=rule.next_action,
            confidence=round(confidence, SCORE_PLACES),
            scores=scores,
            claims=measured.claims,
            tier=measured.tier,
            policy=f"{self.name}@{self.version}",
            rule=str(rule),
            model=measured.model,
        )

    def _overall(self, scores: Mapping[str, float]) -> float:
        weighed = [(weight, scores[name]) for name, weight in self.weights.items() if name in scores]
        total = sum(weight for weight, _ in weighed)
        return round(sum(weight * score for weight, score in weighed) / total, SCORE_PLACES) if total else 0.0

    def _first_rule(self, scores: Mapping[str, float], flags: frozenset[Flag]) -> tuple[Rule, float]:
        """The rule that applies, and the least change of scores that would decide otherwise."""
        rules = (*self.rules, _OTHERWISE)
        unmet = [[each for each in rule.when if not each.holds(scores, flags)] for rule in rules]
        place = unmet.index([])
        decision = rules[place].decision
        to_apply = [
            max([each.margin(scores) for each in conditions])
            for rule, conditions in zip(rules[:place], unmet, strict=False)
            if rule.decision != decision
        ]
        # The decision stands while any rule that gives it still applies.
        to_lapse = []
        for rule, conditions in zip(rules[place:], unmet[place:], strict=True):
            if not conditions:
                if rule.decision != decision:
                    break
                to_lapse.append(min([each.margin(scores) for each in rule.when], default=1.0))
        return rules[place], min([*to_apply, max(to_lapse)])


_SAYINGS = {
    "empty": "The response is empty.",
    "abstained": "The response declines to answer: {response}.",
    "no_context": "There is no context to check {response} against.",
    "other_language": "The response {response} is in another language than the context, so its words cannot "
    "be checked.",
    "specificity": "The response is vague: {response}.",
    "relevance": "The response {response} does not address the query {query}.",
    "context_quality": "The context does not seem to answer the query {query}.",
    "consistency": "The other answers do not agree with {response}.",
}


def _reason(rule: Rule, measured: Measurements, scores: Mapping[str, float]) -> str:
    """The rule's first condition as a plain sentence that quotes the words at fault."""
    if rule.decision == "ACCEPT":
        return "The response passes every rule of the policy."
    if not rule.when:
        return f"No rule of the policy accepts {quoted(measured.response)}."
    name, bar, turned = astuple(rule.when[0])
    if name == "scorer_failed" and not turned:
        if NLI_TIER in measured.failures:
            return f"The response was not read. {measured.failures[NLI_TIER]}"
        failures = "; ".join(f"'{scorer}' {error}" for scorer, error in measured.failures.items())
        return f"The response {quoted(measured.response)} was not fully checked: the scorer {failures}."
    if name in ("attribution", "wrong_value", "wrong_number") and measured.claims and not turned:
        poor = any(each.name == "context_quality" and not each.turned for each in rule.when)
        about_context = f" {_SAYINGS['context_quality'].format(query=quoted(measured.query))}"
        return _weakest_claim(measured, rule.decision) + (about_context if poor else "")
    if name in _SAYINGS and not turned:
        return _SAYINGS[name].format(response=quoted(measured.response), query=quoted(measured.query))
    if bar is None:
        return f"The policy stops {quoted(measured.response)} on '{'not ' * turned}{name}'."
    side = "at or above" if turned else "below"
    return f"The {name} score of {quoted(measured.response)} is {scores[name]:g}, {side} the bar of {bar:g}."


def _weakest_claim(measured: Measurements, decision: Decision) -> str:
    claim = min(measured.claims, key=attrgetter("support"))
    if claim.conflict:
        return f"In {quoted(claim.text)}, {claim.conflict}."
    verb = "does not" if decision == "REJECT" else "may not"
    words = [words for words in claim.unsupported[:MAX_SPANS_QUOTED] if len(words) < 0.8 * len(claim.text)]
    where = f"{' or '.join(map(quoted, words))} in " if words else ""
    closest = f" The closest it comes is {quoted(claim.evidence.text)}." if claim.evidence else ""
    return f"The context {verb} support {where}{quoted(claim.text)}.{closest}"
