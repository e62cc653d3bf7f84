"""Exceptions in the prompt that no check follows, and branches too small to measure."""

import re
import unicodedata
from collections.abc import Iterator

from truemark.runs.audit.evidence import Evidence
from truemark.runs.audit.findings import Finding

FEWEST_CASES = 3
FEWEST_TRIALS = 10
LONGEST_CLAUSE = 100

# Ukrainian and Russian mostly say "unless" with a trailing "if ... not". "Крім того" is "moreover".
_EXCEPTIONS = (
    "unless|except|excepting|with the exception of",
    "хіба що|якщо (?:тільки|лише)|за (?:винятком|виключенням)|о?крім(?! того| цього)",
    "разве что|если только|за исключением|кроме(?! того| этого)",
    r"(?<=, )(?:якщо|если)(?: \w+){0,3} не",
    "trừ (?:khi|phi|lúc|trường hợp)|ngoại trừ",
)
_CLAUSE = rf"\b(?:{'|'.join(_EXCEPTIONS)})\b[^.!?;\n]*"
_CODE_OR_COMMENT = r"```.*?```|\{#.*?#\}"


def exception_clauses(prompt: str) -> list[str]:
    """Each from its exception word to the end of the sentence."""
    prose = re.sub(_CODE_OR_COMMENT, "\n", unicodedata.normalize("NFC", prompt), flags=re.DOTALL)
    unwrapped = re.sub(r"\s+", lambda gap: _one_space(gap, prose), prose)
    return [clause.strip() for clause in re.findall(_CLAUSE, unwrapped, flags=re.IGNORECASE)]


def _one_space(gap: re.Match[str], text: str) -> str:
    """A line break ends a clause, unless the next line carries on in lower case."""
    return "\n" if "\n" in gap[0] and not text[gap.end() : gap.end() + 1].islower() else " "


def unbranched_exception(evidence: Evidence) -> Iterator[Finding]:
    plan = evidence.run.plan
    if evidence.summary.branches:
        return
    texts = dict.fromkeys(text for prompt in plan.prompts for text in prompt if text)
    clauses = [clause for text in texts for clause in exception_clauses(text)]
    if not clauses:
        return
    quote = clauses[0][:LONGEST_CLAUSE] + ("…" if len(clauses[0]) > LONGEST_CLAUSE else "")
    more = f" (and {len(clauses) - 1:,} more)" if len(clauses) > 1 else ""
    yield Finding(
        "unbranched_exception",
        f'The prompt makes an exception, "{quote}"{more}, but no check has a branch.',
        "Models often differ most on an exception. Tag the cases that call for it, and give each side its "
        "own check with `when` and `unless`.",
    )


def thin_branches(evidence: Evidence) -> Iterator[Finding]:
    summary = evidence.summary
    if not summary.branches or evidence.run.is_preview:
        return
    cases = evidence.store.runs.cases_by_check(evidence.run)
    for check, branch in summary.branches.items():
        trials = summary.targets[0].checks[check].asked
        if cases[check] < FEWEST_CASES or trials < FEWEST_TRIALS:
            yield Finding(
                "thin_branch",
                f"The branch '{check}' ({branch}) is too small to measure: it has {cases[check]:,} of the "
                f"cases and {trials:,} of each target's trials.",
                f"Give it at least {FEWEST_CASES} cases, with enough `repeats` for {FEWEST_TRIALS} trials.",
                check,
            )
