"""A gate's settings as plain values, to be sent to another process."""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Any

from truemark.gate.gate import Gate
from truemark.gate.llm_judge import JUDGE_TIMEOUT, LlmJudge
from truemark.gate.nli import LocalNli
from truemark.gate.policy import Policy
from truemark.gate.second_opinion import SecondOpinion


@dataclass(frozen=True, slots=True)
class GateSettings:
    """`nli` names a local model. `judges` are written as in a suite, and keys stay in the environment."""

    policy: Policy | None = None
    nli: str | None = None
    judges: tuple[str | Mapping[str, Any], ...] = ()
    judge_timeout: float = JUDGE_TIMEOUT

    def build(self) -> Gate:
        """Quick, but for the first time that a process loads an NLI model."""
        opinions: list[SecondOpinion] = []
        if self.judges:  # first, so that a missing key is reported before a model is loaded
            opinions.append(LlmJudge(*self.judges, timeout=self.judge_timeout))
        if self.nli:
            opinions.insert(0, LocalNli(self.nli))
        return Gate(self.policy, second_opinions=opinions)
