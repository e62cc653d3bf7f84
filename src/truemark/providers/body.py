"""The JSON body of a user's own endpoint, as a tree whose texts are templates."""

import json
from collections.abc import Mapping
from typing import Any

from truemark.templates import Template

DEFAULT_BODY = {"input": "{{ prompt }}"}
SUPPLIED = frozenset({"prompt", "system", "messages", "api_key", "audio_base64", "audio_format"})


class BodyTemplate:
    """Values are placed in the tree before it is encoded, so no input can change the JSON around it."""

    def __init__(self, body: Any) -> None:
        self._templates: list[Template] = []
        if isinstance(body, str):
            try:
                body = json.loads(body)
            except ValueError:
                raise ValueError('Write `body` as a mapping, such as {question: "{{ input }}"}.') from None
        self._tree = self._compile(DEFAULT_BODY if body is None else body)
        self.variables = {name for template in self._templates for name in template.variables}
        self.columns = {name for template in self._templates for name in template.required} - SUPPLIED

    def fill(self, values: Mapping[str, Any]) -> Any:
        return _fill(self._tree, values)

    def _compile(self, node: Any) -> Any:
        if isinstance(node, dict):
            return {key: self._compile(value) for key, value in node.items()}
        if isinstance(node, list):
            return [self._compile(value) for value in node]
        if isinstance(node, str):
            self._templates.append(Template(node))
            return self._templates[-1]
        return node


def _fill(node: Any, values: Mapping[str, Any]) -> Any:
    if isinstance(node, dict):
        return {key: _fill(value, values) for key, value in node.items()}
    if isinstance(node, list):
        return [_fill(value, values) for value in node]
    return node.value(values) if isinstance(node, Template) else node
