"""Where each provider lives, and which key may be sent where."""

import os
import re
from dataclasses import dataclass
from typing import TYPE_CHECKING, Literal
from urllib.parse import quote, urlsplit

if TYPE_CHECKING:
    from truemark.providers.spec import TargetSpec

Dialect = Literal["openai", "anthropic", "gemini"]


@dataclass(frozen=True, slots=True)
class Host:
    """`url_variable` is the user's own override of `url`, so the usual key follows it."""

    url: str | None
    url_variable: str | None
    key_variables: tuple[str, ...]
    dialect: Dialect = "openai"


HOSTS = {
    "openai": Host("https://api.openai.com/v1", "OPENAI_BASE_URL", ("OPENAI_API_KEY",)),
    "azure": Host(None, "AZURE_OPENAI_ENDPOINT", ("AZURE_OPENAI_API_KEY",)),
    "anthropic": Host("https://api.anthropic.com", "ANTHROPIC_BASE_URL", ("ANTHROPIC_API_KEY",), "anthropic"),
    "gemini": Host(
        "https://generativelanguage.googleapis.com",
        "GOOGLE_GEMINI_BASE_URL",
        ("GOOGLE_API_KEY", "GEMINI_API_KEY"),
        "gemini",
    ),
    "vercel": Host("https://ai-gateway.vercel.sh/v1", None, ("AI_GATEWAY_API_KEY", "VERCEL_OIDC_TOKEN")),
    "openrouter": Host("https://openrouter.ai/api/v1", None, ("OPENROUTER_API_KEY",)),
    "ollama": Host("http://localhost:11434", "OLLAMA_HOST", ()),
}
ANTHROPIC_VERSION = "2023-06-01"  # The later version refuses `temperature` on every model.
OLLAMA_PORT = 11434
OPENAI_MODEL = re.compile(r"(ft:|chat)?(gpt-(?!oss)|o\d)")
KEY_PLACE = re.compile(r"\{\{\s*api_key\s*\}\}")


def variable(name: str | None) -> str | None:
    """An environment variable, without the space or line break that pasting leaves around it."""
    return (os.environ.get(name, "").strip() or None) if name else None


def base_url(spec: "TargetSpec") -> str | None:
    host = HOSTS[spec.kind]
    url = spec.base_url or variable(host.url_variable) or host.url
    if url and spec.kind == "ollama" and "://" not in url:
        return f"http://{url}" if ":" in url else f"http://{url}:{OLLAMA_PORT}"
    return url


def at_own_address(spec: "TargetSpec") -> bool:
    """Whether calls go to the provider itself, and not to a proxy or a server that speaks like it."""
    if spec.kind not in HOSTS:
        return False
    hostname = urlsplit(base_url(spec) or "").hostname or ""
    if spec.kind == "azure":
        return hostname.endswith(".azure.com")
    return hostname == urlsplit(HOSTS[spec.kind].url or "").hostname


def key_variables(spec: "TargetSpec") -> tuple[str, ...]:
    """A suite can come from anyone, so an address that it gives never gets a key that it does not name."""
    if spec.api_key_env:
        return (spec.api_key_env,)
    return () if spec.base_url or spec.kind not in HOSTS else HOSTS[spec.kind].key_variables


def key_of(spec: "TargetSpec") -> str | None:
    return next(filter(None, map(variable, key_variables(spec))), None)


def api_version(spec: "TargetSpec") -> str | None:
    """Azure's dated API is used only when a version is given."""
    return (spec.api_version or variable("OPENAI_API_VERSION")) if spec.kind == "azure" else None


def call_url(spec: "TargetSpec", operation: str = "chat/completions") -> str:
    """The address to post to. The base may be given with or without its version and operation."""
    base, _, query = (base_url(spec) or "").partition("?")
    base = base.rstrip("/").removesuffix(f"/{operation}")
    if spec.kind == "anthropic":
        url = base.removesuffix("/messages").removesuffix("/v1") + "/v1/messages"
    elif spec.kind == "gemini":
        root = base if base.endswith(("/v1", "/v1beta", "/v1alpha")) else f"{base}/v1beta"
        url = f"{root}/models/{quote(spec.subject.removeprefix('models/'))}:generateContent"
    elif spec.kind == "azure":
        root = base.partition("/openai/")[0].removesuffix("/openai") + "/openai"
        query = f"api-version={quote(version)}" if (version := api_version(spec)) else query
        route = f"deployments/{quote(spec.subject)}" if "api-version=" in query else "v1"
        url = f"{root}/{route}/{operation}"
    elif spec.kind == "ollama":
        url = f"{base.removesuffix('/v1')}/v1/{operation}"
    else:
        url = f"{base}/{operation}"
    return f"{url}?{query}" if query else url


def auth_headers(spec: "TargetSpec") -> dict[str, str]:
    """The target's own headers, with its key wherever they or the provider want it."""
    key = key_of(spec)
    headers = {"anthropic-version": ANTHROPIC_VERSION} if spec.kind == "anthropic" else {}
    if key and not any(KEY_PLACE.search(value) for value in spec.headers.values()):
        name = {"anthropic": "x-api-key", "gemini": "x-goog-api-key", "azure": "api-key"}.get(spec.kind)
        headers |= {name: key} if name else {"authorization": f"Bearer {key}"}
    return headers | {name.lower(): (key or "").join(KEY_PLACE.split(v)) for name, v in spec.headers.items()}
