"""How a comparison is put into words, alike in the terminal, in Markdown, in JUnit and on pages."""

from truemark.report import wording
from truemark.report.screen import counted
from truemark.runs.compare import Comparison, Gap, TargetComparison
from truemark.stats import SIGNIFICANCE


def title(target: TargetComparison) -> str:
    return target.name if target.name == target.old_name else f"{target.old_name} -> {target.name}"


def signed_interval(gap: Gap) -> str:
    return f"{gap.interval[0]:+.3f} to {gap.interval[1]:+.3f}"


def p_value(gap: Gap) -> str:
    return "p < 0.001" if gap.p_value < 0.001 else f"p = {gap.p_value:.3f}"


def gap_sentence(gap: Gap) -> str:
    scores = f"{wording.share(gap.old_score)} -> {wording.share(gap.new_score)}"
    test = f"{gap.delta:+.3f} (95% interval {signed_interval(gap)}), {p_value(gap)}"
    return f"{scores} over {counted(gap.cases, 'case')}: {test}"


def reading(gap: Gap) -> str:
    """What the test says, for someone who does not read p-values."""
    if gap.p_value < SIGNIFICANCE:
        return f"The new run is {'better' if gap.delta > 0 else 'worse'}, by more than chance explains."
    if gap.cases_to_settle is None:
        return "The pass rates are the same."
    return f"Chance could explain this gap. It would take about {gap.cases_to_settle:,} cases to settle."


def verdict(comparison: Comparison) -> str:
    """One line that gives the reason for the exit code."""
    if comparison.differences:
        return "Not comparable: the two were not graded alike."
    regressed = {case for target in comparison.targets for case in target.regressed}
    undecided = {case for target in comparison.targets for case in target.undecided}
    unmeasured = [target.name for target in comparison.targets if target.cause]
    findings = {
        f"Not measured: {', '.join(unmeasured)}.": unmeasured,
        f"Not measured: {counted(len(undecided), 'case')}.": undecided,
        f"Regression in {counted(len(regressed), 'case')}.": regressed,
    }
    return " ".join(sentence for sentence, found in findings.items() if found) or "No regression."
