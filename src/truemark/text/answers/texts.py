"""Reading a name or a short text as the answer.

Prose often names several candidates, so each clause is read apart: it gives the expected text, gives some
other answer, or gives none. Of those that give one, the first counts, unless a later one plainly restates the
question.
"""

import re
import unicodedata
from collections.abc import Sequence

from truemark.text.answers.asking import root
from truemark.text.answers.finding import MAX_STATEMENT_CHARS, Reader, Said, Statement, Taken, is_list_item
from truemark.text.answers.mentions import DOUBT, SO, Mention, comes_before, is_bare, is_denied
from truemark.text.answers.tidying import OR
from truemark.text.phrases import find_whole
from truemark.text.words import words

MAX_CLAUSES = 8
MAX_WORDS_IN_A_BLANK = 3
ON_TOPIC = 2 / 3  # The share of the question's words that a sentence has when it restates the question.

_ARTICLES = frozenset({"the", "a", "an"})
# What is written or left out at will: in "J. R. R.", "v3.11", "3 : 2" and "\log".
_OPTIONAL = re.compile(
    r"(?=[.v \\])(?:(?<=\b[A-Z])\.(?=[A-Z]\b)|(?<=\b[A-Z])\. (?=[A-Z]\.)|\bv(?=\d+\.\d)|(?<=\d) (?=: ?\d)"
    r"|(?<=\d :) |\\(?=[a-z]{2}))"
)
_PUNCTUATION = re.compile(r"[-–—;!?\"()\[\]*_⟦⟧。，、]|[.,:](?:(?<!\d.)|(?!\d))|'(?:(?<!\w')|(?!\w))")


def plain_words(text: str) -> str:
    """The text in one case, without punctuation between its words or a leading article."""
    parts = _PUNCTUATION.sub(" ", _OPTIONAL.sub("", text)).casefold().split()
    return " ".join(parts[1:] if len(parts) > 1 and parts[0] in _ARTICLES else parts)


_NEXT_CLAUSE = re.compile(
    r"[;；]\s?|,? (?:but|aber|sondern|pero|mais|но|але|nhưng) |, (?:and|yet|und|y|et|а) |[，,](?=[而但])"
    r"| and (?=[a-z]|(?:\w+ ){1,3}(?:is|was|has|[a-z]+ed)\b)"
    r"|(?<=[a-z]) ?— ?(?=(?:\w+ ){1,3}(?:is|was|has)\b)"
)
# What only adds to a clause: brackets, a relative or participial phrase, or an apposition.
_ADDS = (
    r"which|wh[oe]\w*|near|ahead|an?|[a-z]+(?:ed|ing|[ai]d[oa])|que|qui|dont|suivi\w*|gefolgt|котор\w+"
    r"|як[аеиі]\w*|d(?:er|ie|as)(?= (?:mit|in|von|auch|als|im|\d+) )"
)
_ASIDE = re.compile(
    r"\([^()]*\)|\A\W*(?:(?:\w+ed|Born|Built) (?:in|on|at|by|near)|After|Before|When) [^,]*,"
    rf"|, (?:just |[a-z]+ly )?(?:{_ADDS}) (?:[^,]|,(?! (?:is|was|has)\b))*"
    r"|,? (?:with|after|near|alongside) [^,]*"
)
_OTHER_NAME = re.compile(r"(?:known as|called|name(?: of)?|aka|i e|is,)\W*(?:the )?\Z")
_SIDE_FACT = re.compile(r"\b(?:former(?:ly)?|previous(?:ly)?|used to|once|second|next|was the first)\b")
_OTHER_THING = re.compile(r"\b(?:(?:north|south|east|west)(?:ern)?|new|non|anti) \Z")
_LONGER_CODE = re.compile(r"(?<=\d)[.:]\d")
_OR_BEFORE = re.compile(rf"\w(?: {OR} |/|或者?)(?:the |an? )?\Z")
_OR_AFTER = re.compile(
    rf"(?: {OR} |/|或)(?!later|newer|higher)\w|\W{{1,2}}(?:or|but|though|although) {DOUBT}"
    r"|(?:, [^,]{1,30})+,? or "
)
_NAME = r"[A-Z][\w'-]++(?: [A-Z][\w'-]++){0,3}+"
_NAMES_IN_A_ROW = re.compile(rf"\b{_NAME}(?:, {_NAME}){{1,9}},? and {_NAME}")
_AFTER_IS = re.compile(
    r"(?:\b(?:is|was|are|be|by|it's|that's|ist|est|es|là)|[:—]) (?:now |the |el |la |le |der |die |das )?"
    r"([^\W\d][^\s,.]+)",
    re.IGNORECASE,
)
_SUBJECT = re.compile(r"([A-Z]\w+) (?:\w+ ){0,2}?(?:is|was|has|ist|est|es|\w+ed)\b")
_PRONOUN = re.compile(r"\W*(?:it|th(?:at|is)(?! ma| me| le)|he|she|they|es|c'est|це|это)\b", re.I)
_DESCRIBES = re.compile(r"\b(?:is|was) (?:an?|one of) |\A(?:Many|Most|Some|Several)\b")
_PLACE = re.compile(rf"\b(?:in|at|on|from|about) (?:the )?{_NAME}")
_ENDS_IN_A_LABEL = re.compile(r"(?:\b(?:is|was|are)|\b(?:[Ii]t|[Tt]hat)'s) (?!not )\w+\W*\Z")
_FILLER = re.compile(r"\W*(?:sure|ok|okay|hmm|ah|well|yes|no|certainly)\W*\Z|.*:\Z", re.IGNORECASE)


