"""A question and its reply, read against a source, with what has been settled about the reply's prices."""

from collections.abc import Sequence
from itertools import chain

from truemark.text.amounts.claims import claims_of
from truemark.text.amounts.cues import Cue
from truemark.text.amounts.mentions import Mention
from truemark.text.amounts.reading import Sentence, read_sentences
from truemark.text.amounts.source import Product, Source
from truemark.text.arithmetic import MOST_OPERANDS, Figure

LONGEST_TEXT = 100_000
MOST_PRICES = 500
MOST_MENTIONS = 1000


class TooLong(ValueError):
    """The reply is past a limit, so it was not checked."""


class Conversation:
    """`settled` holds the prices found to be right, by their place in `claims`; some are `derived`."""

    def __init__(self, question: str, reply: str, source: Source) -> None:
        if len(reply) > LONGEST_TEXT:
            raise TooLong(f"The reply is longer than {LONGEST_TEXT:,} characters.")
        self.source = source
        self.question = read_sentences(question[-LONGEST_TEXT:], source)
        self.reply = read_sentences(reply, source)
        if sum(len(sentence.prices) for sentence in self.reply) > MOST_PRICES:
            raise TooLong(f"The reply holds more than {MOST_PRICES} prices.")
        if len(mentions_in(self.reply)) > MOST_MENTIONS:
            raise TooLong(f"The reply names products more than {MOST_MENTIONS} times.")
        self.claims = claims_of(self.reply, self.question, source)
        self.asked_mentions = mentions_in(self.question)[-MOST_MENTIONS:]
        self.asked_prices = [price for sentence in self.question for price in sentence.prices]
        self.settled: dict[int, Figure] = {}
        self.derived: set[int] = set()
        mentions = [*self.asked_mentions, *mentions_in(self.reply)]
        self._named_closely = {frozenset(m.products) for m in mentions if len(m.products) <= MOST_OPERANDS}
        self._asks: dict[Cue, bool] = {}
        self._meant: dict[Mention, tuple[Product, ...]] = {}

    def asks(self, cue: Cue) -> bool:
        if cue not in self._asks:
            self._asks[cue] = any(cue.search(sentence.text) for sentence in self.question)
        return self._asks[cue]

    def meant_by(self, mention: Mention) -> tuple[Product, ...]:
        """The few products that a mention means, or none if it is vague.

        "The Samsung" is whichever Samsung the conversation has named in full.
        """
        if mention not in self._meant:
            narrower = (named for named in self._named_closely if named < mention.products)
            products = set(chain(*narrower)) or mention.products
            is_few = len(products) <= MOST_OPERANDS
            self._meant[mention] = tuple(sorted(products, key=lambda item: item.label)) if is_few else ()
        return self._meant[mention]


def mentions_in(sentences: Sequence[Sentence]) -> list[Mention]:
    return [mention for sentence in sentences for mention in sentence.mentions]
