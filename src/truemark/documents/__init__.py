"""YAML files (suites, policies, boards), read as typed and validated with line numbers."""

from truemark.documents.document import Document, load
from truemark.documents.scalars import Data, typed

__all__ = ["Data", "Document", "load", "typed"]
