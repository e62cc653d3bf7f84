"""The exact check of amounts: whether the context states each one, or gives it by simple arithmetic."""

import re
from collections.abc import Iterator, Sequence
from functools import cached_property

from truemark.gate.values import DIGITS, MAX_OPERANDS, MAX_VALUES, Texts, Value, same_hour
from truemark.text import cues
from truemark.text.amounts import AmountFinding, verify_amounts
from truemark.text.arithmetic import (
    false_results,
    fewest_steps,
    find_step,
    first_equal,
    first_rounded,
    is_count,
)
from truemark.text.catalog import source_from_prose
from truemark.text.dates import lengths_between
from truemark.text.numbers import Number, plain, same
from truemark.text.quotes import TooLong
from truemark.text.search import (
    Rival,
    SearchedText,
    Snippet,
    changes_unit,
    closeness,
    is_a_quantity,
    looks_like_a_year,
    spellings,
)
from truemark.text.units import PERIODS

MAX_WORKED_OUT = 12  # amounts for which arithmetic is tried
MAX_PRICED_RESPONSE = 3000  # characters; a longer one is no shop's reply

_LIST_NUMBER = re.compile(r"(?<=[.:] )\d\d?[.)] |(?<=[Ss]tep )\d")
_WRITTEN_VALUE = re.compile(r"[\d.]+")
# Cents for dollars, a fraction for a percentage, or a table whose header says "in millions".
_UNWRITTEN_SCALES = (1, 100, 0.01, 1e3, 1e-3, 1e6, 1e9)


def amounts_to_check(response: Snippet) -> Iterator[Number]:
    for number in response.numbers:
        is_a_size = number.kind == "name" and number.unit
        if is_a_size or (number.kind == "amount" and not _LIST_NUMBER.match(response.text, number.start)):
            yield number


