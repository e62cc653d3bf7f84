"""Adding up what several calls used."""

from collections.abc import Iterable
from typing import TypeVar

from truemark.records import Usage

Number = TypeVar("Number", int, float)


def total_usage(usages: Iterable[Usage]) -> Usage:
    """Calls that reported nothing are left out. The cost is known only if that of all the others is."""
    known = [usage for usage in usages if usage != Usage()]
    costs = [usage.cost for usage in known]
    return Usage(
        sum_known(usage.input_tokens for usage in known),
        sum_known(usage.output_tokens for usage in known),
        None if None in costs else sum_known(costs),
    )


def sum_known(numbers: Iterable[Number | None]) -> Number | None:
    known = [number for number in numbers if number is not None]
    return sum(known) if known else None
