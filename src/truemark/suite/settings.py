"""The keys of a suite file."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

MOST_REPEATS = 10_000
USUAL_MAX_TOKENS = 2000


def as_list(value: Any) -> Any:
    """One thing may be written without the list around it."""
    return [] if value is None else value if isinstance(value, list) else [value]


Items = Annotated[list[Any], BeforeValidator(as_list)]


class Settings(BaseModel):
    """The fields typed `Any` or `Items` are read one by one, so that a fault in one hides no other."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False)

    name: str | None = Field(None, min_length=1, description="By default, the file's or its folder's name.")
    system: Any = Field(None, description="The system prompt: a template, or {file: ...}.")
    prompt: Any = Field("{{ input }}", description="The user's turn: a template, or {file: ...}.")
    cases: Any = Field(None, description="A table file, or a list of cases.")
    translation: Any = Field(None, description="Instead of `cases`: a reference set, its pairs and modes.")
    targets: Items = Field([], description="Who answers the cases.")
    judges: Items = Field([], description="The primary judge, then its fallbacks.")
    checks: Items = Field([], description="All that apply to a case must pass.")
    slices: Annotated[list[str], BeforeValidator(as_list)] | None = Field(
        None, description="Columns to break the results down by; by default, those with a few short values."
    )
    repeats: int = Field(1, ge=1, le=MOST_REPEATS, description="How often each case is asked.")
    timeout: float = Field(300, gt=0, description="Seconds for a whole call, retries included.")
    max_tokens: int = Field(USUAL_MAX_TOKENS, ge=1, description="The cap on a reply's length.")
    concurrency: int = Field(8, ge=1, le=4096, description="Calls in flight for each endpoint and key.")
    max_errors: float = Field(0.1, ge=0, le=1, description="The share of errors and ungraded that is broken.")
    min_score: float | None = Field(None, ge=0, le=1, description="A lower score exits with 1.")
    budget: float | None = Field(None, gt=0, description="US dollars after which the run stops, incomplete.")
    max_drop: float = Field(0.05, ge=0, le=1, description="How far a score may fall below the baseline's.")
    regression: Literal["cases", "paired"] = Field(
        "cases", description="Hold each case to the baseline, or the whole suite by a paired test."
    )

    @property
    def is_translation(self) -> bool:
        return "translation" in self.model_fields_set
