"""Find a field of data that is false or null and is spoken of as true, and the other way round."""

from collections import Counter, defaultdict
from collections.abc import Iterator
from functools import lru_cache

from truemark.gate.alignment import Alignment
from truemark.gate.conflicts.conflict import Conflict
from truemark.gate.context import Context
from truemark.gate.fields import Switch
from truemark.text.grammar import grammars
from truemark.text.words import stem, words

Name = frozenset[str]


class Switchboard:
    """The context's on-or-off fields, under each set of stems that names them."""

    def __init__(self, context: Context) -> None:
        self._context = context
        keys = {each.key.text: each.key.stems[0] for each in context.switches.values()}
        prefixes = Counter(keys.values())
        self._named: dict[Name, list[Switch]] = defaultdict(list)
        for each in context.switches.values():
            for name in _names(each.key.text, prefixes[each.key.stems[0]] > 1):
                self._named[name].append(each)
        self._stems: set[str] = set().union(*self._named)

    def conflicts(self, aligned: Alignment) -> Iterator[Conflict]:
        used = self._stems.intersection(aligned.statement.stems)
        for name in filter(used.issuperset, self._named if used else ()):
            closest = _closest(self._named[name], aligned)
            denied = _is_denied(name, aligned)
            if any(each.state is (not denied) for each in closest):
                continue
            unknown = closest[0].state is None
            clear = not (unknown and denied) and not self._is_also_in_prose(name, aligned)
            written = aligned.statement.phrase(set(name))
            yield Conflict("unknown_field" if unknown else "field", written, closest[0].line, clear)

    def _is_also_in_prose(self, name: Name, aligned: Alignment) -> bool:
        """Then the statement may rest on that text, and not mean the field."""
        return any(
            line not in self._context.switches and name.issubset(self._context.stems[line])
            for line in aligned.lines
        )


@lru_cache(4096)
def _names(key: str, has_shared_prefix: bool) -> list[Name]:
    """The sets of stems by which a sentence may name a key. A prefix that other keys share says nothing."""
    parts = words(key)
    parts = parts[1:] if has_shared_prefix and len(parts) > 1 else parts
    english = grammars()["en"]
    all_stems = list(map(stem, parts))
    telling = [word for word in all_stems if word not in english.function and word not in english.granting]
    if all_stems[-1] in english.function:  # "take out"
        telling = all_stems
    names = [telling or all_stems, [stem("".join(parts))]]
    if len(telling) > 1 and all_stems[-2] in english.function:  # "good for groups" is about groups
        names[0] = telling[-1:]
    return list(dict.fromkeys(map(frozenset, names)))


def _closest(switches: list[Switch], aligned: Alignment) -> list[Switch]:
    """Of one field in several records, that of the record which the statement or else the query is about."""
    index = aligned.index
    fits = [(aligned.overlaps[each.line], len(index.asked & index.hits[each.line])) for each in switches]
    best = max(fits)
    return [each for each, fit in zip(switches, fits, strict=True) if fit == best]


def _is_denied(name: Name, aligned: Alignment) -> bool:
    denying = aligned.index.wording.denying - name
    if not aligned.is_negated and denying.isdisjoint(aligned.statement.stems):
        return False
    about = [clause for clause in aligned.clauses() if not name.isdisjoint(clause.stems)]
    return any(not name.isdisjoint(denied) or _says_off(said, denying) for said, denied in about)


def _says_off(said: list[str], denying: frozenset[str]) -> bool:
    """A word such as "unavailable". The "out" of "take out" is not one, and that of "out of stock" is."""
    return any(
        word in denying and (word != "out" or after == "of")
        for word, after in zip(said, [*said[1:], ""], strict=True)
    )
