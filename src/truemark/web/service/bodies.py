"""What is sent to the service and what comes back. The OpenAPI document is made from these."""

from codecs import BOM_UTF8
from dataclasses import dataclass
from typing import Annotated, Any, Literal, TypeVar

import orjson
from pydantic import BaseModel, ConfigDict, Field, ValidationError, model_validator

from truemark.errors import InputError
from truemark.gate import Verdict

MAX_BATCH_ITEMS = 1000
MAX_ANSWERS = 100

Body = TypeVar("Body", bound=BaseModel)


class Answer(BaseModel):
    """A response to judge, with what it was asked and what it was given. Other keys are ignored."""

    model_config = ConfigDict(
        json_schema_extra={
            "examples": [
                {
                    "query": "How long is the warranty?",
                    "context": "The warranty lasts 24 months.",
                    "response": "The warranty lasts 36 months.",
                }
            ]
        }
    )

    query: str | None = Field(None, description="The user's question.")
    context: Any = Field(None, description="Text, a list of passages or any JSON data.")
    response: str | None = Field(description="The model's answer. Null counts as empty.")
    answers: Annotated[list[str], Field(max_length=MAX_ANSWERS, fail_fast=True)] | None = Field(
        None, description="Other answers to the same question; they add `consistency`."
    )

    def size(self) -> int:
        """In bytes. Data that can be measured like this can also be recorded."""
        try:
            return len(orjson.dumps(vars(self)))
        except orjson.JSONEncodeError:
            raise InputError("The context is nested too deeply. Send flatter data.") from None


class Batch(BaseModel):
    items: list[Answer] = Field(max_length=MAX_BATCH_ITEMS, fail_fast=True)

    @model_validator(mode="before")
    @classmethod
    def _take_a_bare_list(cls, data: object) -> object:
        return {"items": data} if isinstance(data, list) else data


@dataclass(frozen=True)
class Verdicts:
    """A verdict for each item, in order."""

    verdicts: list[Verdict]


@dataclass(frozen=True)
class Refusal:
    error: str


@dataclass(frozen=True)
class Health:
    status: Literal["ok"]


def parse(body: bytes, form: type[Body]) -> Body:
    try:
        return form.model_validate(orjson.loads(body.removeprefix(BOM_UTF8)))
    except orjson.JSONDecodeError as error:
        raise InputError(f"The body is not valid JSON: {error}.") from None
    except ValidationError as error:
        raise InputError(*(_fault(e["loc"], e["type"], e["msg"]) for e in error.errors())) from None


def _fault(place: tuple[int | str, ...], kind: str, message: str) -> str:
    field = f"The field '{'.'.join(map(str, place))}'" if place else "The body"
    plainer = {
        "missing": f"{field} is missing.",
        "model_type": f"{field} must be a JSON object.",
    }
    return plainer.get(kind, f"{field}: {message}.")
