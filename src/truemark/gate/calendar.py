"""The names of months and days, and the days that a range such as "Monday to Friday" covers."""

import tomllib
from dataclasses import dataclass
from functools import cache

from truemark.gate.wording import DATA
from truemark.text.words import stem, stems, word_pattern

WEEK = 7


@dataclass(frozen=True, slots=True)
class Calendar:
    """`months` count from 1. `days` gives the days that a stem stands for, with Monday as 0."""

    months: dict[str, int]
    days: dict[str, frozenset[int]]
    through: frozenset[str]
    names: frozenset[str]

    def days_in(self, text: str) -> set[int]:
        named: set[int] = set()
        last_day, last_end = None, 0
        for word in word_pattern(text).finditer(text):
            if days := self.days.get(stem(word[0])):
                named |= days
                gap = text[last_end : word.start()].strip()
                is_range = gap in ("-", "–", "—") or (gap.isprintable() and stem(gap) in self.through)
                if last_day is not None and is_range:
                    named.update((last_day + step) % WEEK for step in range((min(days) - last_day) % WEEK))
                last_day, last_end = min(days), word.end()
        return named


@cache
def _tables() -> dict[str, dict[str, str]]:
    return tomllib.loads((DATA / "calendar.toml").read_text(encoding="utf-8"))


@cache
def calendar_of(language: str) -> Calendar:
    table = _tables().get(language, {})

    def numbered(kind: str, first: int) -> dict[str, int]:
        return {
            name: n for n, forms in enumerate(table.get(kind, "").split(), first) for name in stems(forms)
        }

    days = {name: frozenset({day}) for name, day in numbered("days", 0).items()}
    days |= dict.fromkeys(stems(table.get("workdays", "")), frozenset(range(5)))
    days |= dict.fromkeys(stems(table.get("weekend", "")), frozenset({5, 6}))
    months = numbered("months", 1)
    return Calendar(months, days, frozenset(stems(table.get("through", ""))), frozenset({*months, *days}))
