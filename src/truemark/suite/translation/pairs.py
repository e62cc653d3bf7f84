"""Which pairs of a reference set's language columns are tested."""

import re
from collections.abc import Collection
from itertools import permutations

from truemark.suite.source import Source
from truemark.suite.translation.block import Block
from truemark.text.language import code_problem, language_tag

Pair = tuple[str, str]

# A hyphen may also be inside a language's tag, as in en-pt-BR.
_SEPARATOR = re.compile(r"\s*(?:->|[>→:])\s*|\s*[-–_]\s*|\s+")


def read_pairs(source: Source, block: Block, columns: Collection[str]) -> list[Pair]:
    """The sound pairs. `columns` are those of the reference set that could be languages."""
    if [pair.lower() for pair in block.pairs] == ["all"]:
        return list(permutations(_all_languages(source, block, columns), 2))
    if block.languages:
        source.complain("`languages` goes with `pairs: all`. Delete one of them.", "translation", "languages")
    pairs = []
    for index, written in enumerate(block.pairs):
        with source.reading("translation", "pairs", index):
            pairs.append(_pair(written, columns))
    return list(dict.fromkeys(pairs))


def language_in(columns: Collection[str], code: str) -> str:
    """The tag of a language that has a column. Raises ValueError."""
    if (tag := language_tag(code)) is None:
        raise ValueError(code_problem(code.strip()))
    if not _has_column(columns, tag):
        raise ValueError(f"The references have no column '{tag}'. They have {', '.join(columns)}.")
    return tag


def _has_column(columns: Collection[str], code: str) -> bool:
    return (tag := language_tag(code)) is not None and tag in map(language_tag, columns)


def _pair(written: str, columns: Collection[str]) -> Pair:
    splits = [(written[: gap.start()], written[gap.end() :]) for gap in _SEPARATOR.finditer(written)]
    if not splits:
        raise ValueError(f"'{written}' is not a pair. Write the source and then the target, as in en-de.")
    first, second = max(splits, key=lambda codes: sum(_has_column(columns, code) for code in codes))
    pair = language_in(columns, first), language_in(columns, second)
    if pair[0] == pair[1]:
        raise ValueError(f"'{written}' has the same language twice.")
    return pair


def _all_languages(source: Source, block: Block, columns: Collection[str]) -> list[str]:
    """A column that is no language is refused, not skipped: it may be a misspelt one."""
    if block.languages:
        tags = []
        for index, code in enumerate(block.languages):
            with source.reading("translation", "languages", index):
                tags.append(language_in(columns, code))
        return list(dict.fromkeys(tags))
    tags = [tag for tag in map(language_tag, columns) if tag]
    if others := [column for column in columns if not language_tag(column)]:
        source.complain(
            f"These columns of the references are not language codes: {', '.join(others)}. Rename them, as "
            f"in de or pt-BR, or say which to use: `languages: [{', '.join(tags) or 'en, de'}]`.",
            "translation",
            "pairs",
        )
    return tags
