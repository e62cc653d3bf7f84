"""The NLI tier: a local entailment model reads the claims that word features cannot settle.

Alone, such a model is worse than word features on long answers. So its reading only shifts a claim's support.
"""

import json
import re
from collections.abc import Sequence
from dataclasses import replace
from functools import cache
from math import exp, log
from operator import attrgetter
from pathlib import Path

from truemark.errors import TruemarkError
from truemark.gate.nli_model import Inference, Pair, nli_model
from truemark.gate.reasons import quote
from truemark.gate.second_opinion import Hearing, Revision, with_claims
from truemark.gate.verdict import SCORE_PLACES, Claim, Evidence
from truemark.gate.wording import DATA
from truemark.text.words import words

DEFAULT_NLI_MODEL = "cross-encoder/nli-deberta-v3-xsmall"
BLEND_FILE = DATA / "nli.json"
BLEND_VERSION = 1

PREMISE_CHARACTERS = 450  # about three sentences of prose, and more of a dialogue
MOST_PREMISE_SENTENCES = 10
MOST_CLAIMS_ASKED = 2
HOPELESS_ATTRIBUTION = 0.1
FEWEST_WORDS = 3
CONTRADICTED = 0.5
SUREST = 1e-4
_ENGLISH_LETTER = re.compile("[A-Za-z]")
_DIGITS = re.compile(r"\d+")


class LocalNli:
    """`model` is any Hugging Face NLI model, by name or folder. It is loaded here, and may be downloaded."""

    tier = "nli"

    def __init__(self, model: str | Path = DEFAULT_NLI_MODEL) -> None:
        self.model = str(model)
        self._is_multilingual = nli_model(self.model).is_multilingual

    def wants(self, hearing: Hearing) -> bool:
        return (self._is_multilingual or _is_english(hearing)) and bool(claims_in_doubt(hearing))

    async def revise(self, hearings: Sequence[Hearing]) -> list[Revision]:
        import asyncio

        asked = [claims_in_doubt(hearing) for hearing in hearings]
        pairs = [pair for each in asked for pair in each.values()]
        inferences = iter(await asyncio.to_thread(nli_model(self.model).infer, pairs))
        revisions = []
        for hearing, places in zip(hearings, asked, strict=True):
            claims = list(hearing.measured.claims)
            for place in places:
                claims[place] = _blended(claims[place], next(inferences))
            revisions.append(Revision(with_claims(hearing.measured, claims)))
        return revisions


def _is_english(hearing: Hearing) -> bool:
    """A text with no telling word is taken for English, so its letters must agree."""
    response = hearing.measured.response
    is_latin = 2 * len(_ENGLISH_LETTER.findall(response)) > sum(map(str.isalpha, response))
    return is_latin and hearing.analysis.wording.grammar.language == "en"


def claims_in_doubt(hearing: Hearing) -> dict[int, Pair]:
    """What to ask, by the claim's place: the weakest claims of a response whose fate is still open."""
    measured = hearing.measured
    is_data = hearing.analysis.context.field_count > 0  # NLI models have read only prose
    if is_data or "other_language" in measured.flags:
        return {}
    if measured.scores.get("attribution", 0) <= HOPELESS_ATTRIBUTION:
        return {}
    weakest_first = sorted(range(len(measured.claims)), key=lambda place: measured.claims[place].support)
    pairs = {place: pair_for(hearing, place) for place in weakest_first[:MOST_CLAIMS_ASKED]}
    return {place: pair for place, pair in pairs.items() if _can_help(pair, measured.claims[place])}


def pair_for(hearing: Hearing, place: int) -> Pair:
    """The claim, after its best-aligned sentences in the order of the context."""
    evidence: list[Evidence] = []
    for sentence in hearing.analysis.evidence_for(place, MOST_PREMISE_SENTENCES):
        if sum(len(each.text) for each in evidence) <= PREMISE_CHARACTERS:
            evidence.append(sentence)
    evidence.sort(key=attrgetter("start"))
    return Pair(" ".join(each.text for each in evidence), hearing.measured.claims[place].text)


def _can_help(pair: Pair, claim: Claim) -> bool:
    """A quotation needs no reading. A derived amount would be misread, since NLI models do no arithmetic."""
    new_numbers = set(_DIGITS.findall(pair.claim)) - set(_DIGITS.findall(pair.premise))
    is_derived = bool(new_numbers) and not claim.conflict
    are_sentences = (
        claim.evidence is not None and _is_sentence(claim.text) and _is_sentence(claim.evidence.text)
    )
    return are_sentences and bool(pair.premise) and pair.claim not in pair.premise and not is_derived


def _is_sentence(text: str) -> bool:
    """NLI models misread fragments, such as "Waterproof: no"."""
    return sum(not word[0].isdigit() for word in words(text)) >= FEWEST_WORDS


def blend_terms(support: float, inference: Inference) -> dict[str, float]:
    """The new log-odds of a claim's support is a weighted sum of these."""
    return {
        "constant": 1.0,
        "support": log_odds(support),
        "entailment": log_odds(inference.entailment),
        "contradiction": log_odds(inference.contradiction),
    }


def log_odds(chance: float) -> float:
    chance = min(max(chance, SUREST), 1 - SUREST)
    return log(chance / (1 - chance))


@cache
def _weights() -> dict[str, float]:
    data = json.loads(BLEND_FILE.read_text(encoding="utf-8"))
    if data["version"] != BLEND_VERSION:
        raise TruemarkError(f"{BLEND_FILE} is from another release. Reinstall truemark.")
    return dict(data["weights"])


def _blended(claim: Claim, inference: Inference) -> Claim:
    odds = sum(_weights()[name] * term for name, term in blend_terms(claim.support, inference).items())
    support = round(1 / (1 + exp(-odds)), SCORE_PLACES)
    if claim.conflict:  # a small model's reading never outweighs a contradiction that can be pointed at
        return replace(claim, support=min(support, claim.support))
    if claim.evidence and inference.contradiction > CONTRADICTED:
        conflict = f"the entailment model reads a contradiction of {quote(claim.evidence.text)}"
        return replace(claim, support=support, conflict=conflict)
    return replace(claim, support=support)
