"""Read the query, the context and the response once, for all scorers to share."""

from collections.abc import Callable, Iterable
from itertools import chain

from truemark.errors import InputError
from truemark.gate.alignment import Alignment
from truemark.gate.claims import weigh_claims
from truemark.gate.conflicts import find_conflicts
from truemark.gate.context import Context
from truemark.gate.foreign import is_foreign
from truemark.gate.index import Index
from truemark.gate.model import shipped_model
from truemark.gate.statements import read_response
from truemark.gate.verdict import Evidence, Flag
from truemark.gate.wording import wording_of
from truemark.text.grammar import grammar_of
from truemark.text.words import stems

MOST_RESPONSE_CHARACTERS = 100_000
MOST_QUERY_CHARACTERS = 1_000_000
MOST_COMPARISONS = 20_000_000
LANGUAGE_SAMPLE = 200  # characters

Answers = Iterable[str] | Callable[[], Iterable[str]]


class Analysis:
    """What a scorer reads: `query`, `response`, `context.text`, and the response's `claims`."""

    def __init__(
        self, query: str | None, context: object, response: str | None, answers: Answers = ()
    ) -> None:
        self.query = _text("query", query, MOST_QUERY_CHARACTERS)
        self.response = _text("response", response, MOST_RESPONSE_CHARACTERS)
        self.context = Context(context)
        self.answers = answers
        self.query_stems = stems(self.query)
        sample = stems(self.response[:LANGUAGE_SAMPLE]) + self.query_stems
        self.wording = wording_of(grammar_of(sample, self.context.vocabulary).language)
        statements, self.declines = read_response(self.response, self.query, self.wording)
        if len(statements) * len(self.context.spans) > MOST_COMPARISONS:
            raise InputError(
                f"{len(statements):,} claims against {len(self.context.spans):,} sentences of context "
                f"are over {MOST_COMPARISONS:,} comparisons. Check the response in parts."
            )
        used = chain.from_iterable(statement.content for statement in statements)
        self.index = Index(self.context, self.wording, self.query_stems, used)
        self.alignments = [Alignment(statement, self.index) for statement in statements]
        self.foreign = is_foreign(self.alignments)
        self.conflicts = find_conflicts(self.alignments, self.query, self.foreign)
        self.claims = weigh_claims(self.response, self.alignments, self.conflicts, shipped_model())

    @property
    def flags(self) -> frozenset[Flag]:
        holds: dict[Flag, bool] = {
            "empty": not any(map(str.isalnum, self.response)),
            "abstained": self.declines and not self.claims,
            "no_context": not self.context.vocabulary,
            "other_language": self.foreign,
            "wrong_number": any(each.is_wrong_number for each in chain.from_iterable(self.conflicts)),
        }
        return frozenset(flag for flag, held in holds.items() if held)

    def evidence_for(self, claim: int, count: int = 3) -> list[Evidence]:
        """The sentences of the context that say most about `claims[claim]`, best first."""
        return [self.context.evidence(line) for line in self.alignments[claim].closest(count)]


def _text(name: str, given: object, most: int) -> str:
    if given is not None and not isinstance(given, str):
        raise InputError(f"The {name} must be text, not {type(given).__name__}.")
    if given and len(given) > most:
        raise InputError(f"The {name} is over {most:,} characters. Check it in parts.")
    return given or ""
