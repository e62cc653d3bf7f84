"""The ways in which a statement and the context can disagree."""

from typing import Literal, NamedTuple

ConflictKind = Literal[
    "changed_number",
    "new_number",
    "asked_number",
    "moved_number",
    "changed_unit",
    "date",
    "negation",
    "opposite",
    "changed_name",
    "moved_name",
    "swapped_roles",
    "added_word",
    "field",
    "unknown_field",
]


class Conflict(NamedTuple):
    """`words` are the response's own, and `line` is the sentence of the context that says otherwise.

    A conflict is `clear` when the two texts agree in all around it. Others are hints for the model to weigh.
    """

    kind: ConflictKind
    words: str
    line: int | None = None
    clear: bool = True

    @property
    def is_wrong_number(self) -> bool:
        """Whether it shows a number that the context does not have at all."""
        return self.clear and self.kind in ("changed_number", "new_number")
