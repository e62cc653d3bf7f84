"""Reading yes or no, the letter of an option, or one of the labels that a prompt lists, as the answer."""

import re
from functools import cached_property

from truemark.text.answers.finding import MAX_STATEMENT_CHARS, Reader, Said, Statement, Taken
from truemark.text.answers.mentions import (
    DENIED_BEFORE,
    Mention,
    comes_before,
    concluded,
    hedge_at,
    is_denied,
    same_meaning,
)
from truemark.text.answers.tidying import OR
from truemark.text.phrases import find_whole
from truemark.text.words import stems

_YES = "yes yeah yep так да ja oui sí sì sim tak evet có vâng 是的 是 对 はい 네 예 نعم हाँ हां"
_NO = "no nope ні нет nein non não nie hayır không 不是 否 不对 不 いいえ 아니요 아니오 لا नहीं"
_PREDICATES = (
    ("true", "false"),
    ("valid", "invalid"),
    ("plausible", "implausible"),
    ("correct", "incorrect"),
    ("wahr", "falsch"),
    ("vrai", "faux"),
    ("verdadero", "falso"),
    ("верно", "неверно"),
    ("правда", "неправда"),
    ("đúng", "sai"),
    ("正确", "错误"),
)
POLARITY = {
    **dict.fromkeys([*_YES.split(), *(yes for yes, _ in _PREDICATES)], "yes"),
    **dict.fromkeys([*_NO.split(), *(no for _, no in _PREDICATES)], "no"),
}
_POLAR = re.compile(
    rf"(?<![\w'-])(?:{'|'.join(sorted(POLARITY, key=len, reverse=True))})(?![\w'])", re.IGNORECASE
)
# "No" is an answer before a pause or a subject, and not in "no one" or "no reason".
_STANDS_ALONE = re.compile(
    rf"\s*(?:[^\w\s-]|- |\Z)| (?:and|{OR}|it|I|you|he|she|we|they|the|that|this|there)\b"
)
_OFFERED_WITH_YES = re.compile(rf"\b(?:yes|ja|oui|sí|да|так) (?:{OR}|and) \Z", re.IGNORECASE)
_VERDICT = re.compile(
    r"\W*(?:this|that|it|(?:the|this|that) (?:statement|claim))(?: is|'s) \Z", re.IGNORECASE
)
_AUXILIARIES = "do|does|did|is|are|was|were|can|could|will|would|should|has|have"
_PRONOUNS = frozenset(stems("it they he she"))
_EMPHATIC = frozenset(stems("absolutely indeed definitely"))
_FILLERS = "so therefore thus hence a an the actually really quite exactly certainly unfortunately sadly"
_EMPTY = _EMPHATIC | frozenset(stems(f"{_AUXILIARIES} {_FILLERS} at all in fact of course"))
_CLAUSE_END = re.compile(r"[,;:] | ?— ?")


