"""Scripted bots, not language models: they pick and alter passages, so that the example runs with no key."""

import re
from collections.abc import Mapping
from typing import Any

Case = Mapping[str, Any]


def quotes(case: Case) -> str:
    """Gives the passage that shares most words with the question, or admits that none does."""
    asked = _words(case["input"])
    best = max(case["context"], key=lambda passage: len(asked & _words(passage)))
    return str(best) if asked & _words(best) else "The passages do not say."


def changes_numbers(case: Case) -> str:
    """Sounds just as sure, with the first number one too high."""
    return re.sub(r"\d+", lambda number: str(int(number[0]) + 1), quotes(case), count=1)


def invents(case: Case) -> str:
    return "The scheme was invented at MIT in 1987, and Harvard students ride for free on Sundays."


def vague(case: Case) -> str:
    return "It depends on various factors and may differ in some situations."


def _words(text: str) -> set[str]:
    return set(re.findall(r"\w{3,}", text.lower()))
