"""How a suite describes a model: its settings, and an endpoint's request body."""

import hashlib
import json
import re
from collections.abc import Mapping
from functools import cached_property
from pathlib import Path
from typing import Any, Literal, Self
from urllib.parse import urlsplit

from pydantic import BaseModel, ConfigDict, Field, field_validator, model_validator

from truemark.errors import did_you_mean
from truemark.inputs import usercode
from truemark.inputs.documents import Data
from truemark.inputs.fields import Steps, count_at, dig, map_leaves, steps_of
from truemark.providers.hosts import (
    HOSTS,
    KEY_PLACE,
    TRIAL_PLACE,
    at_own_address,
    base_url,
    environment_value,
    is_address,
    key_of,
    key_variables,
)
from truemark.providers.secrets import HIDDEN, SECRET_NAME, Redactor, public_url, secrets_in
from truemark.records import column_key
from truemark.templates import Template, templates_in

# Reasoning spends the cap. Elsewhere it stays low, since a small server refuses one above its context.
HOSTED_TOKEN_CAP = 16_000
OTHER_TOKEN_CAP = 2_000
# Where each format takes the cap on a reply's length.
CAP_PATHS = (
    ("max_completion_tokens",),
    ("max_tokens",),
    ("max_output_tokens",),
    ("n_predict",),
    ("options", "num_predict"),
    ("generationConfig", "maxOutputTokens"),
    ("generation_config", "max_output_tokens"),
)


DEFAULT_BODY = {"input": "{{ prompt }}"}
SUPPLIED = frozenset(
    {"prompt", "system", "messages", "history", "trial_id", "api_key", "audio_base64", "audio_format"}
)


class BodyTemplate:
    """An endpoint's JSON body. Values are filled in before it is encoded, so they need no escaping."""

    def __init__(self, body: Any) -> None:
        if isinstance(body, str):
            try:
                body = json.loads(body)
            except ValueError:
                raise ValueError('Write `body` as a mapping, such as {question: "{{ input }}"}.') from None
        body = DEFAULT_BODY if body is None else body
        self._tree = map_leaves(body, lambda leaf: Template(leaf) if isinstance(leaf, str) else leaf)
        templates = list(templates_in(self._tree))
        self.variables = {name for template in templates for name in template.variables}
        self.columns = {name for template in templates for name in template.required} - SUPPLIED

    def fill(self, values: Mapping[str, Any]) -> Any:
        return map_leaves(self._tree, lambda leaf: leaf.value(values) if isinstance(leaf, Template) else leaf)


_CHAT_SETTINGS = {"base_url", "api_key_env", "headers", "temperature", "max_tokens", "params"}
_CHAT_SETTINGS |= {"price", "transcribe"}
_REPORTED = {"passages", "tool_calls"}
_SETTINGS = {
    **{
        kind: _CHAT_SETTINGS | ({"api"} if host.dialect == "openai" else set())
        for kind, host in HOSTS.items()
    },
    "azure": _CHAT_SETTINGS | {"api", "api_version"},
    "http": {"url", "api_key_env", "headers", "body", "reply", "transcript", "audio_field", *_REPORTED},
    "python": set(),
    "column": _REPORTED,
}
_HEADER_NAME = r"(?a)[\w!#$%&'*+.^`|~-]+"


class Price(BaseModel):
    """US dollars for a million tokens, or for a `minute` of audio."""

    model_config = ConfigDict(extra="forbid", frozen=True, allow_inf_nan=False, defer_build=True)

    input: float = Field(ge=0)
    output: float = Field(ge=0)
    minute: float | None = Field(None, ge=0)

    @model_validator(mode="before")
    @classmethod
    def _by_the_minute(cls, value: Any) -> Any:
        return {"input": 0, "output": 0, **value} if dig(value, "minute") is not None else value


