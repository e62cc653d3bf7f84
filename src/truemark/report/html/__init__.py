"""Pages: the template environment and styles that all of them share, and a run as one page."""

from truemark.report.html.environment import environment, stylesheet

__all__ = ["environment", "stylesheet"]
