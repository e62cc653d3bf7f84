"""Read the query, the context and the response once, for all scorers to share."""

from collections.abc import Callable, Iterable
from copy import copy
from dataclasses import replace
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from truemark.errors import InputError, NotMeasured
from truemark.gate.citations import Cited, Names, cited_claims, rivals, without
from truemark.gate.claims import (
    Sentence,
    Weighed,
    attribution_of,
    by_exact_checks,
    by_model,
    by_wording,
    by_words,
    sharing_doubt,
)
from truemark.gate.context import Context
from truemark.gate.evidence import FEW_MATCHES, Index
from truemark.gate.exact import check_values
from truemark.gate.history import History, conversation_of
from truemark.gate.sentences import response_sentences, windows
from truemark.gate.values import Value
from truemark.gate.verdict import Claim, Flag, quoted
from truemark.gate.wording import SAMPLE_CHARACTERS, is_english
from truemark.text.grammar import grammar_of
from truemark.text.search import MAX_READ_WHOLE, Snippet
from truemark.text.sentences import Span
from truemark.text.words import stems

if TYPE_CHECKING:
    from truemark.gate.nli import Reading
    from truemark.gate.tokens import Encoder, Tokens

MAX_RESPONSE_CHARACTERS = 100_000
MAX_QUERY_CHARACTERS = 1_000_000
MAX_COMPARISONS = 20_000_000
# A citation is wrong if its passages alone give the claim less support than this, and others so much more.
MISCITED_BELOW, MISCITED_BY = 0.6, 0.3
MAX_MISCITED = 3  # so many settle the verdict, and each costs two more readings

Answers = Iterable[str] | Callable[[], Iterable[str]]


class Grounds:
    """What a response is judged against, read once for any number of responses or parts of one.

    `nli` is whether the model reads the response, or the folder that has the model's base weights.
    `outputs` has the model's output for each input so far.
    """

    def __init__(
        self, query: str | None, context: object, history: History = None, nli: bool | Path = True
    ) -> None:
        query = _text("query", query, MAX_QUERY_CHARACTERS)
        self._conversation = conversation = conversation_of(query, history)
        self.query, self.history = conversation
        self.told = Snippet(_text("history", conversation.told, 2 * MAX_QUERY_CHARACTERS)[-MAX_READ_WHOLE:])
        # The assistant's words only steer the search for evidence. The model could take them for evidence.
        self.recalled = conversation.offered or conversation.recalled
        self.nli = nli
        self.outputs: dict[tuple[str, ...], list[list[float]]] = {}
        self._read(context)

    def _read(self, context: object) -> None:
        self.context = Context(context)
        self.question = self._conversation.question(self.context)
        self.names = Names(self.context)

    def with_context(self, context: object) -> "Grounds":
        other = copy(self)
        other._read(context)
        return other

    def within(self, sources: frozenset[int]) -> "Grounds":
        """The same, with only these of the context's passages."""
        passages = (self.context.sources[place] for place in sorted(sources))
        return self.with_context([self.context.text[each.start : each.end] for each in passages])


