"""Loading a suite, and finding all that is wrong with it before any call is made."""

from truemark.suite.fingerprints import case_fingerprint, cases_fingerprint, fingerprint
from truemark.suite.loading import load_suite
from truemark.suite.rules import Example, Rule
from truemark.suite.settings import Settings
from truemark.suite.slices import slices_of
from truemark.suite.suite import Suite

__all__ = [
    "Example",
    "Rule",
    "Settings",
    "Suite",
    "case_fingerprint",
    "cases_fingerprint",
    "fingerprint",
    "load_suite",
    "slices_of",
]
