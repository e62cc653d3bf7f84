"""Build the gate's English lexicon from WordNet 3.0: python scripts/fit_gate_lexicon.py WORDNET_FOLDER"""

import sys
from collections import Counter, defaultdict
from pathlib import Path
from typing import NamedTuple

from truemark.gate.lexicon import LEXICON_FILE, SHORTEST_PREFIXED
from truemark.text.words import stem

PARTS = {"n": "noun", "v": "verb", "a": "adj", "r": "adv"}
SENSES_KEPT = 3
MOST_POINTERS = 25  # a noun with more is as wide as "person"
PART_WEIGHTS = {"n": 1.0, "a": 1.0, "v": 0.5, "r": 0.4}
NEGATING_PREFIXES = ("un", "non")
NEAR_POINTERS = {"&", "^", "$", "="}  # similar to, see also, verb group, attribute
FORM_POINTERS = {"+", "\\", "<"}  # derived from, pertains to, participle of

Key = tuple[str, str]


class Synset(NamedTuple):
    words: list[str]
    pointers: list[tuple[str, Key, int, int]]  # symbol, target, number of the word here and there


class Entry(NamedTuple):
    uses: Counter[str]
    related: set[str]
    opposite: set[str]


def rows(path: Path) -> list[list[str]]:
    return [line.split() for line in path.read_text(encoding="latin-1").splitlines() if line[0] != " "]


def read_synsets(folder: Path) -> dict[Key, Synset]:
    synsets = {}
    for part, name in PARTS.items():
        for row in rows(folder / f"data.{name}"):
            end = 4 + 2 * int(row[3], 16)
            links = [row[end + 1 + 4 * n : end + 5 + 4 * n] for n in range(int(row[end]))]
            synsets[part, row[0]] = Synset(
                [word.partition("(")[0].lower() for word in row[4:end:2]],
                [
                    (s, (p.replace("s", "a"), at), int(ends[:2], 16), int(ends[2:], 16))
                    for s, at, p, ends in links
                ],
            )
    return synsets


def add_sense(entry: Entry, lemma: str, synset: Synset, synsets: dict[Key, Synset]) -> None:
    entry.related.update(synset.words)
    for symbol, target, here, there in synset.pointers:
        other = synsets[target]
        if symbol == "!":
            entry.opposite.update(other.words)
        elif symbol in NEAR_POINTERS or (symbol == "@" and target[0] == "v"):
            entry.related.update(other.words)
        elif symbol in FORM_POINTERS and here and synset.words[here - 1] == lemma:
            entry.related.add(other.words[there - 1])
        if symbol == "~" and target[0] == "n" and len(synset.pointers) <= MOST_POINTERS:
            entry.related.add(other.words[0])  # "sedan" in a context backs "car", and not the other way round
        if symbol == "&" and not any(pointer[0] == "!" for pointer in synset.pointers):
            entry.opposite.update(synsets[key].words[0] for s, key, _, _ in other.pointers if s == "!")


def read_entries(folder: Path) -> dict[str, Entry]:
    """An entry for each word that WordNet's tagged corpus uses, or that has several senses."""
    synsets = read_synsets(folder)
    uses: Counter[Key] = Counter()
    for key, _, count in rows(folder / "cntlist.rev"):
        lemma, _, sense = key.partition("%")
        uses[lemma, "nvara"[int(sense[0]) - 1]] += int(count)
    entries: dict[str, Entry] = defaultdict(lambda: Entry(Counter(), set(), set()))
    for part, name in PARTS.items():
        for lemma, _, senses, *rest in rows(folder / f"index.{name}"):
            if lemma.isalpha() and len(lemma) > 2 and (uses[lemma, part] or int(senses) > 1):
                entry = entries[stem(lemma)]
                entry.uses[part] += uses[lemma, part] + 1
                for offset in rest[-int(senses) :][:SENSES_KEPT]:
                    add_sense(entry, lemma, synsets[part, offset], synsets)
        for form, lemma, *_ in rows(folder / f"{name}.exc"):
            if form.isalpha() and uses[lemma, part] and stem(form) != stem(lemma):
                entries[stem(form)].uses[part] += uses[lemma, part]
                entries[stem(form)].related.add(lemma)
                entries[stem(lemma)].related.add(form)
    return {key: entry for key, entry in entries.items() if entry.uses}


def weight(entry: Entry) -> float:
    """How much a word says: by its main part of speech, and less with each doubling of its use."""
    familiarity = min(entry.uses.total().bit_length(), 9)
    return round(PART_WEIGHTS[entry.uses.most_common(1)[0][0]] * (1.25 - familiarity / 10), 2)


def main(folder: Path) -> None:
    entries = read_entries(folder)
    for key in entries:
        for bare in {key.removeprefix(prefix) for prefix in NEGATING_PREFIXES} - {key}:
            if len(bare) >= SHORTEST_PREFIXED and bare in entries:
                entries[key].opposite.add(bare)
                entries[bare].opposite.add(key)
    lines = []
    for key, entry in sorted(entries.items()):
        opposite = {stem(word) for word in entry.opposite if word.isalpha()} - {key}
        related = {stem(word) for word in entry.related if word.isalpha()} & entries.keys() - opposite - {key}
        lines.append(
            "\t".join([key, str(weight(entry)), " ".join(sorted(related)), " ".join(sorted(opposite))])
        )
    LEXICON_FILE.write_text("\n".join(lines) + "\n", encoding="utf-8")
    print(f"{len(lines)} stems written to {LEXICON_FILE}")


if __name__ == "__main__":
    main(Path(sys.argv[1]))
