"""Decide in a millisecond whether an answer may be served."""

from truemark.gate.analysis import Analysis
from truemark.gate.context import context_text
from truemark.gate.gate import Gate
from truemark.gate.policy import Condition, Policy, Rule
from truemark.gate.scorers import Scorer, attribution_of
from truemark.gate.verdict import Claim, Decision, Evidence, FailureType, Measurements, NextAction, Verdict

__all__ = [
    "Analysis",
    "Claim",
    "Condition",
    "Decision",
    "Evidence",
    "FailureType",
    "Gate",
    "Measurements",
    "NextAction",
    "Policy",
    "Rule",
    "Scorer",
    "Verdict",
    "attribution_of",
    "context_text",
]
