"""Turn evidence, a query and a window of a response into the NLI model's input. Fitting uses this too.

The model reads `[CLS] evidence Question: query [SEP] window [SEP]`.
"""

import re
from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from tokenizers import Encoding, Tokenizer

from truemark.text.composing import composed
from truemark.text.sentences import Span

CLS, SEP = 1, 2
MAX_EVIDENCE_TOKENS = 900
MAX_QUERY_TOKENS = 96

# Each token has a mark: the part that it is in and, outside the evidence, whether the evidence has it too.
EVIDENCE, QUERY_KNOWN, QUERY_NEW, WINDOW_KNOWN, WINDOW_NEW = MARKS = range(5)
# The model's outputs, as log-odds: three for each token, and three at [CLS] for the whole window.
TOKEN_WRONG, TOKEN_DECLINES, TOKEN_CHATS, WINDOW_WRONG, ON_TOPIC, ANSWERABLE = OUTPUTS = range(6)

_DECORATION = re.compile(r"\*\*|`| ?\[\^?\d{1,3}(?:, ?\d{1,3})*\](?!\()")
# The tokenizers misread a letter that is followed by its accents, as macOS writes it.
_DECOMPOSED = re.compile(".[\u0300-\u036f\u1161-\u11ff\u3099\u309a]{1,4}")
_NOT_TEXT = re.compile("[\ud800-\udfff]")
_Parts = TypeVar("_Parts", str, list[tuple[int, int]])


@dataclass(frozen=True, slots=True)
class Tokens:
    """`spans` are the places in the response of the window's tokens, which end just before the last [SEP]."""

    ids: list[int]
    marks: list[int]
    spans: list[Span]

    @property
    def read_at(self) -> list[int]:
        """The places whose outputs are used: [CLS], then the window."""
        return [0, *range(len(self.ids) - 1 - len(self.spans), len(self.ids) - 1)]


class Encoder:
    def __init__(self, tokenizer_file: Path) -> None:
        self._tokenizer = Tokenizer.from_file(str(tokenizer_file))
        self._tokenizer.no_truncation()
        self._tokenizer.encode_special_tokens = True  # "[SEP]" in a user's text stays text

    def encode(
        self, evidence: str, query: str, response: str, sentences: list[Span], respelled: Mapping[Span, str]
    ) -> Tokens:
        """`respelled` gives other text to read in place of some stretches of the response."""
        shown = self._encode(composed(evidence).replace("`", ""))
        shown.truncate(MAX_EVIDENCE_TOKENS)
        known = set(map(_piece, shown.tokens))
        tokens = [(CLS, EVIDENCE), *((each, EVIDENCE) for each in shown.ids)]

        def marked(encoded: Encoding, if_known: int, if_new: int) -> list[tuple[int, int]]:
            marks = (if_known if _piece(token) in known else if_new for token in encoded.tokens)
            return list(zip(encoded.ids, marks, strict=True))

        if query.strip():
            asked = self._encode(
                f"Question: {composed(_both_ends(query, 8 * MAX_QUERY_TOKENS))}".replace("`", "")
            )
            tokens += _both_ends(marked(asked, QUERY_KNOWN, QUERY_NEW), MAX_QUERY_TOKENS)
        text, places = _running_text(response, sentences, respelled)
        window = self._encode(text)
        tokens += [(SEP, EVIDENCE), *marked(window, WINDOW_KNOWN, WINDOW_NEW), (SEP, EVIDENCE)]
        spans = []
        for start, end in window.offsets:
            start += end - start > 1 and text[start] == " "
            spans.append((places[start][0], places[max(start, end - 1)][1]))
        return Tokens([each for each, _ in tokens], [mark for _, mark in tokens], spans)

    def _encode(self, text: str) -> Encoding:
        return self._tokenizer.encode(_NOT_TEXT.sub("?", text), add_special_tokens=False)


def _both_ends(whole: _Parts, most: int) -> _Parts:
    """Of a long query, its start and its end: the question is at one of them."""
    return whole if len(whole) <= most else whole[: most // 2] + whole[-most // 2 :]


def _running_text(
    response: str, sentences: list[Span], respelled: Mapping[Span, str]
) -> tuple[str, list[Span]]:
    """The sentences on one line without bold, code and citation marks, and where each character came from."""
    characters: list[str] = []
    places: list[Span] = []
    for start, end in sentences:
        # A list item has no full stop to part it from the next.
        is_open = end != sentences[-1][1] and response[start:end].rstrip("*`)")[-1:].isalnum()
        changes = {mark.span(): "" for mark in _DECORATION.finditer(response, start, end)}
        changes |= {each.span(): composed(each[0]) for each in _DECOMPOSED.finditer(response, start, end)}
        changes |= {span: text for span, text in respelled.items() if start <= span[0] and span[1] <= end}
        at = start
        for (left, right), text in [*sorted(changes.items()), ((end, end), "; " if is_open else " ")]:
            if left >= at:
                characters += [response[at:left], text]
                places += [(n, n + 1) for n in range(at, left)] + [(left, max(right, left + 1))] * len(text)
                at = right
    return "".join(characters), places


def _piece(token: str) -> str:
    return token.lstrip("▁").lower()
