"""The `pairwise` key of a suite: whose replies the others are compared with, and by what criterion."""

from collections.abc import Sequence
from typing import Any, NamedTuple

from pydantic import BaseModel, ConfigDict, Field

from truemark.checks import Check, CheckContext
from truemark.errors import did_you_mean
from truemark.records import Case, Grade
from truemark.suite.checks import SuiteCheck
from truemark.suite.source import CaseListing, SuiteSource
from truemark.templates import Template

REPLIED = "replied"


class PairwiseSettings(BaseModel):
    model_config = ConfigDict(extra="forbid", defer_build=True)

    judge: Any = Field(description="What makes one reply the better: a template, or {file: ...}.")
    against: str = Field(description="The target whose replies the others' are compared with.")


class Pairwise(NamedTuple):
    criterion: Template
    against: str


class Replied(Check):
    """The one check of a suite that only compares replies, so that its trials are counted as any others."""

    def grade(self, case: Case, reply: str, context: CheckContext) -> Grade:
        return Grade(True, "A reply came. The suite has no checks, so only `pairwise` says how good it is.")


def replied_check(source: SuiteSource) -> SuiteCheck:
    return SuiteCheck(
        REPLIED, REPLIED, Replied, {}, source.folder.resolve(), source.document.line("pairwise")
    )


def read_pairwise(source: SuiteSource, written: Any) -> Pairwise | None:
    if written is None:
        return None
    with source.reading("pairwise"):
        if not isinstance(written, dict):
            raise ValueError("Write it as in `pairwise: {judge: Is more helpful., against: TARGET}`.")
        settings = source.document.validate(PairwiseSettings, "pairwise", data=written)
        criterion = source.inlined(settings.judge)
        if not isinstance(criterion, str) or not criterion.strip():
            raise ValueError("pairwise: `judge` is the criterion in words, such as: Is more helpful.")
        return Pairwise(Template(criterion.strip()), settings.against)
    return None


def validate_pairwise(
    source: SuiteSource, pairwise: Pairwise, targets: Sequence[str], listing: CaseListing, *, has_judges: bool
) -> None:
    if targets and pairwise.against not in targets:
        hint = did_you_mean(pairwise.against, targets) or f" It has: {', '.join(targets)}."
        source.complain(
            f"pairwise: the suite has no target '{pairwise.against}'.{hint}", "pairwise", "against"
        )
    elif len(targets) == 1:
        source.complain("pairwise needs a second target, or a second of `prompts`, to compare.", "pairwise")
    if not has_judges:
        source.complain("pairwise needs a judge. Add one, as in `judges: [openai:MODEL]`.", "pairwise")
    for case in () if pairwise.criterion.is_constant else listing.cases:
        try:
            if not pairwise.criterion.render(case.columns).strip():
                raise ValueError("The criterion is empty.")
        except ValueError as error:
            source.complain(f"pairwise, for the case '{case.id}': {error}", "pairwise", "judge")
            break
