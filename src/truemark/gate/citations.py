"""Find a response's citations, the passages that they name and the words that they stand behind."""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from pathlib import PurePath
from typing import TYPE_CHECKING, NamedTuple, TypeVar

from truemark.gate.context import Context
from truemark.gate.evidence import Index, search_words
from truemark.gate.values import DIGITS, Spans, Status, Value
from truemark.gate.wording import wording_of
from truemark.text.grammar import grammars
from truemark.text.identifiers import Citation as Numbered
from truemark.text.identifiers import code_spans, find_citations, has_label
from truemark.text.sentences import Span
from truemark.text.words import stems

if TYPE_CHECKING:
    from truemark.gate.claims import Sentence

MAX_RANGE = 20  # passages in "[1-3]"
MAX_TITLES_COMPARED = 1000
MAX_TEXT_SEARCHES = 200  # of the whole context, for one response
MIN_CLAIM_WORDS = 2  # with fewer before it, as in "According to [1]", a citation is for what follows
MAX_RIVALS = 3

SOURCE_WORD = (
    r"(?:sources?|references?|refs?|documents?|docs?|passages?|chunks?|citations?|context"
    r"|quellen?|fuentes?|fontes?|джерел[оа]|источники?|nguồn|来源|出处|出典)(?![^\W\d_])"
)
_MARK = re.compile(
    rf"""\[\^?(?P<square>[^\[\]\n]{{1,120}})\](?!\() | 【(?P<wide>[^【】\n]{{1,120}})】
    | [(（](?P<round>[^()（）\[\]\n]{{1,120}})[)）]
    | (?:^|(?<=[.!?]\ ))[*_]{{0,2}}(?P<line>{SOURCE_WORD}[*_]{{0,2}}[:：][^\[【(\n]{{1,120}})$""",
    re.VERBOSE | re.MULTILINE | re.IGNORECASE,
)
_LEAD = re.compile(rf"(?i)(?:see )?{SOURCE_WORD}[*_]*(?: id)? ?(?P<colon>[:：])?[*_\s]*")
_NUMBERS = re.compile(r"(?i)[d#]?(\d{1,3})(?: ?[-–] ?(\d{1,3}))?(?:†.*)?")
_SEPARATOR = re.compile(r"\s*[,;，、]\s*(?:and )?| and | & ")
_LOCATOR = re.compile(r"(?i)(?:pp?\.|pages?|sec(?:tion|\.)|§|para(?:graph|\.)|lines?) ?[\d.–-]+")
# These words are verbs too, as in "we source 3 kinds", so only some places count.
_IN_PROSE = re.compile(
    r"(?:(?i:\b(?:according to|in|from|per) )|(?=[DS]\w+ \d\d? (?:also )?[a-z]+s\b))"
    r"(?P<name>\b(?i:doc|document|source) (?P<number>\d\d?))\b(?![%-]|[.,/]\d)"
)
_REST_OF_LINE = re.compile(r":? ([^\n]{1,120})$", re.MULTILINE)
_VARIABLE = re.compile(r"(?i)\b[a-z]\Z")  # as in x[1]
_LETTERS = re.compile(r"[^\W\d_]+")
_Key = TypeVar("_Key", str, int)


@dataclass(frozen=True, slots=True)
class Citation(Value):
    """`sources` are places in `Context.sources`; there are none where it cannot be told what is meant.

    A mark such as "[2]" is no part of its sentence, as "passage 2 says" is.
    """

    sources: frozenset[int] = frozenset()
    is_mark: bool = True


class _Named(NamedTuple):
    status: Status
    sources: frozenset[int] = frozenset()


_MISSING, _UNCLEAR = _Named("wrong"), _Named("stated")


def without(citations: Sequence[Value], text: str, offset: int = 0) -> str:
    """The text, which starts at `offset` of the response, with spaces in place of its citations."""
    parts, at = [], 0
    for citation in citations:
        start, end = citation.start - offset, min(citation.end - offset, len(text))
        parts += [text[at:start], " " * (end - start)]
        at = end
    return "".join([*parts, text[at:]])


