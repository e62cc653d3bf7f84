"""One way in which a statement and the context disagree."""

from typing import Literal, NamedTuple

ConflictKind = Literal[
    "changed_number",
    "new_number",
    "asked_number",
    "moved_number",
    "changed_unit",
    "date",
    "schedule",
    "negation",
    "opposite",
    "changed_name",
    "moved_name",
    "swapped_roles",
    "field",
    "unknown_field",
]


class Conflict(NamedTuple):
    """`words` are the response's own, and `line` is the sentence of the context that says otherwise."""

    kind: ConflictKind
    words: str
    line: int | None = None
