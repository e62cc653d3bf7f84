"""Cut a response into sentences, and into the windows of sentences that the NLI model reads at once."""

import re

from truemark.text.sentences import Span, sentence_spans

MAX_WINDOW_CHARACTERS = 600

_FENCE = re.compile(r"(?ms)^[ \t]*```[\w+-]*[ \t\r]*\n(.*?)(?:^[ \t]*```|\Z)")
_LIST_MARK = re.compile(r"(?:[-*•>]|#+|(\d{1,2})[.)])\s+")
_PIECE = re.compile(rf"(?s)\S.{{0,{MAX_WINDOW_CHARACTERS - 1}}}(?!\S)|\S{{1,{MAX_WINDOW_CHARACTERS}}}")


def response_sentences(response: str) -> list[Span]:
    """Each sentence, list item, table row and block of code, without the Markdown that starts it."""
    spans: list[Span] = []
    at = numbered = 0
    for fence in [*_FENCE.finditer(response), None]:
        prose = response[at : fence.start() if fence else None]
        for start, end in sentence_spans(prose):
            mark = _LIST_MARK.match(prose, start, end)
            if mark and mark[1]:  # a number that is out of turn may be the answer itself
                mark, numbered = (mark, int(mark[1])) if int(mark[1]) <= numbered + 1 else (None, numbered)
            spans.append((at + (mark.end() if mark else start), at + end))
        if fence:
            spans.append((fence.start(1), fence.start(1) + len(fence[1].rstrip())))
            at = fence.end()
    pieces = (piece for start, end in spans for piece in _PIECE.finditer(response, start, end))
    return [piece.span() for piece in pieces if any(map(str.isalnum, piece[0]))]


def windows(sentences: list[Span]) -> list[list[Span]]:
    """Runs of whole sentences. Each is as long as it can be, so that "it" is read with what it stands for."""
    found: list[list[Span]] = []
    for start, end in sentences:
        if not found or end - found[-1][0][0] > MAX_WINDOW_CHARACTERS:
            found.append([])
        found[-1].append((start, end))
    return found