class Analysis:
    """What a scorer reads: `query`, `history`, `response`, `context.text`, and the response's `claims`.

    `asides` are its sentences that claim nothing, `roles` what its sentences do, and `scores` those of the
    scorers that have run. `readings` has the model's figures for each window, and `unread` why it has none.
    """

    def __init__(
        self,
        grounds: Grounds,
        response: str | None,
        answers: Answers = (),
        sentences: list[Span] | None = None,
    ) -> None:
        self.grounds, self.answers = grounds, answers
        self.query, self.history = grounds.query, grounds.history
        self.context, self.nli = grounds.context, grounds.nli
        self.response = _text("response", response, MAX_RESPONSE_CHARACTERS)
        spans = response_sentences(self.response) if sentences is None else sentences
        if len(spans) * len(self.context.spans) > MAX_COMPARISONS:
            raise InputError(
                f"{len(spans):,} claims against {len(self.context.spans):,} sentences of context "
                f"are over {MAX_COMPARISONS:,} comparisons. Check the response in parts."
            )
        self.citations = grounds.names.citations(self.response)
        self.bare = without(self.citations, self.response)
        self.index = Index(self.context, self.query, self.bare, grounds.recalled)
        values = check_values(grounds.told, self.context.searched(self.bare), self.bare)
        values = [value for value in values if not self._repeats_an_aside(value)]
        values = sorted([*values, *self.citations], key=lambda value: value.start)
        self.windows = [
            [Sentence(self.response, span, values, self.index) for span in window]
            for window in windows(spans)
        ]
        self.sentences = [sentence for window in self.windows for sentence in window]
        self.readings: list[Reading] = []
        self.unread: str | None = None
        self.models: dict[str, None] = {}
        self.scores: dict[str, float] = {}
        self._weighed = [each for window in self.windows for each in self._weigh(window)]
        if self.citations and not self.unread:
            self._check_citations()
        if not self.readings:
            self._weighed = sharing_doubt(self._weighed)
        self.claims = tuple(each.claim for each in self._weighed if each.is_claim)
        self.roles = {each.role for each in self._weighed}
        self.asides = tuple(each.claim for each in self._weighed if not each.is_claim)

    def _check_citations(self) -> None:
        checked = ((cited.place, self._miscited(cited)) for cited in cited_claims(self.sentences))
        for place, claim in islice(((place, claim) for place, claim in checked if claim), MAX_MISCITED):
            self._weighed[place] = Weighed(claim, "claims")

    def _miscited(self, cited: Cited) -> Claim | None:
        """Where words point to other passages, weigh the claim against the cited ones, then against those."""
        weighed, sentence = self._weighed[cited.place], self.sentences[cited.place]
        is_open = (weighed.role == "claims" or sentence.is_reference) and weighed.claim.support >= 0.5
        if not is_open or not (others := rivals(cited, self.index)):
            return None
        own = attribution_of(Analysis(self.grounds.within(cited.sources), cited.text).claims)
        if own >= MISCITED_BELOW:
            return None
        backed = Analysis(self.grounds.within(others), cited.text).claims
        if not backed or attribution_of(backed) - own <= MISCITED_BY:
            return None
        mark = self.response[slice(*cited.span)]
        conflict = f"{quoted(mark)} cites a passage that does not back this, though another does"
        return replace(sentence.claim(min(own, weighed.claim.support), [cited.span]), conflict=conflict)

    def _repeats_an_aside(self, value: Value) -> bool:
        """Naming a passage's source is no invention."""
        if value.status != "wrong" or value.kind not in ("link", "address", "identifier"):
            return False
        return any(
            self.response[value.start : value.end].strip("`") in aside for aside in self.context.asides
        )

    def _weigh(self, window: list[Sentence]) -> list[Weighed]:
        """The model is not shown a request for details, as it is laxer on whatever stands beside one."""
        talk = by_wording(window)
        others = iter(self._weigh_claims([each for each, said in zip(window, talk, strict=True) if not said]))
        return [said or next(others) for said in talk]

    def _weigh_claims(self, window: list[Sentence]) -> list[Weighed]:
        settled = [by_exact_checks(sentence) for sentence in window]
        may_read = window and self.nli and not self.unread
        try:
            read = self._read(window, is_settled=all(settled)) if may_read else None
        except NotMeasured as error:
            read, self.unread = None, str(error)
        if read:  # a quotation is read like any sentence when the model has to run anyway
            settled = [
                exact if sentence.errors or sentence.is_reference else None
                for sentence, exact in zip(window, settled, strict=True)
            ]
        return [exact or other for exact, other in zip(settled, read or by_words(window), strict=True)]

    def _read(self, window: list[Sentence], *, is_settled: bool) -> list[Weighed] | None:
        """The model's weighing, or None where it could add nothing."""
        has_errors = any(sentence.errors for sentence in window)
        # With few of the query's words in the context, it takes the model to tell if the documents are wrong.
        if is_settled and has_errors and 2 * len(self.index.known(self.index.topic)) >= len(self.index.topic):
            return None
        from truemark.gate import weights

        evidence = self.evidence_text(window)
        said = f"{self.bare[window[0].start : window[-1].end]}\n{self.grounds.question}"
        model = weights.ENGLISH if is_english(said) and is_english(evidence) else weights.MULTILINGUAL
        # Even a quotation needs the model to be there, so that its absence shows on the first answer.
        place = weights.prepared(model, self.nli)
        self.models[place.name] = None
        if is_settled and not has_errors:
            return None
        from truemark.gate.nli import Reading, load

        loaded = load(model, place)
        tokens = self.tokens(window, evidence, loaded.encoder)
        key = (model.name, str(tokens.ids), str(tokens.marks))
        if key not in self.grounds.outputs:
            self.grounds.outputs[key] = loaded.run(tokens)
        reading = Reading.from_outputs(tokens.spans, self.grounds.outputs[key])
        self.readings.append(reading)
        return by_model(window, reading, loaded.calibration)

    def evidence_text(self, window: list[Sentence]) -> str:
        return self.context.passage_text(self.index.select([sentence.bare for sentence in window]))

    def tokens(self, window: list[Sentence], evidence: str, encoder: "Encoder") -> "Tokens":
        """The model's input for a window."""
        respelled = dict(each for sentence in window for each in sentence.respellings())
        spans = [(sentence.start, sentence.end) for sentence in window]
        return encoder.encode(evidence, self.grounds.question, self.response, spans, respelled)

    @property
    def is_small_talk(self) -> bool:
        """Whether the response only greets, thanks, asks or puts the answer off."""
        return not self.claims and bool(self.roles) and "declines" not in self.roles

    @property
    def flags(self) -> frozenset[Flag]:
        errors = {error.kind for sentence in self.sentences for error in sentence.errors}
        holds: dict[Flag, bool] = {
            "empty": not self.sentences,
            "abstained": not self.claims and "declines" in self.roles,
            "small_talk": self.is_small_talk,
            "no_context": not any(self.context.stems),
            "other_language": not self.readings and self._is_in_another_language(),
            "wrong_value": bool(errors),
            "wrong_number": not errors.isdisjoint(("amount", "date", "time")),
        }
        return frozenset(flag for flag, held in holds.items() if held)

    def _is_in_another_language(self) -> bool:
        said = {word for sentence in self.sentences for word in sentence.words if word.isalpha()}
        if (
            not self.claims
            or not self.context.spans
            or len(self.index.known(said)) >= 2 * FEW_MATCHES * len(said)
        ):
            return False
        sample = self.context.text[:SAMPLE_CHARACTERS]
        languages = {grammar_of(stems(text)).language for text in (sample, self.response)}
        return len(languages - {""}) > 1 or is_english(sample) != is_english(self.response)


def _text(name: str, given: object, most: int) -> str:
    if given is not None and not isinstance(given, str):
        raise InputError(f"The {name} must be text, not {type(given).__name__}.")
    if given and len(given) > most:
        raise InputError(f"The {name} is over {most:,} characters. Check it in parts.")
    return given or ""
