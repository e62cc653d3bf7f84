"""`{{ env.NAME }}` and `${NAME}` in a suite's settings, so that one file serves staging and production."""

import os
import re
from typing import Any

from truemark.inputs.documents import unquoted
from truemark.providers.secrets import hidden, public_url
from truemark.suite.source import Key, SuiteSource

_VARIABLE = (
    r"""\{\{\s*env\.([A-Z_][A-Z0-9_]*)\s*(?:\|\s*default\((?:'([^']*)'|"([^"]*)"|([\d.]+))\)\s*)?\}\}"""
    r"|\$\{([A-Z_][A-Z0-9_]*)(?::-([^{}]*))?\}"
)
# What is asked and how it is graded stays as written: `${HOME}` may be the very thing that a case is about.
_TEXTS = ("system", "prompt", "prompts", "checks", "tools", "pairwise", "goal")


def fill_in(source: SuiteSource, *, needs_targets: bool) -> None:
    """Change the document's settings in place."""
    data = source.document.data
    for key, value in data.items():
        if key not in _TEXTS and not (key == "cases" and isinstance(value, list)):
            is_needed = needs_targets or key not in ("targets", "user")
            data[key] = _filled(source, value, (key,), None, is_needed)


def _filled(
    source: SuiteSource, value: Any, keys: tuple[Key, ...], model: dict[str, Any] | None, is_needed: bool
) -> Any:
    """`model` is the settings of the target or judge that the value is a part of."""
    if isinstance(value, list):
        return [_filled(source, item, (*keys, n), model, is_needed) for n, item in enumerate(value)]
    if isinstance(value, dict):
        own = dict(value)
        model = own if model is None or keys[-1] == "transcribe" else model
        for key in value:
            if model is not own or key not in _TEXTS:
                own[key] = _filled(source, own[key], (*keys, key), model, is_needed)
        return own
    if not isinstance(value, str) or not ("env." in value or "${" in value):
        return value

    def text_of(found: re.Match[str]) -> str:
        name, *default = (group for group in found.groups() if group is not None)
        text = os.environ.get(name, "").strip()
        if hidden(shown := public_url(text) if re.match("https?://", text) else text) != shown:
            return _as_key(name, keys, model)
        if text or default:
            return text or default[0]
        raise _Unset(f"Set the environment variable {name}, or give a default: ${{{name}:-VALUE}}.")

    try:
        text = re.sub(_VARIABLE, text_of, value)
    except ValueError as error:
        if is_needed or not isinstance(error, _Unset):
            source.complain(str(error), *keys)
        return _stand_in(keys, model)
    return unquoted(text) if text and re.fullmatch(_VARIABLE, value) else text


class _Unset(ValueError):
    pass


def _as_key(name: str, keys: tuple[Key, ...], model: dict[str, Any] | None) -> str:
    """Settings are stored with a run, so a secret is sent as the model's key, which is not."""
    if model is None or not {"headers", "body"} & set(keys) or model.setdefault("api_key_env", name) != name:
        raise ValueError(
            f"{name} holds a secret, and settings are stored. Name it in `api_key_env`, and write "
            "{{ api_key }} in the header or body that needs it."
        )
    return "{{ api_key }}"


def _stand_in(keys: tuple[Key, ...], model: dict[str, Any] | None) -> str | None:
    """A value that raises no second complaint, and lets a target that is not called be loaded."""
    if model is not None and "headers" in keys:
        model.setdefault("api_key_env", "UNSET")
        return "{{ api_key }}"
    is_address = keys[-1] in ("url", "base_url") or (len(keys) == 2 and isinstance(keys[-1], int))
    if is_address:
        return f"http://unset.invalid/{keys[1]}"
    return "ollama:unset" if keys[-1] == "model" else unquoted("1")
