"""Reading a list of items, or a run of brackets, as the answer."""

import re
from collections.abc import Sequence

from truemark.text.answers.finding import Reader, Statement, Taken, marks

MAX_ITEM_WORDS = 4

BRACKETS = re.compile(r"[(\[{<>}\])](?: ?[(\[{<>}\])])*")


class BracketsReader(Reader):
    def __init__(self, wanted: str, question: str) -> None:
        super().__init__(question)
        self.wanted = wanted.replace(" ", "")

    def read(self, statement: Statement) -> Taken | None:
        if not (runs := BRACKETS.findall(statement.text)):
            return None
        run = runs[0] if statement.is_marked else max(reversed(runs), key=len)
        # The reply may give the whole sequence, of which the question holds the start.
        start = (BRACKETS.findall(self.question) or [""])[-1].replace(" ", "")
        return Taken(
            run, run.replace(" ", "") in (self.wanted, start + self.wanted), is_direct=statement.is_marked
        )


_WORD = r"\w[\w&'-]*+"
_ITEM = rf"{_WORD}(?: {_WORD}){{0,{MAX_ITEM_WORDS - 1}}}"
_AND = r"(?:and|und|et|y|e|і|й|та|и|và|&)"
_BULLET = re.compile(r" {0,8}(?:[-•+*]|\(?\d{1,3}[.)]) +(.*)")
_REMARK = re.compile(r" ?\([^()\n]{0,80}\)")
_GAP = re.compile(rf"(?:[ \n]?[,;、>→<]|[ \n]?->)?[ \n]{{0,2}}(?P<closes>{_AND} )?(?:the )?")
_OPENS = r"(?::|\b(?:are|is|were|includes?|(?:consists?|up) of))\s+|[\[{\x00]"
_ITEM_BEFORE = re.compile(rf"(?:{_OPENS})({_ITEM}), \Z|\b(\d+), \Z")
_ITEM_AFTER = re.compile(
    rf"(?:,? {_AND} |, (?!(?:in|which|respectively|so|as|from|with|all|\w+ing(?= \w))\b))({_ITEM})"
    rf"(?=[.,⟧\]}}\n]|\Z)"
    r"| (\w+)[.⟧]?(?:\n|\Z)"
)
_ASKS_FOR_A_SET = re.compile(r"\b(?:name|list|which|what are|find|all)\b", re.IGNORECASE)
_ASKS_FOR_AN_ORDER = re.compile(r"order|sort|rank|sequence|arrange|first|next|alphabet|\b\w+est to", re.I)


def items_of(expected: str, question: str) -> list[str]:
    """The items of an expected list: three or more between commas, or sorted words. Otherwise none."""
    items = re.split(r", ?(?:and )?", expected.rstrip("."))
    if len(items) > 2 and all(re.fullmatch(_ITEM, item) for item in items):
        return [item.casefold() for item in items]
    words = expected.replace(",", " ").split()
    is_long = len(words) > (1 if "sort" in question.lower() else 2)
    is_sorted = expected.islower() and words == sorted(words)
    return words if is_long and is_sorted and words[0] not in ("a", "an") else []


class ListReader(Reader):
    """Items on one line or several. Their order counts, unless the question only asks which they are."""

    def __init__(self, wanted: Sequence[str], question: str) -> None:
        super().__init__(question)
        self.wanted = list(wanted)

    def final_answer(self, reply: str) -> Taken | None:
        mark = next(marks(reply), None)
        text = _on_one_line(reply[mark.start if mark else 0 :]).casefold()
        known = "|".join(map(re.escape, sorted(set(self.wanted), key=len, reverse=True)))
        runs: list[list[re.Match[str]]] = []
        for item in re.finditer(rf"(?<![\w-])(?<!\d[./])(?:{known})(?!\w|[./]\d)", text):
            if runs and _GAP.fullmatch(text, runs[-1][-1].end(), item.start()):
                runs[-1].append(item)
            else:
                runs.append([item])
        if not runs:
            return None
        run = max(runs if mark else reversed(runs), key=lambda run: min(len(run), len(self.wanted)))
        listed = _with_extras(run, text)
        is_a_set = _ASKS_FOR_A_SET.search(self.question) and not _ASKS_FOR_AN_ORDER.search(self.question)
        is_right = sorted(listed) == sorted(self.wanted) if is_a_set else listed == self.wanted
        return Taken(", ".join(listed), is_right)


def _on_one_line(text: str) -> str:
    """With each run of bullets as one line of items, without what is said about each. NUL opens that line."""
    lines: list[list[str]] = []
    is_open = False
    for line in filter(str.strip, _REMARK.sub("", re.sub(r'\*\*|"', "", text)).splitlines()):
        if bullet := _BULLET.match(line):
            item = re.split(r": | [-–—] ", bullet[1], maxsplit=1)[0].strip(" .,")
            if is_open:
                lines[-1].append(item)
            else:
                lines.append([f"\0{item}"])
        else:
            lines.append([line])
        is_open = bool(bullet)
    return "\n".join(map(", ".join, lines))


def _with_extras(run: list[re.Match[str]], text: str) -> list[str]:
    """The run's items, with any unexpected item that the same list has just before or after them."""
    start, end = run[0].start(), run[-1].end()
    last_gap = text[run[-2].end() : run[-1].start()] if len(run) > 1 else ""
    before = _ITEM_BEFORE.search(text, max(start - 80, 0), start)
    after = None if re.search(rf" {_AND} ", last_gap) else _ITEM_AFTER.match(text, end)
    # A word after a mere space is an item only of a list with no commas that no sentence leads into.
    if after and after[2] and (last_gap != " " or text[max(start - 2, 0) : start].strip()[-1:].isalpha()):
        after = None
    first, last = ([extra[1] or extra[2]] if extra else [] for extra in (before, after))
    return [*first, *(item[0] for item in run), *last]
