"""Asking a model for a grade."""

from truemark.judge.answers import Opinion, Unreadable, read_field, read_pass, read_score
from truemark.judge.panel import NoRuling, Panel, Question, Ruling
from truemark.judge.prompts import ANSWER_PASS, ANSWER_SCORE, fenced

__all__ = [
    "ANSWER_PASS",
    "ANSWER_SCORE",
    "NoRuling",
    "Opinion",
    "Panel",
    "Question",
    "Ruling",
    "Unreadable",
    "fenced",
    "read_field",
    "read_pass",
    "read_score",
]
