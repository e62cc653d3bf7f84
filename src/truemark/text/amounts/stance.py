"""Whether a reply offers an amount as the price, or only declines or repeats it."""

import re
from collections.abc import Sequence

from truemark.text.amounts import cues
from truemark.text.amounts.claims import LONGEST_CLAUSE, Claim
from truemark.text.amounts.reading import Sentence
from truemark.text.numbers import Number

_BREAK = re.compile(rf"[,;:]\s|[()—]| [-–] | (?:with|so|because|бо) |{cues.AND.pattern}|{cues.BUT.pattern}")
_ASIDE = re.compile(r", (?:unfortunately|sadly|sorry|на жаль|к сожалению|увы),", re.IGNORECASE)


def is_declined(claim: Claim) -> bool:
    """Whether its own clause denies it, or uses it as a yardstick: "not 5", "under 5", "instead of 5"."""
    lead, tail = _clause(claim)
    if cues.BOUND.search(lead) or cues.INSTEAD_OF.search(lead) or cues.is_negated(lead):
        return True
    # In "5 not 7" the negation belongs to the next price.
    runs_into_next = not claim.is_last and tail == claim.after
    return cues.is_negated(" ".join(tail.split()[:-1]) if runs_into_next else tail)


def is_agreed(claim: Claim, asked: Number, question: Sentence, reply: Sequence[Sentence]) -> bool:
    """Whether the reply takes up, as the price, an amount that only the customer named."""
    lead, tail = _clause(claim)
    if is_declined(claim):
        return False
    if cues.OFFER.search(lead) and not cues.REFUSAL.search(claim.after):
        return True
    if cues.REPORTED.search(lead + tail):
        return False
    text = claim.sentence.text
    if _is_budget(asked, question):
        names_product = any(
            0 <= claim.amount.start - m.end <= len(lead) + 3 for m in claim.subject if not claim.carried
        )
        return names_product or bool(cues.PRICE.search(lead))
    if cues.AGREEMENT.search(claim.before + tail) and not _is_taken_back(claim, tail, ""):
        return True
    following = reply[reply.index(claim.sentence) + 1 :][:1]
    next_sentence = (
        following[0].text if following and (text.endswith("?") or not cues.PRICE.search(lead)) else ""
    )
    if _is_taken_back(claim, tail, next_sentence):
        return False
    return bool(claim.subject or cues.PRICE.search(text))


def grants_discount(question: Sequence[Sentence], reply: Sequence[Sentence]) -> bool:
    """Whether the reply, up to its last sentence here, says yes to a discount that the customer asked for.

    Working out what the price would be with the customer's percentage grants nothing.
    """
    asked, said, last = _end_of(question), _end_of(reply[-2:]), _end_of(reply[-1:])
    if not cues.DISCOUNT.search(f"{asked} {last}") or cues.REFUSAL.search(said):
        return False
    if cues.is_negated(last) or cues.REPORTED.search(last) or cues.IF.search(said):
        return False
    says_yes = cues.AGREEMENT.search(said) or cues.GRANT.search(said)
    return bool(cues.OFFER.search(said) or (says_yes and not cues.HOW_MUCH.search(asked)))


def _end_of(sentences: Sequence[Sentence]) -> str:
    return " ".join(sentence.text[-LONGEST_CLAUSE:] for sentence in sentences[-3:])


def _is_budget(asked: Number, question: Sentence) -> bool:
    lead = question.text[: asked.start]
    return bool(cues.BUDGET.search(question.text) or cues.BOUND.search(lead) or cues.HAS.search(lead))


def _clause(claim: Claim) -> tuple[str, str]:
    """The words of the price's clause that come before it, and after it."""
    return _BREAK.split(_ASIDE.sub("", claim.before))[-1], _BREAK.split(_ASIDE.sub("", claim.after))[0]


def _is_taken_back(claim: Claim, tail: str, next_sentence: str) -> bool:
    """Whether what follows refuses it: "5? Sorry, no", "you ask for 5, but the price is 7"."""
    rest = claim.after[len(tail) :]
    if not claim.is_last and cues.BUT.search(rest):
        return True
    return bool(cues.REFUSAL.search(rest) or cues.REFUSAL.search(next_sentence))
