"""Users' templates: sandboxed Jinja over a case's columns."""

from truemark.templates.template import Template
from truemark.templates.values import as_text

__all__ = ["Template", "as_text"]
