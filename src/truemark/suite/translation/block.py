"""The keys of a `translation:` block."""

from typing import Annotated, Any, Literal

from pydantic import BaseModel, BeforeValidator, ConfigDict, Field

from truemark.suite.conditions import plain
from truemark.suite.settings import as_list

Mode = Literal["chat", "voice"]


def _file_name(value: Any) -> Any:
    return value["file"] if isinstance(value, dict) and value.keys() == {"file"} else value


class Block(BaseModel):
    model_config = ConfigDict(extra="forbid", frozen=True)

    references: Annotated[str, BeforeValidator(_file_name)] = Field(
        description="A table with a row for each segment and a column for each language."
    )
    pairs: Annotated[list[str], BeforeValidator(as_list)] = Field(
        ["all"], min_length=1, description="Such as [en-de, de-en], or all."
    )
    languages: list[str] | None = Field(
        None, min_length=2, description="The columns that are languages; by default, all but the segment's."
    )
    modes: Annotated[list[Annotated[Mode, BeforeValidator(plain)]], BeforeValidator(as_list)] = Field(
        [], description="By default chat, and voice too if there is audio."
    )
    audio: str | dict[str, str] | None = Field(
        None, description="A column or a pattern that names the files: for all source languages, or for each."
    )

    @property
    def wanted_modes(self) -> list[Mode]:
        return list(dict.fromkeys(self.modes)) or (["chat", "voice"] if self.audio else ["chat"])
