"""A suite's `translation:` block, which makes a case for each segment, pair and mode of a reference set."""

from truemark.suite.translation.asking import TranslationSuite, check_asking, with_defaults
from truemark.suite.translation.block import Block
from truemark.suite.translation.cases import read_translation

__all__ = ["Block", "TranslationSuite", "check_asking", "read_translation", "with_defaults"]
