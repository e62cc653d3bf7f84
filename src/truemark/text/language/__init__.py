"""The language of a text, whatever product names, prices and links it holds."""

from truemark.text.language.identify import LanguageVerdict, code_problem, judge_language

__all__ = ["LanguageVerdict", "code_problem", "judge_language"]