class ModelSpec(BaseModel):
    """What a target or judge calls. `model` is `kind:subject`, as in `ollama:qwen3`, or it has a `url`."""

    model_config = ConfigDict(extra="forbid", frozen=True, hide_input_in_errors=True, defer_build=True)

    name: str = ""
    model: str
    base_url: str | None = None
    api_key_env: str | None = None
    api: Literal["chat", "responses"] | None = None
    api_version: str | None = None
    headers: dict[str, str] = {}
    temperature: float | None = Field(None, ge=0, allow_inf_nan=False)
    max_tokens: int | None = Field(None, gt=0)
    params: Data = None
    price: Price | None = None
    transcribe: "ModelSpec | None" = None
    url: str | None = None
    body: Data = None
    reply: str | None = None
    passages: str | None = None
    tool_calls: str | None = None
    transcript: str | None = None
    audio_field: str | None = None

    @model_validator(mode="before")
    @classmethod
    def _expand(cls, value: Any) -> Any:
        if isinstance(value, str):
            value = {"url" if value.startswith(("http://", "https://")) else "model": value.strip()}
        if not isinstance(value, dict):
            raise ValueError(
                "A target is text such as openai:gpt-6-luna, or a mapping with `model` or `url`."
            )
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
    def _is_whole_address(cls, url: str | None) -> str | None:
        if url is not None and not is_address(url):
            raise ValueError("Write the whole address, as in http://127.0.0.1:8000/v1.")
        if url is not None and ("{{" in TRIAL_PLACE.sub("", url) or "{{" in urlsplit(url).netloc):
            raise ValueError(
                "An address is not a template, but for {{ trial_id }} after its host. "
                "Put the case's values in `body`."
            )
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
                + (did_you_mean(self.kind, _SETTINGS) or " Write it as in openai:gpt-6-luna.")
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
        if self.url and (self.passages or self.tool_calls) and not self.reply:
            raise ValueError("Give the path to the answer as `reply`, so that checks read the answer alone.")
        self._check_headers()
        if self.kind == "http":
            self.paths()
        return self

    def paths(self) -> dict[str, Steps]:
        """Where an endpoint's response has each part, by the setting that says so. Raises ValueError."""
        written = {name: getattr(self, name) for name in ("reply", "transcript", *_REPORTED)}
        return {name: steps for name, path in written.items() if path and (steps := steps_of(path))}

    def _check_headers(self) -> None:
        for name, value in self.headers.items():
            if not re.fullmatch(_HEADER_NAME, name) or not value.isprintable():
                raise ValueError(f"The header {name!r} holds a character that HTTP does not allow.")
            has_key = KEY_PLACE.search(value)
            is_spelled_out = re.search(SECRET_NAME, name) and not has_key and not TRIAL_PLACE.search(value)
            if is_spelled_out or (has_key and not self.api_key_env):
                raise ValueError(
                    f"Keys come from the environment. In the header {name}, write {{{{ api_key }}}} where "
                    "the key goes, and name its variable in `api_key_env`."
                )

    @cached_property
    def kind(self) -> str:
        return self.model.partition(":")[0].strip().lower()

    @cached_property
    def subject(self) -> str:
        """What follows the kind: a model, a function or a column."""
        return self.model.partition(":")[2].strip()

    @property
    def is_local(self) -> bool:
        return self.kind in ("python", "column")

    @property
    def is_model(self) -> bool:
        """Whether it is a provider's model, whose calls are paid for by the token."""
        return self.kind in HOSTS

    @property
    def takes_audio(self) -> bool:
        return not self.is_model or self.transcribe is not None

    def token_cap(self, suite_cap: int | None) -> int:
        """The cap on a reply's length that is sent: that in `params`, its own, the suite's or the default."""
        in_params = next(filter(None, (count_at(self.params, *path) for path in CAP_PATHS)), None)
        is_hosted = self.kind != "ollama" and at_own_address(self)
        default = HOSTED_TOKEN_CAP if is_hosted else OTHER_TOKEN_CAP
        return in_params or self.max_tokens or suite_cap or default

    def problems(self, folder: Path) -> list[str]:
        """Whatever would make every call fail, short of a missing key."""
        found = self.transcribe.problems(folder) if self.transcribe else []
        try:
            if self.kind == "python":
                python_function(self, folder)
            elif self.kind == "http" and self._sends_an_unnamed_key():
                found.append("The body uses {{ api_key }}. Name its variable in `api_key_env`.")
            elif dig(self.params, "stream"):
                found.append("A model's reply is read whole. Delete `stream` from `params`.")
        except ValueError as error:
            found.append(str(error))
        return found

    def _sends_an_unnamed_key(self) -> bool:
        return "api_key" in BodyTemplate(self.body).variables and not self.api_key_env

    def missing_key(self) -> str | None:
        """What the environment lacks for calling this target."""
        if self.transcribe and (missing := self.transcribe.missing_key()):
            return missing
        if self.is_model and not is_address(base_url(self) or ""):
            return f"Set {HOSTS[self.kind].url_variable} to a whole address to call {self.name}."
        names = " or ".join(key_variables(self))
        if key := key_of(self):
            return None if key.isascii() and key.isprintable() else f"{names} holds more than a key."
        if self.api_key_env or (names and at_own_address(self)):
            return f"Set the environment variable {names} to call {self.name}."
        if self.kind != "ollama" and at_own_address(self):
            return f"{self.name} has a `base_url`, which gets only the key that `api_key_env` names. Add it."
        return None

    def columns(self) -> set[str]:
        """The columns that every case must have."""
        if self.kind == "column":
            return {column_key(name) for name in (self.subject, self.passages, self.tool_calls) if name}
        try:
            return BodyTemplate(self.body).columns if self.kind == "http" else set()
        except ValueError:
            return set()

    def unread(self, folder: Path) -> set[str]:
        """Which of `system`, `prompt` and `messages` an endpoint's body or a function never mentions.

        The spec must be free of `problems`.
        """
        if self.kind == "http" and self.body is not None:
            used = BodyTemplate(self.body).variables
            if "messages" in used:
                return set()
            return {"system", "prompt", "messages"} - used - ({"messages"} if "history" in used else set())
        if self.kind == "python" and not takes_request(python_function(self, folder)):
            return {"system", "prompt", "messages"} - usercode.code_of(self.subject, folder).strings
        return set()

    def redactor(self) -> Redactor:
        """Hides this model's key, the credentials in its address and every provider's usual key."""
        address = base_url(self) if self.is_model else self.url
        usual = [environment_value(name) for host in HOSTS.values() for name in host.key_variables]
        return Redactor([key_of(self), *secrets_in(address or "")], usual)

    def public(self) -> dict[str, Any]:
        """The settings that were given, safe to store and show."""
        settings = self._settings()
        settings |= {field: public_url(settings[field]) for field in ("url", "base_url") if field in settings}
        for field in ("params", "body"):
            if field in settings:
                settings[field] = _without_secrets(settings[field])
        return settings | ({"transcribe": self.transcribe.public()} if self.transcribe else {})

    def fingerprint(self, folder: Path) -> str:
        """Covers what affects the replies. The key is left out, so that a run can resume with a new one."""
        aside = ("name", "api_key_env", "price")
        settings = {key: value for key, value in self.public().items() if key not in aside}
        if self.kind == "python":
            settings["source"] = usercode.code_of(self.subject, folder).digest
        if self.transcribe:
            settings["transcribe"] = self.transcribe.fingerprint(folder)
        return hashlib.sha256(json.dumps(settings, sort_keys=True).encode()).hexdigest()

    def _settings(self) -> dict[str, Any]:
        """As `model_dump(exclude_defaults=True)`, without the time that it takes to build a schema."""
        fields = type(self).model_fields.items()
        given = {name: value for name, field in fields if (value := getattr(self, name)) != field.default}
        price = self.price and {name: rate for name, rate in self.price if rate is not None}
        return given | ({"price": price} if price else {})


def with_own_cap(spec: ModelSpec, suite_cap: int | None) -> ModelSpec:
    """For a judge or a simulated user: a cap that keeps replies short must not cut theirs off."""
    return spec.model_copy(update={"max_tokens": max(spec.token_cap(suite_cap), spec.token_cap(None))})


def python_function(spec: ModelSpec, folder: Path) -> usercode.Function:
    return usercode.load(spec.subject, folder, "case", optional="request")


def takes_request(function: usercode.Function) -> bool:
    """A second parameter that has a default is the function's own."""
    return not usercode.accepts(function, "case")


def _without_secrets(data: Any, name: str = "") -> Any:
    if isinstance(data, dict):
        return {key: _without_secrets(value, str(key)) for key, value in data.items()}
    return HIDDEN if re.search(SECRET_NAME, name) and isinstance(data, str) and "{{" not in data else data
