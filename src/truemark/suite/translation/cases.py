"""A case for each segment, pair and mode. Whatever is missing is a problem, never a case left out."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from truemark.errors import Problem
from truemark.records import Case, Columns
from truemark.suite.cases import MOST_TRIALS, Listing, make_case
from truemark.suite.source import Source
from truemark.suite.translation.audio import Clip, Recordings
from truemark.suite.translation.block import Block, Mode
from truemark.suite.translation.pairs import Pair, language_in, read_pairs
from truemark.suite.translation.references import References
from truemark.tables import Row
from truemark.templates import as_text
from truemark.text.language import language_name, language_tag

# Stands for every language, in an `audio` that is not given language by language.
_ANY = ""


def read_translation(source: Source, *, repeats: int) -> Listing:
    if source.document.data.get("cases") is not None:
        source.complain("`translation` makes the cases. Delete `cases`.", "cases")
    with source.reading("translation", "references"):
        block = source.document.validate(Block, "translation")
        return _Maker(source, block, References.read(source, block)).listing(repeats)
    return Listing(source.document.path)


class _Maker:
    def __init__(self, source: Source, block: Block, references: References) -> None:
        self._source = source
        self._references = references
        self._modes = block.wanted_modes
        known_problems = len(source.problems)
        written = dict(self._written_audio(block))
        columns = references.text_columns(without={name for r in written.values() for name in r.columns})
        self._column_of = {language_tag(column): column for column in columns}
        self._pairs = read_pairs(source, block, columns)
        self._recordings = self._by_language(written, columns) if "voice" in self._modes else {}
        self._heard_as: dict[Path, str] = {}
        if len(source.problems) == known_problems:
            self._require_work(block)

    def listing(self, repeats: int) -> Listing:
        tests = [(pair, mode) for pair in self._pairs for mode in self._modes_of(pair)]
        if len(tests) * len(self._references.rows) * repeats > MOST_TRIALS:
            raise ValueError(f"A target may have {MOST_TRIALS:,} trials. Use fewer segments or pairs.")
        listing = Listing(self._references.file)
        languages = dict.fromkeys(language for pair in self._pairs for language in pair)
        for segment, row in self._references.segments(self._source.problems):
            texts = {tag: as_text(row.cells.get(self._column_of[tag])).strip() for tag in languages}
            if blank := [tag for tag, text in texts.items() if not text]:
                self._complain(row, f"'{segment}' has no text in {', '.join(blank)}. Fill it in.")
            clips = dict(self._clips(segment, row))
            if blank or len(clips) < len(self._recordings):
                continue
            for pair, mode in tests:
                clip = clips[pair[0]] if mode == "voice" else None
                case = _case(segment, pair, texts, clip, row.cells, repeats)
                listing.cases.append(case)
                listing.lines[case.id] = row.line
        return listing

    def _modes_of(self, pair: Pair) -> list[Mode]:
        return [mode for mode in self._modes if mode == "chat" or pair[0] in self._recordings]

    def _written_audio(self, block: Block) -> Iterator[tuple[str, Recordings]]:
        for code, text in (
            {_ANY: block.audio} if isinstance(block.audio, str) else block.audio or {}
        ).items():
            with self._source.reading("translation", "audio", code):
                recordings = Recordings(text, self._source.folder, self._references.file.parent)
                recordings.require_columns(self._references.columns)
                yield code, recordings

    def _by_language(self, written: dict[str, Recordings], columns: list[str]) -> dict[str, Recordings]:
        sources = dict.fromkeys(language for language, _ in self._pairs)
        if _ANY in written:
            return dict.fromkeys(sources, written[_ANY])
        found = {}
        for code, recordings in written.items():
            with self._source.reading("translation", "audio", code):
                found[language_in(columns, code)] = recordings
        return {language: found[language] for language in sources if language in found}

    def _require_work(self, block: Block) -> None:
        """A pair or a mode that was asked for must have cases."""
        idle = ["-".join(pair) for pair in self._pairs if not self._modes_of(pair)]
        if not self._pairs:
            self._source.complain("The references need columns for two languages or more.", "translation")
        elif "voice" in self._modes and (idle or not self._recordings):
            self._source.complain(
                f"There is no `audio` for {', '.join(idle) or 'any pair'}, so voice cannot be tested. "
                'Give it for the source language, as in `audio: {en: "audio/{{ segment }}.wav"}`.',
                "translation",
                "audio" if block.audio else "modes",
            )

    def _clips(self, segment: str, row: Row) -> Iterator[tuple[str, Clip]]:
        for language, recordings in self._recordings.items():
            try:
                clip = recordings.clip(row.cells, segment, language)
            except ValueError as error:
                self._complain(row, str(error))
                continue
            spoken = f"'{segment}' in {language}"
            if (first := self._heard_as.setdefault(clip.path, spoken)) != spoken:
                self._complain(row, f"{clip.path.name} is the audio of both {first} and {spoken}.")
            yield language, clip

    def _complain(self, row: Row, message: str) -> None:
        self._source.problems.append(Problem(message, self._references.file, row.line))


def _case(
    segment: str, pair: Pair, texts: dict[str, str], clip: Clip | None, cells: Columns, repeats: int
) -> Case:
    """Of the row's other cells it takes only the tags: any other might give the answer away."""
    source, target = pair
    mode = "voice" if clip else "chat"
    columns = Columns(
        segment=segment,
        source_language=source,
        target_language=target,
        mode=mode,
        source_name=language_name(source),
        target_name=language_name(target),
        input=texts[source],
        expected=texts[target],
    )
    if clip:
        columns["audio_digest"] = clip.digest
    if cells.get("tags"):
        columns["tags"] = cells["tags"]
    case = make_case(columns, repeats=repeats, case_id=f"{segment}:{source}:{target}:{mode}")
    return replace(case, audio=clip.path) if clip else case
