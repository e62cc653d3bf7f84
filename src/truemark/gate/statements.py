"""Find what a response states, and set aside courtesy, headings, citation marks and "I don't know"."""

import re
from itertools import filterfalse, pairwise

from truemark.gate.context import numbers_in, short_spans
from truemark.gate.wording import Wording
from truemark.text.composing import composed
from truemark.text.numbers import Number, unit_named
from truemark.text.sentences import Span
from truemark.text.words import stem, stems, word_pattern, words

LONGEST_QUESTION = 1000
LONGEST_DISCLAIMER = 14  # words
SMALL_COUNT = 12
UNIT_REACH = 24  # characters

_LIST_MARK = re.compile(
    r"(?:[*•+#>|\s]|-(?!\d))*"
    r"(?:(?:(?i:step|option|method|крок|шаг|bước) \d\d?|\d\d?(?=[.)]))[.):](?!\d)\**\s*)?"
)
_CITATION = re.compile(
    r"[\[【]\^?(?:[A-Za-z]{1,9}[ _]?)?\d{1,3}(?:[,–-] ?\d{1,3})*[\]】]"
    r"|\([Ss]ource: [^()\d]{1,40}\)"
    r"|\b(?i:pas(?:sag|aj)en?|source|document[eo]?|dokument|doc|abschnitt|अनुच्छेद)s?"
    r" #?\d\d?(?::\d\d?)?\b(?:(?:,|,? (?:and|und|et|y|&)) \d\d?\b)*"
    r"|\b(?:in|within) \d+ words\b|\b\d+-word\b|(?<=\bout of )(?:5|10)\b"
)
# A quick test before `_CITATION`. It starts from one character class, which lets the engine skip ahead.
_MAY_CITE = re.compile(
    r"[\[【:#0-9](?:(?<=[\[【#])|(?<=rce:)|(?<=(?:[gjc]e|[Oo]c|[nt]t|to|ेद|[ecot]s|en|of) .)|[ -]word)"
)
_OUTRIGHT = re.compile(r"\W*(\w+)\s*(?:[,.!，。।—–]|- |$)")
_TABLE_RULE = re.compile(r"\s*\|? ?:?---")
_TURN = re.compile(r"[;；—]")
_COMMA = re.compile(r", |，")
_ASIDE_WITH_FIGURE = re.compile(r"(?i)[,:] ((?:which|who|it|який|яка|котор\w+) [^,]{0,200}\d\d)")
_ASKS_OR_LEADS_IN = ("?", "？", ":", "：")


class Statement:
    """One sentence of the response. `text` is what is checked: for a bare "yes" or "no", the question.

    `content` are the stems that need support, and `numerals` those of them that spell a number or its unit.
    """

    __slots__ = ("content", "denies", "end", "numbers", "numerals", "start", "stems", "text", "words")

    def __init__(self, span: Span, text: str, wording: Wording) -> None:
        self.start, self.end = span
        self.text = text
        self.denies = False
        self.words = words(text)
        self.stems = list(map(stem, self.words))
        self.content = list(filterfalse(wording.empty.__contains__, self.stems))
        if wording.grammar.language == "vi":  # its pronouns are names too: "anh" is you, and "Anh" England
            names = {stem(word) for word in self.words[1:] if word.istitle()}
            self.content = [word for word in self.stems if word in names or word not in wording.empty]
        self.numbers = numbers_in(text, self.stems)
        self.numerals = _numerals(text, self.numbers) if self.numbers else set()
        if self.numbers and not (
            wording.morning.isdisjoint(self.stems) and wording.afternoon.isdisjoint(self.stems)
        ):
            self.numbers = [self._on_the_clock(number, wording) for number in self.numbers]

    def _on_the_clock(self, number: Number, wording: Wording) -> Number:
        """Read "2 in the afternoon" as 14:00. The part of the day then needs no other support."""
        if number.unit not in (None, "hour") or number.kind not in ("time", "amount"):
            return number
        after = stems(self.text[number.end : number.end + UNIT_REACH])[:3]
        self.numerals |= (wording.morning | wording.afternoon).intersection(after)
        if wording.afternoon.isdisjoint(after) or not 0 < number.value < 12:
            return number
        return number._replace(kind="time", unit=None, values=(number.value + 12,))

    def written(self, wanted: set[str]) -> list[str]:
        """The words that have these stems, as the response wrote them."""
        return list(
            dict.fromkeys([word for word, key in zip(self.words, self.stems, strict=True) if key in wanted])
        )

    def phrase(self, wanted: set[str]) -> str:
        """The stretch of the text from the first of these stems to where all have been seen."""
        found = [word for word in word_pattern(self.text).finditer(self.text) if stem(word[0]) in wanted]
        firsts = {stem(word[0]): word.end() for word in reversed(found)}
        return self.text[found[0].start() : max(firsts.values())] if found else self.text


def _numerals(text: str, numbers: list[Number]) -> set[str]:
    found: set[str] = set()
    for number in numbers:
        found.update(word for word in stems(number.text) if number.kind != "name" or word[0].isdigit())
        if number.unit or number.kind == "ordinal":
            around = words(text[max(number.start - 4, 0) : number.end + UNIT_REACH])
            found.update(
                stem(word)
                for word in around
                if word[0].isdigit() or (number.unit and unit_named(word) == number.unit)
            )
    return found


