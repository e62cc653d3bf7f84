"""Why a run might not be trusted. What is here needs only the store; `auditing` also tries the checks."""

from truemark.runs.audit.findings import Excerpt, Finding
from truemark.runs.audit.labels import Agreement, agreements
from truemark.runs.audit.stored import hints

__all__ = ["Agreement", "Excerpt", "Finding", "agreements", "hints"]
