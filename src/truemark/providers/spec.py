"""How a suite describes a target or a judge."""

import hashlib
import json
import re
from pathlib import Path
from typing import Any, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from truemark.errors import did_you_mean
from truemark.inputs import usercode
from truemark.inputs.documents import Data
from truemark.providers import hosts
from truemark.providers.body import BodyTemplate
from truemark.providers.secrets import HIDDEN, SECRET_NAME, public_url, secrets_in
from truemark.records import column_key

_CHAT_SETTINGS = {"base_url", "api_key_env", "headers", "temperature", "max_tokens", "params"}
_CHAT_SETTINGS |= {"price", "transcribe"}
_SETTINGS = {
    **dict.fromkeys(hosts.HOSTS, _CHAT_SETTINGS),
    "azure": _CHAT_SETTINGS | {"api_version"},
    "http": {"url", "api_key_env", "headers", "body", "reply", "transcript", "audio_field"},
    "python": set(),
    "column": set(),
}
_HEADER_NAME = re.compile(r"[\w!#$%&'*+.^`|~-]+", re.ASCII)


class Price(BaseModel):
    """US dollars for a million tokens."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    input: float = Field(ge=0)
    output: float = Field(ge=0)


class TargetSpec(BaseModel):
    """`model` is `kind:subject`, as in `anthropic:claude-haiku-4-5`. An endpoint of one's own has `url`."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True)

    name: str = ""
    model: str
    base_url: str | None = None
    api_key_env: str | None = None
    api_version: str | None = None
    headers: dict[str, str] = {}
    temperature: float | None = Field(None, ge=0, allow_inf_nan=False)
    max_tokens: int | None = Field(None, gt=0)
    params: Data = None
    price: Price | None = None
    transcribe: "TargetSpec | None" = None
    url: str | None = None
    body: Data = None
    reply: str | None = None
    transcript: str | None = None
    audio_field: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {"url" if value.startswith(("http://", "https://")) else "model": value.strip()}
        if not isinstance(value, dict):
            raise ValueError("A target is text such as openai:gpt-5, or a mapping with `model` or `url`.")
        if kind := next((key for key in value if key in _SETTINGS and "model" not in value), None):
            raise ValueError(f"Write it with no space after the colon: {kind}:{value[kind]}")
        if "api_key" in value:
            raise ValueError("Keep the key in an environment variable, and give its name as `api_key_env`.")
        if url := value.get("url"):
            value = {"model": "http", **value}
        return {
            **value,
            "name": value.get("name") or (public_url(str(url)) if url else value.get("model", "")),
        }

    @field_validator("base_url", "url")
    @classmethod
    def _is_address(cls, url: str | None) -> str | None:
        if url is not None and not _is_address(url):
            raise ValueError("Write the whole address, as in http://127.0.0.1:8000/v1.")
        if url is not None and "{{" in url:
            raise ValueError("An address is not a template. Put the case's values in `body`.")
        return url

    @field_validator("api_key_env")
    @classmethod
    def _is_variable_name(cls, name: str | None) -> str | None:
        if name is not None and not name.isidentifier():
            raise ValueError("Give the name of an environment variable, such as MY_KEY, and not the key.")
        return name

    @model_validator(mode="after")
    def _is_whole(self) -> Self:
        if self.kind not in _SETTINGS:
            raise ValueError(
                f"'{self.model}' does not begin with a kind of target: {', '.join(_SETTINGS)}."
                + (did_you_mean(self.kind, _SETTINGS) or " Write it as in openai:gpt-5.")
            )
        if self.kind == "http" and not self.url:
            raise ValueError("An endpoint of your own needs a `url`.")
        if self.kind != "http" and not self.subject:
            raise ValueError(f"'{self.model}' is incomplete. Write what to use after '{self.kind}:'.")
        if stray := sorted(self._settings().keys() - _SETTINGS[self.kind] - {"name", "model"}):
            raise ValueError(f"A target of the kind '{self.kind}' does not take {', '.join(stray)}.")
        if not isinstance(self.params, dict | None):
            raise ValueError("`params` is a mapping of extra fields for the request's body.")
        if self.transcribe and self.transcribe.kind in ("anthropic", "gemini", "column"):
            raise ValueError("`transcribe` takes an OpenAI-compatible model, a `url` or a Python function.")
        self._check_headers()
        return self

    def _check_headers(self) -> None:
        for name, value in self.headers.items():
            if not _HEADER_NAME.fullmatch(name) or not value.isprintable():
                raise ValueError(f"The header {name!r} holds a character that HTTP does not allow.")
            has_key = hosts.KEY_PLACE.search(value)
            if (SECRET_NAME.search(name) and not has_key) or (has_key and not self.api_key_env):
                raise ValueError(
                    f"Keys come from the environment. In the header {name}, write {{{{ api_key }}}} where "
                    "the key goes, and name its variable in `api_key_env`."
                )

    @property
    def kind(self) -> str:
        return self.model.partition(":")[0].strip().lower()

    @property
    def subject(self) -> str:
        """What follows the kind: a model, a function or a column."""
        return self.model.partition(":")[2].strip()

    @property
    def is_local(self) -> bool:
        return self.kind in ("python", "column")

    @property
    def is_model(self) -> bool:
        """Whether it is a provider's model, whose calls are paid for by the token."""
        return self.kind in hosts.HOSTS

    @property
    def takes_audio(self) -> bool:
        return not self.is_model or self.transcribe is not None

    def problems(self, folder: Path) -> list[str]:
        """Whatever would make every call fail, short of a missing key."""
        found = self.transcribe.problems(folder) if self.transcribe else []
        try:
            if self.kind == "python":
                usercode.load(self.subject, folder, "case")
            elif (
                self.kind == "http"
                and "api_key" in BodyTemplate(self.body).variables
                and not self.api_key_env
            ):
                found.append("The body uses {{ api_key }}. Name its variable in `api_key_env`.")
        except ValueError as error:
            found.append(str(error))
        return found

    def missing_key(self) -> str | None:
        """What the environment lacks for calling this target."""
        if self.transcribe and (missing := self.transcribe.missing_key()):
            return missing
        if self.is_model and not _is_address(hosts.base_url(self) or ""):
            return f"Set {hosts.HOSTS[self.kind].url_variable} to a whole address to call {self.name}."
        names = " or ".join(hosts.key_variables(self))
        if key := hosts.key_of(self):
            return None if key.isascii() and key.isprintable() else f"{names} holds more than a key."
        if self.api_key_env or (names and hosts.at_own_address(self)):
            return f"Set the environment variable {names} to call {self.name}."
        if self.kind != "ollama" and hosts.at_own_address(self):
            return f"{self.name} has a `base_url`, which gets only the key that `api_key_env` names. Add it."
        return None

    def columns(self) -> set[str]:
        """The columns that every case must have."""
        if self.kind == "column":
            return {column_key(self.subject)}
        try:
            return BodyTemplate(self.body).columns if self.kind == "http" else set()
        except ValueError:
            return set()

    def secrets(self) -> list[str | None]:
        """What must not be repeated, should the target echo it."""
        address = hosts.base_url(self) if self.is_model else self.url
        return [hosts.key_of(self), *secrets_in(address or "")]

    def public(self) -> dict[str, Any]:
        """The settings that were given, safe to store and show."""
        settings = self._settings()
        settings |= {field: public_url(settings[field]) for field in ("url", "base_url") if field in settings}
        for field in ("params", "body"):
            if field in settings:
                settings[field] = _without_secrets(settings[field])
        return settings | ({"transcribe": self.transcribe.public()} if self.transcribe else {})

    def fingerprint(self, folder: Path) -> str:
        """Equal for targets that answer alike. A new key, to mend a refused run, keeps it."""
        aside = ("name", "api_key_env", "price")
        settings = {key: value for key, value in self.public().items() if key not in aside}
        if self.kind == "python":
            settings["source"] = usercode.code_of(self.subject, folder).digest
        if self.transcribe:
            settings["transcribe"] = self.transcribe.fingerprint(folder)
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()

    def _settings(self) -> dict[str, Any]:
        return self.model_dump(exclude_defaults=True)


def _is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def _without_secrets(data: Any, name: str = "") -> Any:
    if isinstance(data, dict):
        return {key: _without_secrets(value, str(key)) for key, value in data.items()}
    return HIDDEN if SECRET_NAME.search(name) and isinstance(data, str) and "{{" not in data else data