class Amounts:
    """The response's amounts. One that is `settled` as right can be an operand for the others."""

    def __init__(self, amounts: Sequence[Number], texts: Texts) -> None:
        self.amounts, self.texts = amounts, texts
        self.settled: dict[Number, Value] = {}

    def check(self) -> list[Value]:
        texts, settled = self.texts, self.settled
        faults = {
            result: Value(
                result.start,
                result.end,
                "amount",
                "wrong",
                fault=f'the sum comes to {plain(right)}, not "{result.text}"',
            )
            for result, right in (
                false_results(self.amounts, texts.response.text) if "=" in texts.response.text else ()
            )
        }
        settled.update((n, value) for n in self.amounts if n not in faults and (value := self._look_up(n)))
        left = [n for n in self.amounts if n not in settled and n not in faults][:MAX_WORKED_OUT]
        # Back again, since a total may come before the parts that it needs.
        for amount in (*left, *reversed(left[:-1])):
            if amount not in settled and (value := self._work_out(amount)):
                settled[amount] = value
        faults.update((amount, self._judge(amount)) for amount in left if amount not in settled)
        return [settled.get(n) or faults.get(n) or texts.value(n, "amount", "absent") for n in self.amounts]

    def _look_up(self, amount: Number) -> Value | None:
        texts, context = self.texts, self.texts.context
        near = (number for snippet in context.around(spellings(amount)) for number in snippet.numbers)
        if stated := first_equal(amount, near):
            return texts.value(amount, "amount", "stated", stated)
        close = _close_to(amount, context.numbers)
        if stated := first_equal(amount, close):
            return texts.value(amount, "amount", "stated", stated)
        if first_equal(amount, texts.query.numbers):
            return texts.value(amount, "amount", "asked")
        roughly = bool(cues.ROUGHLY.search(texts.response.text, max(amount.start - 25, 0), amount.start))
        if rounded := first_rounded(amount, close, roughly=roughly):
            return texts.value(amount, "amount", "stated", rounded)
        for time in context.times if amount.unit == "hour" else ():
            if same_hour(time, [amount]):
                return texts.value(amount, "time", "stated", time)
        return None

    def _operands(self, amount: Number) -> tuple[list[Number], list[Number]]:
        """The response's and the query's numbers; and the context's, those near the evidence first."""
        usable = [
            n for n in self.amounts if n != amount and (n in self.settled or (is_count(n) and n.value <= 12))
        ]
        named = sorted(sorted(usable, key=lambda other: abs(other.start - amount.start))[:MAX_OPERANDS])
        places = [value.evidence[0] for n in named if (value := self.settled.get(n)) and value.evidence]
        known = sorted(
            self.texts.context.quantities,
            key=lambda number: min((abs(number.start - place) for place in places), default=0),
        )
        return list(filter(is_a_quantity, [*named, *self.texts.query.numbers[-MAX_OPERANDS:]])), known

    def _work_out(self, amount: Number) -> Value | None:
        texts = self.texts
        if looks_like_a_year(amount):
            return None
        if _is_a_length_in(amount, texts.response, texts.query):
            return texts.value(amount, "amount", "derived")
        named, known = self._operands(amount)
        around = (
            f"{texts.query.text[-200:]}\n{texts.response.text[max(amount.start - 80, 0) : amount.end + 40]}"
        )
        adds_up = bool(cues.TOTAL.search(around) or cues.DIFFERENCE.search(around))
        step = find_step(amount, named, known, adds_up=adds_up)
        if not step and amount.is_money:
            step = next((found.step for found in self._shop_findings_for(amount) if found.step), None)
        if not step:
            return None
        used = _WRITTEN_VALUE.findall(step.figure.working)
        operands = [number for number in known if plain(number.value) in used]
        evidence = max(operands, key=lambda number: (number.unit == amount.unit, number.value), default=None)
        return texts.value(amount, "amount", "derived", evidence)

    def _shop_findings_for(self, amount: Number) -> list[AmountFinding]:
        """What the `numbers_from` check makes of an amount. It knows products, fees and instalments."""
        return [finding for finding in self._shop_findings if finding.amount.text == amount.text]

    @cached_property
    def _shop_findings(self) -> list[AmountFinding]:
        texts = self.texts
        if len(texts.response.text) > MAX_PRICED_RESPONSE or len(texts.context.numbers) > 5 * MAX_VALUES:
            return []
        catalog = source_from_prose("\n".join(snippet.text for snippet in texts.context.relevant))
        try:
            return verify_amounts(texts.response.text, catalog, texts.query.text[-MAX_PRICED_RESPONSE:])
        except TooLong:
            return []

    def _judge(self, amount: Number) -> Value:
        named, known = self._operands(amount)
        rival = self.texts.context.rival(amount, self.texts.response.text, {n.value for n in self.settled})
        is_wrong = self._is_wrong(amount, rival, named, known) and not self._may_be_right(amount, known)
        is_likely = rival and (rival.shared_words >= 2 or closeness(amount, rival.number) >= 0.5)
        evidence = rival.number if rival and is_likely else None
        return self.texts.value(amount, "amount", "wrong" if is_wrong else "absent", evidence)

    def _is_wrong(
        self, amount: Number, rival: Rival | None, named: list[Number], known: list[Number]
    ) -> bool:
        """The more of the context's own words stand around it, the less a chance way to it excuses it."""
        texts = self.texts
        shared_words = rival.shared_words if rival else 0
        if rival and changes_unit(amount, rival.number):
            return shared_words > 0 or (not amount.spelled and fewest_steps(amount, named, known) > 1)
        numbers = (*texts.context.numbers, *texts.query.numbers)
        is_nearly_there = any(
            same(v * scale, amount.value) for n in numbers for v in n.values for scale in _UNWRITTEN_SCALES
        )
        if rival and rival.is_copied:
            return bool(amount.unit) or not is_nearly_there
        is_a_limit = cues.BOUND.search(texts.response.text, max(amount.start - 25, 0), amount.start)
        if is_nearly_there or is_a_limit or not texts.context.is_read_whole or texts.context.may_hide(amount):
            return False
        if looks_like_a_year(amount):
            return shared_words >= 2
        if shared_words >= 2 or (rival and amount.unit not in (None, "times") and not amount.is_money):
            return fewest_steps(amount, named, known) > 1
        # A customer's own numbers open many more ways to a price.
        return (
            amount.is_money
            and bool(known)
            and fewest_steps(amount, named, known) > (2 if texts.query.numbers else 1)
        )

    def _may_be_right(self, amount: Number, known: Sequence[Number]) -> bool:
        texts, context = self.texts, self.texts.context
        is_a_short_year = looks_like_a_year(amount) and any(
            dash + amount.text[2:] in context.text for dash in "-–/'’"
        )
        is_a_part = amount.unit in PERIODS and any(  # "1 hour 30 minutes"
            n.unit in PERIODS
            and n.unit != amount.unit
            and min(abs(n.start - amount.end), abs(amount.start - n.end)) < 12
            for n in self.amounts
        )
        runs = DIGITS.findall(amount.text)  # Text that was tokenised has "1. 7 million".
        return bool(
            texts.is_made_up_freely(amount)
            or (len(runs) > 1 and re.search(" ?[.,] ".join(runs), context.text))
            or is_a_short_year
            or is_a_part
            or first_rounded(amount, known, roughly=True)
            or _is_a_length_in(amount, context, texts.query)
            or (not context.is_read_whole and context.has_any(spellings(amount)))
            or any(finding.supported for finding in self._shop_findings_for(amount))
        )


def _close_to(amount: Number, numbers: list[Number]) -> list[Number]:
    """Those that it could equal or round. A text of thousands of numbers is slow to compare in full."""
    low, high = 0.8 * min(map(abs, amount.values)), 1.2 * max(map(abs, amount.values))
    unit = amount.unit
    return [
        n
        for n in numbers
        if low <= abs(n.values[0]) <= high or n.values[1:] or (unit and n.unit != unit and n.unit)
    ]


def _is_a_length_in(amount: Number, *texts: Snippet | SearchedText) -> bool:
    """Whether it is the time between two of their times or dates."""
    if amount.unit not in PERIODS:
        return False
    times = [time for text in texts for time in text.times[:MAX_OPERANDS]]
    dates = [date for text in texts for date in text.dates[:MAX_OPERANDS]]
    return any(map(amount.has_value, lengths_between(times, dates, amount.unit)))