class TextReader(Reader):
    """`wanted` holds every name of the one answer, so that offering two of them is no hedge."""

    def __init__(self, wanted: Sequence[str], question: str) -> None:
        super().__init__(question)
        self.wanted = [plain_words(each) for each in wanted]
        self.is_a_name = not any(each.islower() for each in wanted)

    def read(self, statement: Statement) -> Taken | None:
        if len(statement.written) < 20 + 3 * max(map(len, self.wanted)) and (
            plain_words(statement.written) in self.wanted
        ):
            return _unless_listed(statement, Taken(_shown(statement.written), True, is_direct=True))
        text = statement.text
        mentions = self._mentions(text)
        if len({span for _, span in mentions}) == 1 or len(self.wanted) == 1:
            for form, (start, end) in mentions:
                if comes_before(_OR_BEFORE, form, start) or _OR_AFTER.match(form, end, end + 200):
                    return Taken(_shown(text), False, is_hedge=True, is_direct=True)
        *_, conclusion = SO.split(text)
        answer = self._in_clauses(conclusion, statement, bool(mentions))
        if not answer and conclusion != text:
            answer = self._in_clauses(text, statement, bool(mentions))
        if not answer and statement.is_marked and words(text):
            answer = Taken(_shown(text), False, is_direct=is_bare(text))
        return answer and _unless_listed(statement, answer._replace(is_bold="**" in statement.written))

    def choose(self, said: Said) -> Taken:
        bold = (answer for statement, answer in said if answer.is_bold and not is_list_item(statement))
        return next(bold, None) or self._likeliest([answer for _, answer in said], least=ON_TOPIC)

    def _likeliest(self, answers: list[Taken], least: float = 0) -> Taken:
        """The first, or a later one with more of the question's words, and at `least` that share of them."""
        first, *later = [answer for answer in answers if not self._is_a_side_fact(answer)] or answers
        if first.is_direct or _PRONOUN.match(first.text):
            return first
        # A pronoun goes on about the answer that was given.
        closer = (a for a in later if not _PRONOUN.match(a.text) and self._share_of_focus(a) >= least)
        return max([first, *closer], key=self._share_of_focus)

    def _share_of_focus(self, answer: Taken) -> float:
        return len(self.asked.shared(answer.text) & self.asked.focus) / max(len(self.asked.focus), 1)

    def _is_a_side_fact(self, answer: Taken) -> bool:
        """Whether it only lists candidates, or tells of a former one or a runner-up."""
        is_beside = any(found[0] not in self.question for found in _SIDE_FACT.finditer(answer.text))
        return is_beside or (answer.is_hedge and not answer.is_direct)

    def _in_clauses(self, text: str, statement: Statement, is_mentioned: bool) -> Taken | None:
        clauses = _NEXT_CLAUSE.split(text, MAX_CLAUSES)
        named = [is_mentioned and bool(self._mentions(clause)) for clause in clauses]
        if is_mentioned and not any(named) and self._mentions(text):  # It spans two clauses.
            return Taken(_shown(text), True, is_direct=is_bare(text))
        opens = statement.is_marked or statement.start == 0
        answers = [
            self._in_clause(clause, is_named, opens and place == 0)
            for place, (clause, is_named) in enumerate(zip(clauses, named, strict=True))
        ]
        return self._likeliest(given) if (given := list(filter(None, answers))) else None

    def _in_clause(self, clause: str, is_named: bool, opens: bool) -> Taken | None:
        main = re.sub(", (?=is |was |has )", " ", _ASIDE.sub("", clause)).strip(" ,")
        row = _NAMES_IN_A_ROW.search(main) if is_named and len(self.wanted) == 1 else None
        if row and " and " not in self.wanted[0] and not self._mentions(main.replace(row[0], "")):
            return Taken(row[0], False, is_hedge=True)
        is_aside = is_named and self._is_only_in_an_aside(clause, main)
        if (is_aside or not is_named) and self._names_another(main, opens, is_aside):
            return Taken(_shown(main), False, is_direct=is_bare(main))
        return Taken(_shown(clause), True, is_direct=is_bare(main)) if is_named else None

    def _is_only_in_an_aside(self, clause: str, main: str) -> bool:
        if self._mentions(main) or any(_is_another_name(*mention) for mention in self._mentions(clause)):
            return False
        return any(map(self._mentions, _ASIDE.findall(clause)))  # "Gone with the Wind" is in neither part.

    def _names_another(self, text: str, opens: bool, has_aside: bool) -> bool:
        """Whether a clause without the expected text gives some other answer.

        Any new name does, if the clause `has_aside` that holds the expected text.
        """
        if self.asked.sentence.startswith("Who"):
            text = _PLACE.sub("", text)
        new = [word for word in self.asked.content(text) if root(word) not in self.asked.roots]
        if not new or _FILLER.match(text):
            return False
        is_filled_in = new[-1] in text.rpartition(": ")[2]  # A field's name is no answer.
        is_like_it = not (self.is_a_name and new[-1].islower())
        if opens and is_bare(text) and is_filled_in and is_like_it and not text.endswith("!"):
            return True
        first = words(text)[0]
        names = [word for word in new if word[0].isupper() and word != first]
        if (has_aside and names) or any(found[1] in names for found in _AFTER_IS.finditer(text)):
            return True
        shared, label = self.asked.shared(text), not self.is_a_name and _ENDS_IN_A_LABEL.search(text)
        if not shared or _DESCRIBES.search(text):
            return bool(label and opens and _PRONOUN.match(text))
        subject = _SUBJECT.match(text)
        may_be_one = not (self.is_a_name and all(word.islower() or word.isdecimal() for word in new))
        fills_a_blank = len(new) <= MAX_WORDS_IN_A_BLANK and may_be_one
        is_on_topic = len(shared) / len(self.asked.roots) >= ON_TOPIC
        return bool(label or (subject and subject[1] in new) or (is_on_topic and (names or fills_a_blank)))

    def _mentions(self, text: str) -> list[tuple[str, tuple[int, int]]]:
        return [place for wanted in self.wanted for place in _places(wanted, text)]