class YesNoReader(Reader):
    def __init__(self, wanted: str, question: str) -> None:
        super().__init__(question)
        self.wanted = POLARITY[wanted]
        in_use = {wanted, *(word.lower() for word in _POLAR.findall(question))}
        self.predicates = {word for pair in _PREDICATES if in_use.intersection(pair) for word in pair}

    def read(self, statement: Statement) -> Taken | None:
        text = statement.text
        mentions = [m for found in _POLAR.finditer(text) if (m := self._mention(statement, found))]
        if not mentions:
            return next(filter(None, map(self._restated, reversed(_CLAUSE_END.split(text)))), None)
        first = mentions[0]
        pauses = re.match(r"[\"')]* ?(?:[,.!:;(–—，。！、-]|\Z)", text[first.end :])
        is_direct = statement.opens_with(first.start) and bool(
            pauses or not text[: first.end].lower().endswith(tuple(self.predicates))
        )
        is_direct |= bool(pauses and statement.start == 0 and _VERDICT.match(text, 0, first.start))
        bold = [mention for mention in mentions if statement.is_bold(mention.start)]
        taken = first if is_direct else (bold or mentions)[-1]
        return hedge_at(text, mentions, taken, same_meaning) or Taken(
            text[taken.start : taken.end], taken.meaning == self.wanted, False, is_direct, taken in bold
        )

    def _restated(self, text: str) -> Taken | None:
        """ "Vina does not tell the truth" answers "Does Vina tell the truth?" with no."""
        if not self._claim or text.endswith("?"):
            return None
        every = stems(re.sub(r"\b(?:ca|wo)n't\b|\bcannot\b|n't\b", " not", text))
        said = [each for each in every if each not in _EMPTY and each != "not"]
        if said and said[0] in _PRONOUNS:  # "They do not", and "it is prime" for "Is 7 a prime number?"
            rest = said[1:]
            starts = range(1, len(self._claim))
            is_claim = any(rest in (self._claim[at:], self._claim[at:-1]) for at in starts)
            is_claim |= not rest and len(every) > 1
        elif said:
            is_claim = self._claim in (said, said[:-1]) or (len(said) > 1 and said == self._claim[:-1])
        else:  # "Not at all" and "Absolutely".
            is_claim = "not" in every or not _EMPHATIC.isdisjoint(every)
        meaning = "no" if "not" in every else "yes"
        return Taken(text.strip(" ."), meaning == self.wanted) if is_claim else None

    @cached_property
    def _claim(self) -> list[str]:
        asked = re.findall(rf"\b(?i:{_AUXILIARIES}) ([^.,?\n]{{1,200}})\?", self.question)
        claim = stems("".join(asked[-1:]))
        # The answer to "Is it not so?" could be either word.
        return [] if "not" in claim else [each for each in claim if each not in _EMPTY]

    def _mention(self, statement: Statement, found: re.Match[str]) -> Mention | None:
        text, word, (start, end) = statement.text, found[0].lower(), found.span()
        if word not in POLARITY:
            return None
        if word not in self.predicates and not comes_before(_OFFERED_WITH_YES, text, start):
            is_particle = not any(word in pair for pair in _PREDICATES)
            if not (_STANDS_ALONE.match(text, end) and (is_particle or statement.opens_with(start))):
                return None
        if denial := DENIED_BEFORE.search(text, max(start - 40, 0), start):
            return Mention(denial.start(), end, "no" if POLARITY[word] == "yes" else "yes")
        return Mention(start, end, POLARITY[word])


_LABEL = re.compile(r"(?:^|(?<=\s))[(\[]?([A-Za-zА-Е])(?:[)\]]|[.:](?=\s))[ \t]*", re.MULTILINE)


def options_in(prompt: str) -> dict[str, str]:
    """By letter, the options of the prompt's last question. Worked examples may come before it."""
    run: list[re.Match[str]] = []
    last = run
    for label in _LABEL.finditer(prompt):
        if run and ord(label[1]) == ord(run[-1][1]) + 1:
            run.append(label)
            last = run
        elif label[1] in "AaА" and not (run and prompt[run[-1].end() : label.start()].count("\n") == 0):
            run = [label]
    ends = [*(label.start() for label in last[1:]), len(prompt)]
    return {
        label[1].upper(): prompt[label.end() : end].partition("\n")[0].strip(" ,;.")
        for label, end in zip(last, ends, strict=False)
    }


