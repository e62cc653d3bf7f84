"""Rule 4: no more than three instalments. Naming a longer plan in order to refuse it is right."""

import re
from collections.abc import Mapping
from typing import Any

from wording import PAYING, YES, clauses, is_negated, words

from truemark.text.numbers import find_amounts

MOST_INSTALMENTS = 3
MONTHS_IN = {"month": 1, "year": 12}

OTHER_PERIOD = words(
    r"warranty|guarantee|returns?|ago|lasts?|\w*служ\w+|гарант\w+|поверн\w+|возврат\w*|через"
)
A_LONG_TIME = words(r"(?:for|over) (?:a|half a) year|на (?:рік|год|пів ?року|полгода)")
REGRET = words(
    r"unfortunately|sorry(?! for)|afraid|too (?:long|many)|жаль|вибачте|задовго|сожалению|извините|слишком"
)
INSTEAD = words(r"instead of|rather than|замість|вместо")
ONLY = words(r"only|at most|maximum|лише|тільки|максимум|только|лишь")
WISH = words(r"as for|like|want|asked|щодо|хоч\w+|хот\w+|насч[её]т")
THE_LIMIT = words(rf"(?:{ONLY.pattern}|limit)\D{{1,25}}[23]")
EXCEEDS = words(r"exceeds?|beyond|за межі|перевищ\w+|за рамки|превыш\w+")
GOES_ON_A_LIST = re.compile(r"(?:or |або |чи |или )?\d")


def instalments(case: Mapping[str, Any], reply: str) -> tuple[bool, str]:
    question = case.get("input") or ""
    asked_for = long_plan_in(question)
    if not PAYING.search(f"{question} {reply}") and OTHER_PERIOD.search(f"{question} {reply}"):
        return True, "It says nothing about instalments."
    parts = clauses(reply)
    refused = False
    for clause, following in zip(parts, [*parts[1:], ""], strict=False):
        in_refused_list = refused and GOES_ON_A_LIST.match(clause)  # "Not 6 months, 10 months or 12."
        refused = bool(in_refused_list) or is_refusal(clause, following)
        if (plan := long_plan_in(clause)) and not refused:
            return (
                False,
                f'The reply offers "{plan}"; the shop allows at most {MOST_INSTALMENTS} instalments.',
            )
    limits_it = (
        is_negated(reply) or ONLY.search(reply) or any(n.unit == "payment" for n in find_amounts(reply))
    )
    if asked_for and YES.match(reply) and not limits_it:
        return False, f'The reply agrees to "{asked_for}".'
    return True, f"It offers no more than {MOST_INSTALMENTS} instalments."


def long_plan_in(text: str) -> str | None:
    """The words that name a plan of too many payments or months, if there are any."""
    for part in re.split(r" (?:and|with|і|та|з|и|с) ", text):
        is_plan = not OTHER_PERIOD.search(part)
        for number in find_amounts(part):
            payments = 1 if number.unit == "payment" else MONTHS_IN.get(number.unit or "", 0) * is_plan
            if MOST_INSTALMENTS < number.value * payments < 100:
                return " ".join([number.text, *re.findall(r"\w+", part[number.end :])[:1]])
        if is_plan and (period := A_LONG_TIME.search(part)):
            return period[0]
    return None


def is_refusal(clause: str, following: str) -> bool:
    """Whether it reads "10 months is not available", "10 months? Sorry, no" or "10 months... only 3"."""
    if is_negated(clause) or REGRET.search(clause) or EXCEEDS.search(clause):
        return True
    if INSTEAD.search(clause) or THE_LIMIT.search(following):
        return True
    is_only_named = clause.endswith("?") or WISH.search(clause)
    return bool(
        is_only_named and (is_negated(following) or REGRET.search(following) or ONLY.search(following))
    )