def _is_another_name(form: str, span: tuple[int, int]) -> bool:
    """Whether it reads "better known as X", or "(X)"."""
    start, end = span
    return comes_before(_OTHER_NAME, form, start) or form[start - 1 : start] + form[end : end + 1] == "()"


def _shown(text: str) -> str:
    return text.strip(' .,*"')


def _unless_listed(statement: Statement, answer: Taken) -> Taken:
    """A bare name in a list of bare names is one candidate among them."""
    if statement.is_marked or not (is_list_item(statement) and is_bare(statement.text)):
        return answer
    near = statement.reply[max(statement.start - 60, 0) : statement.start + len(statement.written) + 60]
    items = re.findall(r"^[-*•] ([^:\n]+)$", near, re.MULTILINE)
    return Taken(", ".join(items), False, is_hedge=True) if sum(map(is_bare, items)) > 1 else answer


def _places(wanted: str, text: str) -> list[tuple[str, tuple[int, int]]]:
    """Where the sentence asserts the text, each with the sentence as it was searched."""
    form = re.sub(r"[-–_\"*⟦⟧]|\.(?!\d)", " ", _OPTIONAL.sub("", text)).casefold()
    # People often type a name without its accents.
    if wanted.isascii() != form.isascii():
        wanted, form = _unaccented(wanted), _unaccented(form)
    if wanted.partition(" ")[0] not in form:
        return []
    form = " ".join(form.split())
    if " " in wanted and not any(find_whole(wanted, form)):
        form = plain_words(form)
    return [
        (form, span)
        for span in find_whole(wanted, form)
        if not is_denied(form, Mention(*span, ""))
        and not comes_before(_OTHER_THING, form, span[0])
        and not _LONGER_CODE.match(form, span[1])
    ]


def _unaccented(text: str) -> str:
    return re.sub("[\u0300-\u036f]", "", unicodedata.normalize("NFD", text[:MAX_STATEMENT_CHARS]))