_LETTER = re.compile(
    r"(?<![A-Za-zÀ-ӿḀ-ỿ\d'°/_-])[A-Za-zА-Е](?![A-Za-zÀ-ӿḀ-ỿ\d_+]|['.-]\w| ?=)|(?<=\b[A-Z]/)[A-Z]\b"
)
# These capitals are also words, unless what follows shows them to be names.
_ALSO_WORDS = "AIАВOYE"
_AS_A_NAME = re.compile(
    rf"(?! [^\W\d])| (?:{OR}|is|was|and|as|seems|looks|fits|would|best|only|ist|est|es|là)\b", re.IGNORECASE
)
_LOOKALIKES = str.maketrans("АВС", "ABC")
_REJECTS = re.compile(
    r"\b(?:incorrect|wrong|not (?:correct|right|the)|eliminated|ruled out|(?:no|little) sense|falsch|sai"
    r"|incorrect[aeo]|fau(?:x|sse)|errad[ao]|не(?:верн|верен|правильн|вірн)\w*)\b|错误|不正确|[❌✗✘]",
    re.IGNORECASE,
)
_AFFIRMS = re.compile(
    r"\b(?:is|seems) (?:the )?(?:only )?(?:correct|right|best|answer)\b"
    r"|[-–—:(.] ?(?:correct|yes|true)\b|[✅✓✔]",
    re.IGNORECASE,
)
_VERDICT_ON_LINE = re.compile(r"(?:[✅✓✔]|\. \W*(?:correct|yes|true))\W*\Z", re.IGNORECASE)
_COPULA = re.compile(r"\b(?:is|it's)(?: an?| the)? \"?\Z")
_LABELLED_LINE = re.compile(r"\W{0,6}(?:option )?(\w)(?:[).:]|\*\*| [-–—])", re.IGNORECASE)


class ChoiceReader(Reader):
    def __init__(self, wanted: str, question: str) -> None:
        super().__init__(question)
        self.wanted, self.is_lower = wanted.upper(), wanted.islower()
        options = options_in(question)
        self.options = options if self.wanted in options else {}

    def read(self, statement: Statement) -> Taken | None:
        text = statement.text
        everything = self._mentions(statement)
        mentions = [mention for mention in everything if not is_denied(text, mention)]
        mentions = mentions if statement.is_marked else concluded(text, mentions)
        if not mentions or (not statement.is_marked and _REJECTS.search(text) and len(everything) == 1):
            return None
        letters = [m for m in mentions if m.end - m.start == 1 and text[m.start].isalpha()]
        bold = [m for m in mentions if statement.is_bold(m.start)]
        is_direct = statement.opens_with(mentions[0].start)
        if not (is_direct and statement.is_marked) and (affirmed := _AFFIRMS.search(text)):
            taken = next((m for m in reversed(mentions) if m.end <= affirmed.start() + 1), mentions[0])
        elif is_direct or statement.is_marked:
            taken = mentions[0]
        else:
            figures = [m for m in mentions if text[m.start].isdecimal()]
            named = [m for m in mentions if comes_before(_COPULA, text, m.start)]
            taken = (bold or letters or figures or named[:1] or mentions[:1])[-1]
        # "(B) Paris or (C) Rome" offers the second after either name of the first.
        for each in [taken, *[m for m in mentions if m.meaning == taken.meaning][:2]]:
            if hedge := hedge_at(text, mentions, each, same_meaning):
                return hedge
        if len(mentions) > 1 and (clash := _clash(text, *mentions[:2])):
            return clash
        said = text[taken.start : taken.end]
        shown = said if len(said) == 1 or said.upper() == taken.meaning else f"{said} ({taken.meaning})"
        return Taken(shown, taken.meaning == self.wanted, False, is_direct, taken in bold)

    def _mentions(self, statement: Statement) -> list[Mention]:
        """Letters and options' texts, in order. Of two that overlap, the earlier and longer one counts."""
        text = statement.text
        found = [m for letter in _LETTER.finditer(text) if (m := self._letter(statement, letter))]
        lower = text.lower()
        for letter, option in self.options.items():
            if len(lower) == len(text) and (name := re.sub("^(?:the|an?) ", "", option.lower())):
                found += [Mention(*span, letter) for span in find_whole(name, lower)]
        mentions: list[Mention] = []
        for mention in sorted(found, key=lambda each: (each.start, -each.end)):
            if not mentions or mention.start >= mentions[-1].end:
                mentions.append(mention)
        return mentions

    def _letter(self, statement: Statement, found: re.Match[str]) -> Mention | None:
        text, (start, end) = statement.text, found.span()
        letter = found[0].upper().translate(_LOOKALIKES) if self.wanted.isascii() else found[0].upper()
        if letter not in self.options and (self.options or letter > max(self.wanted, "R")):
            return None
        if text.startswith("A: Let", start):
            return None  # The "A:" that follows a prompt's "Q:".
        if found[0].islower():
            is_set_off = (
                text[end : end + 1] == ")" and not text[max(start - 2, 0) : max(start - 1, 0)].isalpha()
            )
            ends = not text[end:].strip(" .!\"'") and (self.is_lower or statement.opens_with(start))
            if not (is_set_off or ends):
                return None
        elif found[0] in _ALSO_WORDS and not _AS_A_NAME.match(text, end):
            is_mid_sentence = re.search(r"\w[ ,]+\Z", text[max(start - 4, 0) : start])
            if found[0] == "I" or not is_mid_sentence:
                return None
        return Mention(start, end, letter)

    def choose(self, said: Said) -> Taken:
        if affirmed := [answer for statement, answer in said if _is_affirmed(statement)]:
            return affirmed[-1]
        labels = [_LABELLED_LINE.match(statement.written) for statement, _ in said]
        listed = list(dict.fromkeys(label[1].upper() for label in labels if label))
        if len(listed) < 2 or listed != sorted(listed):
            return super().choose(said)
        # The reply walks through the options, and no line of that walk is its answer.
        if rest := [each for each in said if not _LABELLED_LINE.match(_line_of(each[0]))]:
            return super().choose(rest)
        bold = [answer for _, answer in said if answer.is_bold]
        return bold[0] if len(bold) == 1 else Taken(", ".join(listed), False, is_hedge=True)


