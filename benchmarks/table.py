"""Results as rows of a Markdown table: a row for each step, and a column for each size."""

SIZES = ("small", "usual", "large")
HEADER = (
    "| Step | Through | Small | Usual | Large | Growth | Goal |\n| --- | --- | --- | --- | --- | ---: | --- |"
)


def section(name, unit, counts, steps):
    sizes = (f"**{counts[size]:,}**" if size in counts else "" for size in SIZES)
    yield _row(f"**{name}**: {unit}", "", *sizes, "", "")
    for (step, interface), results in steps.items():
        cells = (_cell(results[size]) if size in results else "" for size in SIZES)
        goals = [goal for result in results.values() for goal in result.goals.items()]
        verdicts = "; ".join(f"{goal}: {'met' if met else '**missed**'}" for goal, met in goals)
        yield _row(step, interface, *cells, _growth(results), verdicts)


def _row(*cells):
    return f"| {' | '.join(cells)} |"


def _cell(result):
    seconds, megabytes = result.measured
    parts = (
        f"{seconds:.3g} s" if seconds >= 1 else f"{1000 * seconds:.3g} ms",
        megabytes and f"{megabytes:.0f} MB",
        result.ratio and f"{result.ratio:.2f}x",
    )
    return ", ".join(filter(None, parts))


def _growth(results):
    if "usual" in results and "large" in results:
        return f"{results['large'].measured.seconds / results['usual'].measured.seconds:.1f}x"
    return ""
