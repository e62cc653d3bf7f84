"""The providers, and where a model is called: its address, its key and its headers."""

import os
import re
from typing import TYPE_CHECKING, Literal, NamedTuple
from urllib.parse import quote, urlsplit

if TYPE_CHECKING:
    from truemark.providers.spec import ModelSpec

Dialect = Literal["openai", "anthropic", "gemini"]


class Host(NamedTuple):
    """A provider. The environment variable `url_variable` overrides `url`, and still gets the usual key."""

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
TRIAL_PLACE = re.compile(r"\{\{\s*trial_id\s*\}\}")
_DATED_VERSION = r"api-version=\d"
_HOST_AND_PORT = r"(\[[^]]*\]|[^:]*)(?::(.*))?"


def is_address(url: str) -> bool:
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def environment_value(name: str | None) -> str | None:
    """An environment variable, without the space or line break that pasting leaves around it."""
    return (os.environ.get(name, "").strip() or None) if name else None


def base_url(spec: "ModelSpec") -> str | None:
    host = HOSTS[spec.kind]
    url = spec.base_url or environment_value(host.url_variable) or host.url
    return _ollama_url(url) if url and spec.kind == "ollama" else url


def _ollama_url(written: str) -> str:
    """As Ollama reads OLLAMA_HOST: the scheme, the host and the port may each be left out."""
    scheme, _, rest = written.strip("\"'").rpartition("://")
    place, slash, path = rest.partition("/")
    if "@" in place:
        return written if scheme else f"http://{written}"
    is_bare_ipv6 = place.count(":") > 1 and not place.startswith("[")
    found = re.fullmatch(_HOST_AND_PORT, f"[{place}]" if is_bare_ipv6 else place)
    host, port = found.groups() if found else (place, None)
    # The server is told to listen everywhere with these, and is then reached on this machine.
    host = {"": "127.0.0.1", "0.0.0.0": "127.0.0.1", "[::]": "[::1]"}.get(host, host)
    port = port or (None if scheme else OLLAMA_PORT)
    return f"{scheme or 'http'}://{host}{f':{port}' if port else ''}{slash}{path}"


def at_own_address(spec: "ModelSpec") -> bool:
    """Whether calls go to the provider itself, and not to a proxy or a server that speaks like it."""
    if spec.kind not in HOSTS:
        return False
    url = base_url(spec) or ""
    hostname = (is_address(url) and urlsplit(url).hostname) or ""
    if spec.kind == "azure":
        return hostname.endswith(".azure.com")
    return hostname == urlsplit(HOSTS[spec.kind].url or "").hostname


def key_variables(spec: "ModelSpec") -> tuple[str, ...]:
    """A suite can come from anyone, so its own `base_url` gets only a key that it names."""
    if spec.api_key_env:
        return (spec.api_key_env,)
    return () if spec.base_url or spec.kind not in HOSTS else HOSTS[spec.kind].key_variables


def key_of(spec: "ModelSpec") -> str | None:
    return next(filter(None, map(environment_value, key_variables(spec))), None)


def api_version(spec: "ModelSpec") -> str | None:
    """Azure's dated API is used only when a version is given. The variable does not overrule a v1 address."""
    if spec.kind != "azure":
        return None
    return spec.api_version or (
        None if "/openai/v1" in (base_url(spec) or "") else environment_value("OPENAI_API_VERSION")
    )


def call_url(spec: "ModelSpec", operation: str = "chat/completions") -> str:
    """The address to post to. The base may be given with or without its version and operation."""
    base, _, query = (base_url(spec) or "").partition("?")
    base = base.rstrip("/").removesuffix("/chat/completions").removesuffix(f"/{operation}")
    if spec.kind == "anthropic":
        url = base.removesuffix("/messages").removesuffix("/v1") + "/v1/messages"
    elif spec.kind == "gemini":
        root = base if base.endswith(("/v1", "/v1beta", "/v1alpha")) else f"{base}/v1beta"
        url = f"{root}/models/{quote(spec.subject.removeprefix('models/'))}:generateContent"
    elif spec.kind == "azure":
        root = base.partition("/openai/")[0].removesuffix("/openai") + "/openai"
        query = f"api-version={quote(version)}" if (version := api_version(spec)) else query
        is_dated = re.search(_DATED_VERSION, query) and (version or "/openai/v1" not in base)
        if is_dated and operation == "responses":  # No deployment has it under its own address.
            is_dated, query = False, ""
        route = f"deployments/{quote(spec.subject)}" if is_dated else "v1"
        url = f"{root}/{route}/{operation}"
    elif spec.kind == "ollama":
        url = f"{base.removesuffix('/v1')}/v1/{operation}"
    else:
        url = f"{base}/{operation}"
    return f"{url}?{query}" if query else url


def auth_headers(spec: "ModelSpec") -> dict[str, str]:
    """The target's own headers, with its key wherever they or the provider want it."""
    key = key_of(spec)
    headers = {"anthropic-version": ANTHROPIC_VERSION} if spec.kind == "anthropic" else {}
    if key and not any(KEY_PLACE.search(value) for value in spec.headers.values()):
        name = {"anthropic": "x-api-key", "gemini": "x-goog-api-key", "azure": "api-key"}.get(spec.kind)
        headers |= {name: key} if name else {"authorization": f"Bearer {key}"}
    return headers | {name.lower(): (key or "").join(KEY_PLACE.split(v)) for name, v in spec.headers.items()}
