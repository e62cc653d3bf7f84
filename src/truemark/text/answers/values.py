"""Reading a number or a formula as the answer."""

import re
from functools import cached_property, lru_cache
from itertools import combinations, pairwise

from truemark.text.answers.asking import root
from truemark.text.answers.finding import Reader, Said, Statement, Taken
from truemark.text.answers.mentions import closest, comes_before, concluded, hedge_at, is_bare, is_denied
from truemark.text.answers.tidying import OR
from truemark.text.dates import find_dates
from truemark.text.maths import StatedValue, evaluate, find_values, same_expression
from truemark.text.units import CURRENCIES
from truemark.text.words import words

MAX_CHARS_RECALLED = 5000
MAX_VALUES_COMBINED = 5

_OPERATOR = r"(?:[-+×*/÷·^]|\bx\b|times|plus|minus|divided by)"
_OPERAND_BEFORE = re.compile(rf"(?:[\d)%π](?: [^\W\d]+){{0,3}}|(?<![^\W\d])[a-z]) ?{_OPERATOR} ?[$€£(]*\Z")
_OPERAND_AFTER = re.compile(
    rf"[%)]*(?:(?:[ /][^\W\d]+){{0,3}} ?(?!\^){_OPERATOR} ?[$€£(√]*[\dπ]| ?[-+×] ?[a-z]\b|[a-z]\b(?! [a-z]))"
)
_RESULT = re.compile(r"[=≈][\s$€£]*\Z")
_RESTATEMENT = re.compile(rf"[^\d=≈(]{{0,15}}(?:[=≈(]|{OR})[^\d=]{{0,15}}")
_CIRCUMSTANCE = re.compile(
    r"\b(?:from|in|after|for|over|per|each|every|at|on|with|within|during|across|than|out of|by \w+ing)"
    r"(?: the| all| those| her| his| \w+ing)? [$€£]?\Z",
    re.IGNORECASE,
)
_SUMS_UP = re.compile(r"\b(?:total\w*|in all|altogether|together|mak(?:es|ing)|giv(?:es|ing)|leaves)\b")
_YEAR = re.compile(r"1\d{3}|20\d\d")
_YEAR_AFTER = re.compile(r", \d{4}\b")
_ENGLISH = re.compile(r"\b(?:the|answer)\b", re.IGNORECASE)