class Names:
    """The names by which a context's passages can be cited: number, id, label, title and file."""

    def __init__(self, context: Context) -> None:
        self._context = context
        self._searches = 0

    def citations(self, response: str) -> list[Citation]:
        """In order."""
        self._searches = 0
        code, marks = Spans(code_spans(response)), list[Citation]()
        for mark in _MARK.finditer(response):
            is_free = not code.overlap(*mark.span()) and (not marks or marks[-1].end <= mark.start())
            if is_free and (named := self._read(mark)) and not self._is_copied(mark):
                marks.append(self._citation(response, *self._with_its_entry(mark, named), is_mark=True))
        taken = Spans((mark.start, mark.end) for mark in marks)
        in_prose = (
            self._citation(response, (each.start, each.end), self._numbered(each.numbers), is_mark=False)
            for each in self._in_prose(response)
            if not (taken.overlap(each.start, each.end) or code.overlap(each.start, each.end))
        )
        return sorted([*marks, *in_prose], key=lambda citation: citation.start)

    def _in_prose(self, response: str) -> Iterator[Numbered]:
        """The context may itself speak of a "document 2" that is none of its passages."""
        yield from (each for each in find_citations(response) if response[each.start].isalpha())
        for found in islice(_IN_PROSE.finditer(response), MAX_TEXT_SEARCHES):
            if found["number"] in self._ids or found["name"].lower() not in self._context.searched("").folded:
                yield Numbered(*found.span("name"), (int(found["number"]),))

    def _citation(self, response: str, span: Span, named: _Named, *, is_mark: bool) -> Citation:
        fault = f'"{response[slice(*span)]}" cites no passage of the {len(self._context.sources)} given'
        fault = fault if named == _MISSING else ""
        return Citation(*span, "citation", named.status, fault=fault, sources=named.sources, is_mark=is_mark)

    def _with_its_entry(self, mark: re.Match[str], named: _Named) -> tuple[Span, _Named]:
        """An entry of a list of references, "[1] Returns", is all citation, and is about no one claim."""
        starts_a_line = not mark.string[max(mark.start() - 3, 0) : mark.start()].split("\n")[-1].strip("-* ")
        rest = _REST_OF_LINE.match(mark.string, mark.end()) if starts_a_line else None
        if rest and any(self._is_only_a_name(rest[1], source) for source in named.sources):
            return (mark.start(), rest.end()), _UNCLEAR
        return mark.span(), named

    def _is_only_a_name(self, text: str, source: int) -> bool:
        return set(stems(text)) <= set(stems(" ".join(self._context.sources[source].names)))

    def _is_copied(self, mark: re.Match[str]) -> bool:
        """Whether the context has the same bracket after the same word, as in "press [5]" or "argv[2]"."""
        before = re.search(r"\w{2,} ?\Z", mark.string[max(mark.start() - 12, 0) : mark.start()])
        return before is not None and self._has(before[0][1:] + mark[0])  # its first letter may be a capital

    def _has(self, text: str) -> bool:
        self._searches += 1
        return self._searches <= MAX_TEXT_SEARCHES and text in self._context.text

    def _read(self, mark: re.Match[str]) -> _Named | None:
        """None if the brackets hold no citation."""
        form = mark.lastgroup or ""
        inside = mark[form].strip("*_. ")
        lead = _LEAD.match(inside)
        is_labelled = bool(lead and lead["colon"])
        if form == "round" and not lead:  # "(2)" is an item and "(Returns)" an aside, but "(d2)" is an id
            may_be_an_id = inside[:1].isalpha() and DIGITS.search(inside) and _shape(inside) in self._shapes
            is_a_file = self._is_like_their_files(inside) and _key(inside) in self._by_key
            return self._by_name(inside) if may_be_an_id or is_a_file else None
        before = mark.string[max(mark.start() - 2, 0) : mark.start()]
        if form == "square" and not lead and _VARIABLE.search(before):
            return None
        if not inside.isdecimal() and (whole := self._by_key.get(_key(inside))):
            return _Named("stated", whole)
        parts = [part for part in _SEPARATOR.split(inside) if part and not _LOCATOR.fullmatch(part)]
        named = [self._part(part, is_labelled=is_labelled) for part in parts]
        found = [each for each in named if each]
        if not found or (len(found) < len(named) and not is_labelled):
            return None
        if not lead and len(parts) > 1 and _MISSING in found and self._is_a_list_of_numbers(parts, found):
            return None
        return _together(found)

    def _is_a_list_of_numbers(self, parts: list[str], named: list[_Named]) -> bool:
        """It starts where no citation would, or one line of the context has all of its numbers."""
        if not all(map(str.isdecimal, parts)):
            return False
        lines = self._context.lines_with(set(parts))
        are_stated = set.intersection(*(set(lines.get(part, ())) for part in parts))
        return bool(are_stated) or named[0] == _MISSING or parts[0] == "0"

    def _part(self, part: str, *, is_labelled: bool) -> _Named | None:
        lead = _LEAD.match(part)
        name = part[lead.end() :].strip("\"'“”*_ ") if lead else part
        if lead and (whole := self._by_key.get(_key(part))):  # an id such as "doc-2"
            return _Named("stated", whole)
        if numbers := _NUMBERS.fullmatch(name):
            if name[0].isalpha() and (_key(name) in self._by_key or _shape(name) in self._shapes):
                return self._by_name(name)
            first, last = int(numbers[1]), int(numbers[2] or numbers[1])
            return self._numbered(range(first, last + 1)) if 0 <= last - first < MAX_RANGE else None
        if "†" in name:
            return _UNCLEAR
        return self._by_name(name) or (self._by_title(name) if is_labelled else None)

    def _by_name(self, name: str) -> _Named | None:
        """A name that no passage has is a citation only if it is made like their ids or files."""
        if sources := self._by_key.get(_key(name)):
            return _Named("stated", sources)
        is_alike = _shape(name) in self._shapes or self._is_like_their_files(name)
        return _MISSING if is_alike and not self._has(name) else None

    def _is_like_their_files(self, name: str) -> bool:
        return PurePath(name).suffix.lower() in self._extensions

    def _by_title(self, name: str) -> _Named | None:
        """What follows "Source:" may be a part of a title, or more than it."""
        words = set(stems(name)) - grammars()["en"].function - wording_of("en").framing
        if not words:
            return _UNCLEAR
        if alike := {source for title, source in self._titles if title <= words or words <= title}:
            return _Named("stated", frozenset(alike))
        if not self._titles and not self._ids:
            return None
        are_all_titled = all(source.title for source in self._context.sources)
        is_described = not are_all_titled and self._context.lines_with(words)
        return None if is_described or self._has(name) else _MISSING

    def _numbered(self, numbers: Sequence[int]) -> _Named:
        return _together([self._number(number) for number in numbers])

    def _number(self, number: int) -> _Named:
        context = self._context
        sources = self._by_key.get(str(number), frozenset()) | self._by_place.get(number or 1, frozenset())
        if sources := sources or self._by_number_in_id.get(number, frozenset()):
            return _Named("stated", sources)
        self._searches += 1
        searched = context.searched("")
        if self._searches <= MAX_TEXT_SEARCHES and not self._ids and has_label(number, searched.folded):
            return _UNCLEAR
        may_be_many = context.is_one_text and len(context.sources) == 1 and number <= searched.sentence_count
        return _Named("absent") if may_be_many else _MISSING

    @cached_property
    def _ids(self) -> set[str]:
        return {source.id for source in self._context.sources if source.id}

    @cached_property
    def _shapes(self) -> set[str]:
        return {shape for name in self._ids if (shape := _shape(name))}

    @cached_property
    def _extensions(self) -> set[str]:
        files = (name for source in self._context.sources for name in source.files if "://" not in name)
        return {ending for name in files if (ending := PurePath(name).suffix.lower())[1:].isalpha()}

    @cached_property
    def _by_key(self) -> dict[str, frozenset[int]]:
        named = ((_key(name), place) for place, source in self._sources() for name in source)
        return _grouped((key, place) for key, place in named if key)

    @cached_property
    def _by_place(self) -> dict[int, frozenset[int]]:
        sources = enumerate(self._context.sources)
        return _grouped((source.number, place) for place, source in sources if source.number)

    @cached_property
    def _by_number_in_id(self) -> dict[int, frozenset[int]]:
        ids = (
            (re.fullmatch(r"\D+(\d{1,3})", each.id or ""), n) for n, each in enumerate(self._context.sources)
        )
        return _grouped((int(number[1]), place) for number, place in ids if number)

    @cached_property
    def _titles(self) -> list[tuple[set[str], int]]:
        names = (
            (name, place) for place, source in self._sources() for name in source if name not in self._ids
        )
        titles = [(set(stems(name)) - grammars()["en"].function, place) for name, place in names]
        return [(words, place) for words, place in titles[:MAX_TITLES_COMPARED] if words]

    def _sources(self) -> Iterator[tuple[int, tuple[str, ...]]]:
        return enumerate(source.names for source in self._context.sources)


