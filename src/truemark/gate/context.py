"""The context as numbered sentences, whether it came as text, passages or JSON data."""

import json
import re
from collections import defaultdict
from collections.abc import Iterator, Mapping
from functools import cached_property
from itertools import chain

from truemark.errors import InputError
from truemark.gate.fields import Field, Switch, fields, switch
from truemark.gate.typed_records import typed_fields
from truemark.gate.verdict import Evidence
from truemark.text.composing import composed
from truemark.text.numbers import NUMBER_WORDS, Number, find_numbers
from truemark.text.sentences import Span, sentence_spans
from truemark.text.words import stem, stems, stems_by_span

MOST_CONTEXT_CHARACTERS = 5_000_000
LONGEST_SENTENCE = 1000
SHORT_VALUE = 40

_JSON_START = re.compile(r'\{\s*"|\[\s*\{\s*"|\A\s*\[\s*"')
_PIECE = re.compile(rf"(?s)\S.{{0,{LONGEST_SENTENCE}}}(?!\S)|\S{{1,{LONGEST_SENTENCE}}}")
_DECODER = json.JSONDecoder(strict=False, parse_float=str, parse_int=str)
_NUMBER_STEMS = frozenset(map(stem, NUMBER_WORDS))
_DIGIT = re.compile(r"\d")


class Context:
    """Sentence `n` stands at `spans[n]` of `text` and has `stems[n]`. A field of data is a sentence."""

    def __init__(self, given: object) -> None:
        self.spans: list[Span] = []
        self.stems: list[list[str]] = []
        self.switches: dict[int, Switch] = {}
        self.records: dict[str, list[tuple[int, str]]] = {}  # by id: the sentence and the key of each field
        self.field_count = 0
        self._pieces: list[str] = []
        self._length = 0
        self._numbers: dict[int, list[Number]] = {}
        try:
            for part in _parts(given):
                if isinstance(part, str):
                    self._add_prose(part)
                else:
                    self._add_field(part)
        except RecursionError:
            raise InputError("The context is nested too deeply to read. Pass flatter data.") from None
        self.text = "\n".join(self._pieces)
        self.vocabulary = set(chain.from_iterable(self.stems))

    def sentence(self, number: int) -> str:
        start, end = self.spans[number]
        return composed(self.text[start:end])

    def evidence(self, number: int) -> Evidence:
        start, end = self.spans[number]
        return Evidence(self.text[start:end], start, end)

    def numbers(self, number: int) -> list[Number]:
        """The numbers in one sentence. Most sentences are never asked, so each is read on demand."""
        if number not in self._numbers:
            self._numbers[number] = numbers_in(self.sentence(number), self.stems[number])
        return self._numbers[number]

    @cached_property
    def numbers_by_value(self) -> dict[float, list[tuple[int, Number]]]:
        """Every number of the context under each of its readings, with its sentence."""
        found = defaultdict(list)
        for line in range(len(self.spans)):
            for number in self.numbers(line):
                for value in number.values:
                    found[value].append((line, number))
        return dict(found)

    def _append(self, text: str) -> int:
        """Add a line to the text, and return where it starts."""
        start = self._length
        if start + len(text) > MOST_CONTEXT_CHARACTERS:
            raise InputError(
                f"The context is over {MOST_CONTEXT_CHARACTERS:,} characters. "
                "Pass only the passages that the model was given."
            )
        self._pieces.append(text)
        self._length += len(text) + 1
        return start

    def _add_prose(self, text: str) -> None:
        offset = self._append(text)
        spans = short_spans(text)
        self.spans += [(offset + start, offset + end) for start, end in spans] if offset else spans
        self.stems += stems_by_span(text, spans)
        if typed := dict(typed_fields(text)):
            for line, (_, end) in enumerate(spans, len(self.spans) - len(spans)):
                if field := typed.get(end):
                    self.stems[line][:0] = field.path_stems
                    self._note_switch(field, line)

    def _note_switch(self, field: Field, line: int) -> Switch | None:
        if found := switch(field, line):
            self.switches[line] = found
        return found

    def _add_field(self, field: Field) -> None:
        self.field_count += 1
        path, path_stems, key, value, record = field
        found = self._note_switch(field, len(self.spans))
        if key.unit and value[-1:].isdecimal():
            value = f"{value} {key.unit}"
        heading = f"{path}{key.text}: " if key.text else path
        texts = [value] if len(value) < SHORT_VALUE else [value[a:b] for a, b in short_spans(value)]
        for text in texts:
            if record:
                self.records.setdefault(record, []).append((len(self.spans), key.text))
            start = self._append(heading + text)
            self.spans.append((start, self._length - 1))
            self.stems.append(path_stems + key.stems + ([] if found and not found.state else stems(text)))


def numbers_in(sentence: str, its_stems: list[str]) -> list[Number]:
    """The numbers of a sentence. Its stems tell whether the slow search for number words is needed."""
    spelled = not _NUMBER_STEMS.isdisjoint(its_stems)
    if not spelled and not _DIGIT.search(sentence):
        return []
    return [
        each for each in find_numbers(sentence, spelled=spelled) if each.kind not in ("marker", "citation")
    ]


def context_text(context: object) -> str:
    """The text that evidence spans point into: text as it is, a line for each passage or field of data."""
    return Context(context).text


def short_spans(text: str) -> list[Span]:
    """Sentences, with any endless one cut up so that no later step is slowed by it."""
    spans = sentence_spans(text)
    if len(text) <= LONGEST_SENTENCE or all(end - start <= LONGEST_SENTENCE for start, end in spans):
        return spans
    return [piece.span() for start, end in spans for piece in _PIECE.finditer(text, start, end)]


def _parts(given: object) -> Iterator[str | Field]:
    if isinstance(given, str):
        yield from _prose_and_data(given)
    elif isinstance(given, list | tuple):
        for item in given:
            yield from _parts(item)
    elif isinstance(given, Mapping | int | float):
        yield from fields(given) if given != {} else ()
    elif given is not None:
        raise InputError(
            f"The context must be text, a list of passages or JSON data, not {type(given).__name__}."
        )


def _prose_and_data(text: str) -> Iterator[str | Field]:
    """Text, with any JSON in it read as data: tool results often come wrapped in a few words."""
    at = 0
    while ("{" in text or "[" in text) and (opening := _JSON_START.search(text, at)):
        start = opening.end() - len(opening[0].lstrip())
        try:
            data, end = _DECODER.raw_decode(text, start)
        except ValueError:
            break
        if text[at:start].strip():
            yield text[at:start]
        yield from _parts(data)
        at = end
    if text[at:].strip():
        yield text[at:]
