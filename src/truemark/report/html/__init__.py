"""Pages: the template environment and styles that all of them share, and a run as one page."""

from truemark.report.html.environment import environment, stylesheet
from truemark.report.html.standalone import run_page

__all__ = ["environment", "run_page", "stylesheet"]