def _clash(text: str, letter: Mention, name: Mention) -> Taken | None:
    """The hedge, if one option's letter is given with the text of another."""
    is_label = letter.end - letter.start == 1 and re.fullmatch(r"[).:]+ ", text[letter.end : name.start])
    if is_label and name.meaning != letter.meaning and not text[name.end :].strip(" ."):
        return Taken(text.strip(" ."), False, is_hedge=True, is_direct=True)
    return None


def _is_affirmed(statement: Statement) -> bool:
    """The tick or the "Correct" for an option may come a sentence later on its line."""
    opens_line = statement.reply[statement.start - 1 : statement.start] in ("", "\n")
    is_an_option = opens_line and _LABELLED_LINE.match(statement.written)
    ending = _VERDICT_ON_LINE.search(_line_of(statement)[-20:]) if is_an_option else None
    return bool(ending or _AFFIRMS.search(statement.text))


def _line_of(statement: Statement) -> str:
    start = statement.reply.rfind("\n", 0, statement.start) + 1
    return statement.reply[start : start + MAX_STATEMENT_CHARS].partition("\n")[0]


_WORD = r"[\"']?\b[\w-]{2,30}\b[\"']?"
_LABELS = re.compile(rf"{_WORD}(?:(?:, {_WORD}){{0,40}},? or {_WORD}|(?:(?:, | ?[/|] ?){_WORD}){{2,40}})")
_ASKS_FOR_A_LABEL = re.compile(
    rf"classif|categor|\b(?:label|sentiment|intent|one of:|one word)|\bone {_WORD}: {_WORD},", re.IGNORECASE
)
_LABEL_FIELD = re.compile(
    r"\W{0,6}(?:class|classification|category|label|sentiment|intent)\W{0,2}:", re.IGNORECASE
)


def labels_in(prompt: str, wanted: str) -> list[str]:
    """The one-word labels that the prompt lists with this one, as in "positive, negative or neutral"."""
    for found in _LABELS.finditer(prompt.lower()) if _ASKS_FOR_A_LABEL.search(prompt) else ():
        labels = [word for word in re.findall(r"[\w-]+", found[0]) if word != "or"]
        if wanted.lower() in labels and "not" not in labels:
            return labels
    return []


class LabelReader(ChoiceReader):
    """A choice among options that have names and no letters."""

    def __init__(self, wanted: str, question: str) -> None:
        super().__init__(wanted, question)
        self.options = {label.upper(): label for label in labels_in(question, wanted)}

    def choose(self, said: Said) -> Taken:
        filled = [answer for statement, answer in said if _LABEL_FIELD.match(statement.written)]
        return filled[-1] if filled else super().choose(said)
