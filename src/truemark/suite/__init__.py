"""Loading a suite, and finding all that is wrong with it before any call is made."""

from truemark.suite.cases import case_fingerprint, cases_fingerprint, fingerprint, slices_of
from truemark.suite.checks import Example, SuiteCheck
from truemark.suite.loading import load_suite
from truemark.suite.suite import Prompt, Suite, Target

__all__ = [
    "Example",
    "Prompt",
    "Suite",
    "SuiteCheck",
    "Target",
    "case_fingerprint",
    "cases_fingerprint",
    "fingerprint",
    "load_suite",
    "slices_of",
]