def read_response(response: str, query: str, wording: Wording) -> tuple[list[Statement], bool]:
    """The statements of a response, and whether any part of it declines to answer."""
    parts, declines = [], False
    for span in short_spans(response):
        whole = _statement(response, span, wording)
        if not _declines(whole, wording):
            parts.append(whole)
            continue
        for part in _split_around_refusal(response, whole, wording):
            if _declines(part, wording) and all(each.text in query for each in part.numbers if each.unit):
                declines = True
            elif not _limits_source(part, wording):
                parts.append(part)
    statements = [part for part in parts if _claims_something(part, response, wording)]
    if declines:
        return statements, True
    if answer := _outright_answer(response, query, statements, wording):
        return [answer], False
    # With nothing else in it, a response is judged by its questions and pleasantries.
    return statements or [part for part in parts if part.stems], False


def _statement(response: str, span: Span, wording: Wording) -> Statement:
    start, end = span
    if (mark := _LIST_MARK.match(response, start, end)) and (
        mark.end() < end or end - start < len(response) / 2
    ):
        start = mark.end()
    text = composed(response[start:end]).replace("**", "")
    if _MAY_CITE.search(text):
        text = _CITATION.sub("", text)
    if (opening := _OUTRIGHT.match(text)) and stem(opening[1]) in wording.no:
        text = text[opening.end() :]  # this "no" answers the question, and denies nothing that follows
    return Statement((start, end), text, wording)


def _declines(statement: Statement, wording: Wording) -> bool:
    if wording.doubting.isdisjoint(statement.stems):
        return False
    return _only_disclaims(statement, wording) or bool(_refusal(statement.text, wording))


def _only_disclaims(statement: Statement, wording: Wording) -> bool:
    """Whether a short denial speaks of nothing but the source and what is known, in whatever order."""
    if len(statement.stems) > LONGEST_DISCLAIMER or wording.knowing.isdisjoint(statement.stems):
        return False
    return wording.knowing.issuperset(filterfalse(wording.courtesy.__contains__, statement.content))


def _limits_source(part: Statement, wording: Wording) -> bool:
    """Beside a refusal, "the text only lists prices" gives its reason."""
    names_source = not wording.knowing.isdisjoint(part.stems[:3])
    return names_source and not part.numbers and not wording.grammar.stressing.isdisjoint(part.stems[:5])


def _refusal(text: str, wording: Wording) -> re.Match[str] | None:
    return wording.declining.search(text.replace("İ", "I").lower().replace("’", "'"))  # each keeps the length


def _split_around_refusal(response: str, whole: Statement, wording: Wording) -> list[Statement]:
    """Part "it is red, though the text does not say so" into what it claims and what it declines."""
    cuts = {
        whole.start,
        whole.end,
        *(turn.end() for turn in _TURN.finditer(response, whole.start, whole.end)),
    }
    for word in word_pattern(response).finditer(response, whole.start, whole.end):
        if stem(word[0]) in wording.grammar.contrast or stem(word[0]) in wording.guessing:
            cuts.add(word.start())
    if refusal := _refusal(response[whole.start : whole.end], wording):
        at = whole.start + refusal.start()
        comma = max(
            (comma.end() for comma in _COMMA.finditer(response, whole.start, at)), default=whole.start
        )
        # In "size, colour and weight are not stated" the words before the comma are declined too.
        ends_list = not wording.grammar.joining.isdisjoint(stems(response[comma:at])[:1])
        if not (ends_list and stems(refusal[0])[0] in wording.grammar.negation):
            cuts.add(comma)
        if aside := _ASIDE_WITH_FIGURE.search(response, whole.start + refusal.end(), whole.end):
            cuts.add(aside.start(1))
    return [_statement(response, span, wording) for span in pairwise(sorted(cuts))]


def _claims_something(statement: Statement, response: str, wording: Wording) -> bool:
    if statement.text.rstrip("*_ ").endswith(_ASKS_OR_LEADS_IN):
        capitalised = [stem(word) for word in statement.words[1:] if word.istitle()]
        has_name = not wording.grammar.capitalises_nouns and not wording.empty.issuperset(capitalised)
        return has_name or any(number.unit or number.value > SMALL_COUNT for number in statement.numbers)
    if statement.numbers:
        return True
    if (
        _TABLE_RULE.match(response, statement.end)
        or "#" in response[max(statement.start - 2, 0) : statement.start]
    ):
        return False
    polite = sum(map(wording.courtesy.__contains__, statement.content))
    return len(statement.content) - polite > polite // 2


def _outright_answer(
    response: str, query: str, statements: list[Statement], wording: Wording
) -> Statement | None:
    """A "yes" or "no" that adds nothing of its own stands for the question, affirmed or denied."""
    opening = _OUTRIGHT.match(response)
    if not opening or any(statement.numbers or len(statement.content) > 1 for statement in statements):
        return None
    word, asked = stem(opening[1]), stems(query)
    is_closed = not wording.empty.issuperset(asked) and asked[0] not in wording.open_ended
    if not is_closed or (word not in wording.yes and word not in wording.no):
        return None
    answer = Statement((opening.start(1), len(response.rstrip())), query[-LONGEST_QUESTION:], wording)
    answer.denies = word in wording.no
    return answer
