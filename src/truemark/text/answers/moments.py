"""Reading a date or a clock time as the answer."""

import re
from itertools import product

from truemark.text.answers.finding import Reader, Statement, Taken
from truemark.text.answers.mentions import closest, concluded, hedge_at, is_denied
from truemark.text.dates import Date, Time, find_dates, find_times

Moment = Date | Time

# "3:2" is a ratio, and a clock time is read without its seconds.
_NOT_A_CLOCK = re.compile(r":\d\b|:\d\d:")


def moment_of(text: str) -> Moment | None:
    """The date or time that is the whole text."""
    found: list[Moment] = [date for date in find_dates(text) if date.certain]
    found += [] if _NOT_A_CLOCK.search(text) else find_times(text)
    return next((each for each in found if not (text[: each.start] + text[each.end :]).strip(".")), None)


class MomentReader(Reader):
    def __init__(self, wanted: Moment, question: str) -> None:
        super().__init__(question)
        self.wanted = wanted
        self.given = {moment.readings for moment in self._moments(question)}

    def _moments(self, text: str) -> list[Moment]:
        if isinstance(self.wanted, Time):
            return [*find_times(text)]
        return [date for date in find_dates(text) if date.certain]

    def read(self, statement: Statement) -> Taken | None:
        text = statement.text
        if not (moments := [moment for moment in self._moments(text) if not is_denied(text, moment)]):
            return None
        bold = [moment for moment in moments if statement.is_bold(moment.start)]
        likely = bold or [moment for moment in moments if moment.readings not in self.given] or moments
        if not statement.is_marked:
            likely = closest(text, concluded(text, likely), self.asked)
        is_restated = "(" in text[likely[0].end : likely[-1].start]
        taken = likely[0 if statement.is_marked or is_restated or self.asked.is_a_fact else -1]
        return hedge_at(text, moments, taken, _is_given_by) or Taken(
            text[taken.start : taken.end],
            _is_given_by(self.wanted, taken),
            is_direct=statement.opens_with(taken.start) and not text[taken.end :].strip(" ."),
            is_bold=taken in bold,
            is_given=taken.readings in self.given,
        )


def _is_given_by(wanted: Moment, said: Moment) -> bool:
    if isinstance(wanted, Time) or isinstance(said, Time):
        return bool({*wanted.readings} & {*said.readings})
    # "03/04/2031" has two readings, and is not "04/03/2031".
    tried = 1 if len(wanted.readings) > 1 and len(said.readings) > 1 else None
    pairs = product(wanted.readings[:tried], said.readings[:tried])
    return any(all(part in (None, other) for part, other in zip(*pair, strict=True)) for pair in pairs)