def _grouped(pairs: Iterator[tuple[_Key, int]]) -> dict[_Key, frozenset[int]]:
    groups: dict[_Key, set[int]] = defaultdict(set)
    for key, place in pairs:
        groups[key].add(place)
    return {key: frozenset(places) for key, places in groups.items()}


def _together(named: Sequence[_Named]) -> _Named:
    """One missing passage makes the citation wrong, and an unclear one leaves all of it unclear."""
    if _MISSING in named:
        return _MISSING
    unclear = next((each for each in named if not each.sources), None)
    return unclear or _Named("stated", frozenset().union(*(each.sources for each in named)))


def _key(name: str) -> str:
    return "".join(filter(str.isalnum, name.casefold()))


def _shape(name: str) -> str:
    """What ids of one kind share: "d#" for "d12", and "a-a" for "returns-faq". A plain word has none."""
    if " " in name or name.isalpha() or name.isdecimal():
        return ""
    if re.fullmatch(r"(?i)[\da-f-]{16,}", name):
        return "hexadecimal"
    return DIGITS.sub("#", name.casefold()) if DIGITS.search(name) else _LETTERS.sub("a", name)


class Cited(NamedTuple):
    """The marks at `span`, in sentence number `place`, say that `sources` back `text`."""

    place: int
    span: Span
    text: str
    sources: frozenset[int]


