"""Decide in a millisecond whether an answer may be served."""

from truemark.gate.analysis import Analysis
from truemark.gate.context import context_text
from truemark.gate.gate import Gate
from truemark.gate.guard import Guarded
from truemark.gate.llm_judge import LlmJudge
from truemark.gate.nli import LocalNli
from truemark.gate.policy import Condition, Policy, Rule
from truemark.gate.scorers import Scorer, attribution_of
from truemark.gate.second_opinion import Hearing, Revision, SecondOpinion
from truemark.gate.settings import GateSettings
from truemark.gate.verdict import Claim, Decision, Evidence, FailureType, Measurements, NextAction, Verdict

__all__ = [
    "Analysis",
    "Claim",
    "Condition",
    "Decision",
    "Evidence",
    "FailureType",
    "Gate",
    "GateSettings",
    "Guarded",
    "Hearing",
    "LlmJudge",
    "LocalNli",
    "Measurements",
    "NextAction",
    "Policy",
    "Revision",
    "Rule",
    "Scorer",
    "SecondOpinion",
    "Verdict",
    "attribution_of",
    "context_text",
]
