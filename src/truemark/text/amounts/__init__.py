"""Whether the amounts in a reply are stated by a source, or follow from it by a step that a shop would take."""

from truemark.text.amounts.prose import source_from_prose
from truemark.text.amounts.source import Source
from truemark.text.amounts.steps import Step, derive
from truemark.text.amounts.table import source_from_rows
from truemark.text.amounts.verify import Finding, TooLong, verify_amounts

__all__ = [
    "Finding",
    "Source",
    "Step",
    "TooLong",
    "derive",
    "source_from_prose",
    "source_from_rows",
    "verify_amounts",
]