def cited_claims(sentences: Sequence["Sentence"]) -> Iterator[Cited]:
    """A line of citations alone stands behind the sentences before it that have none."""
    uncited: list[str] = []
    for place, sentence in enumerate(sentences):
        groups = _groups(sentence)
        for number, (span, sources) in enumerate(groups):
            start = groups[number - 1][0][1] if number else sentence.start
            end = groups[number + 1][0][0] if number + 1 < len(groups) else sentence.end
            text = " ".join(uncited) if sentence.is_reference else _claim_of(sentence, start, span, end)
            if sources and text:
                yield Cited(place, span, text, sources)
        if groups:
            uncited = []
        else:
            uncited.append(sentence.text)


def _groups(sentence: "Sentence") -> list[tuple[Span, frozenset[int]]]:
    """Marks side by side count as one."""
    groups: list[tuple[Span, frozenset[int]]] = []
    for mark in _marks(sentence):
        start, sources = mark.start, mark.sources
        if groups and not _words(sentence.index, sentence.between(groups[-1][0][1], start)):
            (start, _), earlier = groups.pop()
            sources = earlier and sources and earlier | sources
        groups.append(((start, min(mark.end, sentence.end)), sources))
    return groups


def _marks(sentence: "Sentence") -> list[Citation]:
    """With no brackets, words such as "according to passage 2" cite. Alone, they lead into what follows."""
    citations = [each for each in sentence.values if isinstance(each, Citation)]
    return [each for each in citations if each.is_mark] or ([] if sentence.is_reference else citations)


def _claim_of(sentence: "Sentence", start: int, marks: Span, end: int) -> str:
    first = _marks(sentence)[0]
    leads = len(_words(sentence.index, sentence.between(sentence.start, first.start))) < MIN_CLAIM_WORDS
    if leads and start > sentence.start:
        start = marks[1]
    return " ".join(sentence.between(start, end if leads else marks[0]).split()).strip(",;: ")


def _words(index: Index, text: str) -> set[str]:
    return index.content(search_words(text)) - index.wording.framing


def rivals(cited: Cited, index: Index) -> frozenset[int]:
    """The passages that may back the claim instead. There are none if its closest line is in a cited one."""
    context, words = index.context, _words(index, cited.text)
    closest = [context.source_at(context.spans[line][0]) for line in index.closest(words, 4 * MAX_RIVALS)]
    is_blind = index.is_blind_to(words)
    if not is_blind and (not closest or closest[0] in cited.sources):
        return frozenset()
    places = dict.fromkeys([*closest, *range(min(len(context.sources), 2 * MAX_RIVALS) if is_blind else 0)])
    return frozenset(islice((place for place in places if place not in cited.sources), MAX_RIVALS))