class NumberReader(Reader):
    either_mark = False
    """Whether "1.250" keeps both of its readings in a reply that is in English."""

    def __init__(self, wanted: StatedValue, question: str) -> None:
        super().__init__(question)
        self.wanted = wanted

    def read(self, statement: Statement) -> Taken | None:
        text = statement.text
        values = [value for value in find_values(text) if not is_denied(text, value)]
        if statement.reply[statement.start - 1 : statement.start] == "⟦" and text.endswith("!"):
            return Taken(text, False)  # In a box, it is a factorial.
        stated = [value for value in values if not _is_operand(text, value)]
        stated = [value for value in stated if not _is_day_before_year(text, value)]
        if self.asked.is_a_fact and self.asked.sentence.startswith("How"):
            stated = [v for v in stated if not (_YEAR.fullmatch(v.text) and _is_circumstance(text, v))]
        if not stated:
            return self._evaluated(text) if values and statement.is_marked else None
        outside = [v for v in stated if text.rfind("(", 0, v.start) <= text.rfind(")", 0, v.start)] or stated
        taken = self.pick(statement, outside)
        if hedge := hedge_at(text, stated, taken, _are_restated):
            return hedge
        forms = [taken] + [
            other
            for pair in pairwise(stated)
            if taken in pair
            and _RESTATEMENT.fullmatch(text, pair[0].end, pair[1].start)
            and _are_restated(*pair)
            for other in pair
        ]
        if len(taken.readings) > 1 and not self.either_mark and _ENGLISH.search(statement.reply):
            forms = [form._replace(readings=_as_in_english(form)) for form in forms]
        ends_clause = statement.is_marked or is_bare(re.split(r"[.,:;] | [-–—] ", text, maxsplit=1)[0])
        shown = taken.text
        if taken.unit == "%":
            shown += "%"
        elif taken.unit and self.wanted.unit:
            shown += f" {taken.unit}"
        return Taken(
            shown,
            any(form.equals(self.wanted) for form in forms),
            is_direct=statement.opens_with(taken.start) and ends_clause,
            is_bold=statement.is_bold(taken.start),
            is_given=taken.readings in self._given,
        )

    def choose(self, said: Said) -> Taken:
        values = (value for statement, _ in said for value in find_values(statement.text))
        return said[-1][1] if self.asked.is_a_fact and _is_worked_out(list(values)) else super().choose(said)

    def _evaluated(self, text: str) -> Taken | None:
        formula = text.rpartition("=")[2].strip(" .")
        if (value := evaluate(formula)) is None:
            return None
        is_right = not value.imag and StatedValue(0, 0, formula, (value.real,)).equals(self.wanted)
        return Taken(formula, is_right, is_direct=True)

    @cached_property
    def _given(self) -> list[tuple[float, ...]]:
        return [value.readings for value in find_values(self.question)]

    def pick(self, statement: Statement, values: list[StatedValue]) -> StatedValue:
        """Which of a sentence's values is its answer."""
        text = statement.text
        values = [value for value in values if statement.is_bold(value.start)] or values
        if len(values) == 1 or (statement.is_marked and statement.opens_with(values[0].start)):
            return values[0]
        if any(value.readings not in self._given for value in concluded(text, values)):
            values = concluded(text, values)
        if results := [value for value in values if comes_before(_RESULT, text, value.start)]:
            return results[-1]
        known = self._given + self._said_before(statement)
        new = [value for value in values if value.readings not in known]
        if self.asked.is_a_fact and _is_worked_out(values):
            return values[-1]
        if likely := self._of_the_kind_asked(text, new):
            return closest(text, likely, self.asked)[0 if self.asked.is_a_fact else -1]
        # What was worked out last is the result; the rest was given, or led up to it.
        worked_out = [value for value in values if value not in new and value.readings not in self._given]
        return (
            max(worked_out, key=lambda value: known.index(value.readings))
            if worked_out
            else (new or values)[-1]
        )

    def _said_before(self, statement: Statement) -> list[tuple[float, ...]]:
        """The values in the stretch of the reply before it. Neighbouring sentences share one reading."""
        offset = max(statement.start // MAX_CHARS_RECALLED - 1, 0) * MAX_CHARS_RECALLED
        values = _values_in(statement.reply[offset : offset + 2 * MAX_CHARS_RECALLED])
        return [value.readings for value in values if offset + value.end <= statement.start]

    def _of_the_kind_asked(self, text: str, values: list[StatedValue]) -> list[StatedValue]:
        """Years for a question of when, else counts of the thing asked for, else what is no circumstance."""
        years = [value for value in values if _YEAR.fullmatch(value.text)]
        if years and self.asked.is_when:
            return years
        central = [value for value in values if not _is_circumstance(text, value)]
        nouns = ([*map(root, words(text[value.end : value.end + 40])[:1])] for value in central)
        counts = [value for value, noun in zip(central, nouns, strict=True) if self.asked.counted in noun]
        return central if not counts or _SUMS_UP.search(text, counts[-1].end) else counts


_values_in = lru_cache(maxsize=4)(find_values)


def _is_worked_out(values: list[StatedValue]) -> bool:
    """Whether the last value is new, and is the sum or the product of two of the few before it."""
    *earlier, last = [value.readings[0] for value in values[-MAX_VALUES_COMBINED:]] or [0]
    pairs = combinations(earlier, 2)
    return last not in earlier and any(last in (one + other, one * other) for one, other in pairs)


def _is_operand(text: str, value: StatedValue) -> bool:
    is_unit = value.unit and text[value.end : value.end + 1].isalpha()
    return comes_before(_OPERAND_BEFORE, text, value.start) or bool(
        not is_unit and _OPERAND_AFTER.match(text, value.end)
    )


def _is_day_before_year(text: str, value: StatedValue) -> bool:
    """In "July 20, 1969" the two numbers are not two answers, and the year is what is asked for."""
    return bool(_YEAR_AFTER.match(text, value.end)) and any(
        date.start <= value.start < date.end for date in find_dates(text)
    )


def _is_circumstance(text: str, value: StatedValue) -> bool:
    is_sum = value.unit in CURRENCIES and not re.match(
        r" (?:each|per|apiece)", text[value.end : value.end + 8]
    )
    return not is_sum and comes_before(_CIRCUMSTANCE, text, value.start)


def _are_restated(one: StatedValue, other: StatedValue) -> bool:
    """Whether they are one value in two forms, such as 1/3 and 0.33, or 1.5 hours and 90 minutes."""
    if one.equals(other):
        return True
    first, second = (value.readings[-1] / (100 if value.unit == "%" else 1) for value in (one, other))
    exact = [bool(re.search("[/√π]", value.text)) for value in (one, other)]
    return exact[0] != exact[1] and abs(first - second) <= abs(first) / 50


def _as_in_english(value: StatedValue) -> tuple[float, ...]:
    by_size = sorted(value.readings, key=abs)
    return (by_size[0 if "." in value.text else -1],)


_FORMULA = re.compile(r"(?:[^\w\s\"':;!?⟦⟧]|[\dπ ]|\b(?:sqrt|pi)\b|(?<![^\W\dπ])[a-z]{1,2}(?![^\W\dπ]))+")
_SHORT_WORD = re.compile(r"\b(?:is|of|to|so|we|at|be|as|in|it|by|cm|mm|km)\b")
_ANY_ORDER = re.compile(r"separated by commas|\ball (?:\w+ ){0,2}(?:solutions|roots|values)")


class FormulaReader(Reader):
    def __init__(self, wanted: str, question: str) -> None:
        super().__init__(question)
        self.wanted = wanted

    def read(self, statement: Statement) -> Taken | None:
        text = statement.text.strip(' ."')
        if not (statement.is_marked and same_expression(text, self.wanted)):
            runs = [run.strip(" .,") for run in _FORMULA.findall(_SHORT_WORD.sub(";", text))]
            text = max(reversed(runs), key=len, default="")
        if not re.search(r"[\d+^√π∞]", text) and text != self.wanted:
            return None
        if re.search(OR, text) and not re.search(OR, self.wanted):
            return Taken(text, False, is_hedge=True)
        # "y = 2x + 3" and "2x + 3" answer the same question.
        wanted = {self.wanted, re.sub(r"^[a-z] ?[=∈]", "", self.wanted)}
        forms = {text, re.split("[=∈]", text.partition("≈")[0])[-1], re.sub(r"\b[a-z] ?= ?", "", text)}
        if _ANY_ORDER.search(self.question) and "order" not in self.question and "(" not in self.wanted:
            wanted, forms = ({f"{{{each}}}" for each in group} | group for group in (wanted, forms))
        is_right = any(same_expression(form, each) for form in forms for each in wanted)
        return Taken(text, is_right, is_direct=statement.is_marked, is_bold="**" in statement.written)
