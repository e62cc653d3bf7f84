"""What was found about one amount."""

from dataclasses import dataclass

from truemark.text.arithmetic import Step
from truemark.text.numbers import Number


@dataclass(frozen=True, slots=True)
class Finding:
    """`note` says how the amount is borne out ("6333 = 18999 / 3"), or what is wrong with it."""

    amount: Number
    supported: bool
    note: str
    step: Step | None = None
