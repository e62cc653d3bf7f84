"""Whether a reply's amounts are stated by a source, or follow from it by a step that a shop would take.

A source (`table`, `prose`) is products and terms. A reply is read (`reading`, `mentions`) into `claims`, and
`verify` finds each one stated, merely repeated (`stance`), derived (`operands`, `derivation`) or wrong.
"""

from truemark.text.amounts.conversation import TooLong
from truemark.text.amounts.finding import Finding
from truemark.text.amounts.prose import source_from_prose
from truemark.text.amounts.source import Source
from truemark.text.amounts.table import source_from_rows
from truemark.text.amounts.verify import verify_amounts
from truemark.text.arithmetic import Step, derive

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
