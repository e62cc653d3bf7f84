"""Validate a policy file, and report every problem with its line."""

from pathlib import Path
from typing import Annotated, Any

from pydantic import BaseModel, ConfigDict, Field

from truemark.errors import InputError
from truemark.gate.policy import POLICY_VERSION, Condition
from truemark.gate.verdict import Decision, FailureType, NextAction
from truemark.inputs import documents


class _RuleEntry(BaseModel):
    model_config = ConfigDict(extra="forbid")

    when: list[str] | str = []
    decision: Decision
    failure_type: FailureType
    next_action: NextAction


class _PolicyFile(BaseModel):
    model_config = ConfigDict(extra="forbid")

    version: int
    calibrated_with_nli: bool | None = None
    weights: dict[str, Annotated[float, Field(ge=0, allow_inf_nan=False)]] = {"attribution": 1}
    rules: list[_RuleEntry] = Field(min_length=1)


def read_policy(path: Path) -> dict[str, Any]:
    """The file's policy as plain data."""
    document = documents.load(path)
    version = str(document.data.get("version")) if isinstance(document.data, dict) else ""
    if version.isdecimal() and int(version) > POLICY_VERSION:
        message = f"This policy has version {version}, and truemark reads {POLICY_VERSION}. Upgrade truemark."
        raise InputError(document.problem(message, "version"))
    policy = document.validate(_PolicyFile)
    problems = []
    for place, rule in enumerate(policy.rules):
        rule.when = [rule.when] if isinstance(rule.when, str) else rule.when
        for condition in rule.when:
            try:
                Condition.parse(condition)
            except ValueError as error:
                problems.append(document.problem(str(error), "rules", place, "when"))
    if problems:
        raise InputError(*problems)
    return policy.model_dump()
