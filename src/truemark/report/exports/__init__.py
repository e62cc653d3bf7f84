"""A run as files for CI: JUnit XML, a Markdown summary and CSV."""

from truemark.report.exports.findings import Findings
from truemark.report.exports.junit import write_junit
from truemark.report.exports.markdown import write_markdown
from truemark.report.exports.table import CSV_COLUMNS, write_table

__all__ = ["CSV_COLUMNS", "Findings", "write_junit", "write_markdown", "write_table"]
