"""What must be copied letter for letter: links, addresses, flags, code, model names and citations."""

import re
from collections.abc import Iterator
from itertools import islice
from typing import Literal, NamedTuple

Form = Literal["link", "email", "phone", "flag", "code", "model"]


class Identifier(NamedTuple):
    """`code` is a name such as `max_retries` or `bucket.put`, and `model` one such as A55 or ER-20417."""

    start: int
    end: int
    text: str
    form: Form


MAX_TRIES = 200

_CODE = re.compile(r"```.*?(?:```|\Z)|`[^`\n]+`", re.DOTALL)
_MAY_HOLD_ONE = re.compile(r"[\d@_`/]|--|\.[a-z]")
# Every repeat is bounded or possessive, and starts only at the edge of a word, so no text is slow to search.
_IDENTIFIER = re.compile(
    r"""(?<![\w@.+/-])(?:
      (?P<email>[\w.+-]{1,64}+@[\w-]{1,63}+(?:\.[\w-]{1,63}+)++)
    | (?P<link>(?:https?://|www\.)[^\s<>()\[\]"'`*|«»“”，。]++
        | (?:[a-z0-9-]{1,63}+\.){1,5}(?:com|org|net|gov|edu|io|example|[a-z]{2}(?=/\w))\b(?!\.?[\w(])
          (?:/[^\s<>()\[\]"'`*|«»“”，。]*+)?)
    | (?P<phone>\+\d(?:[ ()-]{0,2}\d){8,14}+ | \(\d{3,4}\)\ ?\d(?:[ -]?\d){5,7}+
        | 0\d{0,4}+[ -]\d(?:[ -]?\d){5,9}+ | (?:1[ -])?\d{3}-\d{3}-\d{4} | 555-\d{4})(?![\d:]|[.,-]\d)
    | (?P<flag>--[a-z][a-z0-9]*+(?:-[a-z0-9]++)*+)
    | (?P<model>\#\d{3,}+ | [A-Z]{1,8}+-?\d[A-Za-z0-9]*+(?:-[A-Z0-9]++\b)*+ )
    | (?P<code>[A-Za-z][A-Za-z0-9]*+(?:_[A-Za-z0-9]++)++)
    )""",
    re.VERBOSE | re.ASCII,
)
_NAME_IN_CODE = re.compile(
    r"(?<![\w./-])(?:-[A-Za-z]\b(?!-)|/?[A-Za-z]\w*+(?:[./-]\w++)++|[a-z]++[A-Z]\w*+|[A-Za-z]\w*+(?=\())"
)


def code_spans(text: str) -> list[tuple[int, int]]:
    """Where the text has Markdown code, inline or fenced."""
    return [code.span() for code in _CODE.finditer(text)] if "`" in text else []


def find_identifiers(text: str) -> list[Identifier]:
    """Every identifier, in order."""
    if not _MAY_HOLD_ONE.search(text):
        return []
    kept: list[Identifier] = []
    for found in sorted([*_anywhere(text), *_in_code(text)], key=lambda each: (each.start, -each.end)):
        if not kept or found.start >= kept[-1].end:
            kept.append(found)
    return kept


def _anywhere(text: str) -> Iterator[Identifier]:
    for found in _IDENTIFIER.finditer(text):
        written = found[0].rstrip(".,;:!?")
        form: Form = found.lastgroup  # type: ignore[assignment]
        yield Identifier(found.start(), found.start() + len(written), written, form)


def _in_code(text: str) -> Iterator[Identifier]:
    for start, end in code_spans(text):
        for found in _NAME_IN_CODE.finditer(text, start, end):
            yield Identifier(*found.span(), found[0], "flag" if found[0][0] == "-" else "code")


_SCHEME = re.compile(r"\A(?:https?://)?(?:www\.)?")
_PARTS = re.compile(r"[a-z]+|\d+")
_GOES_ON = re.compile(r"[a-z0-9]|[_.-][a-z0-9]")


def find_copy(identifier: Identifier, folded: str) -> tuple[int, int] | None:
    """Where a lower-case text has the identifier, in any usual spelling."""
    key = _SCHEME.sub("", identifier.text.lower()).strip("/#")
    is_exact = identifier.form in ("email", "flag")
    at = -1
    for _ in range(MAX_TRIES):
        if not key or (at := folded.find(key, at + 1)) < 0:
            break
        before, after = folded[at - 1 : at], _GOES_ON.match(folded, at + len(key))
        # A link's start or a module's name stands for itself too, but `--dry` is not `--dry-run`.
        is_cut = after and (len(after[0]) == 1 or (is_exact and after[0][0] != "."))
        if not is_cut and not (before.isascii() and before.isalnum()):
            return at, at + len(key)
    else:
        return at, at + len(key)
    if is_exact or identifier.form == "link":
        return None
    if identifier.form == "phone":  # The codes of the country and the town may be left out.
        pattern = r"[ ().-]{0,2}".join("".join(_PARTS.findall(key))[-7:]) + r"(?!\d)"
    else:  # The keys of data lose their underscores, and "ER-204" is also written "ER 204".
        pattern = r"[\W_]{0,2}".join(_PARTS.findall(key)[:20]) + r"(?![a-z0-9])"
    found = re.search(pattern, folded)
    return found.span() if found and found[0] else None


class Citation(NamedTuple):
    """A mark such as "[2]", "[1, 3]" or "passage 2"."""

    start: int
    end: int
    numbers: tuple[int, ...]


_CITED = r"(?:source|doc|document|passage)s? ?"
_CITATION = re.compile(
    rf"[\[【](?<!\b[a-z].)(?:\^|{_CITED})?\d{{1,3}}(?:[,–-] ?\d{{1,3}}){{0,9}}[\]】](?!\()"
    r"|\bpassages? \d\d?(?:(?:,| and|, and) \d\d?){0,9}\b",
    re.IGNORECASE,
)
_LABEL = re.compile(rf"(?:(?:\A|\n)[ #*(]*|[\[【]\^?|\b(?:{_CITED}|chunk|id|index|ref)[\W_]{{0,4}})\Z")


def find_citations(text: str) -> Iterator[Citation]:
    if "[" in text or "【" in text or "assage" in text:
        for mark in _CITATION.finditer(text):
            yield Citation(*mark.span(), tuple(map(int, re.findall(r"\d+", mark[0]))))


def has_label(number: int, folded: str) -> bool:
    """Whether a lower-case text numbers something so, as "[7]", "passage 7" or a line's first "7." do."""
    places = islice(re.finditer(rf"{number}(?!\d)", folded), 5 * MAX_TRIES)
    return any(_LABEL.search(folded, max(at.start() - 16, 0), at.start()) for at in places)
