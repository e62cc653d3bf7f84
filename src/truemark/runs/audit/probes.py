"""Checks for which there is no sign that any reply could fail them."""

from itertools import islice

from truemark.runs.audit.evidence import Evidence
from truemark.runs.audit.examiner import Examiner
from truemark.runs.audit.findings import Finding

CASES_PROBED = 2
# They differ in language, length and figures, so that a check of any of these shows that it can fail.
UNRELATED = {
    "en": "The heron stood in the shallows until the tide turned.",
    "uk": "Квиток на пором до острова коштує 98 761 грн, а маяк на ньому збудували в 1873 році.",
    "vi": "Con diệc đứng yên ở chỗ nước cạn cho đến khi thủy triều lên.",
}


async def toothless_checks(evidence: Evidence, examiner: Examiner) -> list[Finding]:
    """A check that fails a reply of the run, or one of its examples, has shown that it can."""
    findings = []
    for check in examiner.rules:
        if evidence.failures(check) or not evidence.passes(check) or await _fails_an_example(examiner, check):
            continue
        if finding := await _probe(evidence, examiner, check):
            findings.append(finding)
    return findings


async def _fails_an_example(examiner: Examiner, check: str) -> bool:
    """It is tried, since the example may have been written after the run."""
    bad = [(example.case, example.reply) for example in examiner.rules[check].examples if not example.passes]
    return any(grade.passed is False for grade in await examiner.grade(check, bad[:1]))


async def _probe(evidence: Evidence, examiner: Examiner, check: str) -> Finding | None:
    applying = (
        planned.case for planned in evidence.store.runs.cases(evidence.run) if check in planned.checks
    )
    cases = list(islice(applying, CASES_PROBED))
    replies = [(cases[0], ""), *((case, reply) for case in cases for reply in UNRELATED.values())]
    of_empty, *of_unrelated = await examiner.grade(check, replies)
    if any(grade.passed is False for grade in of_unrelated):
        return None
    if undecided := next((grade for grade in of_unrelated if grade.passed is None), None):
        examiner.not_done.append(f"Whether '{check}' can fail a reply is unknown: {undecided.reason}")
        return None
    # Failing the empty reply proves nothing: in a run that is an error, which no check gets to see.
    probes = "an empty reply and unrelated ones" if of_empty.passed else "unrelated replies"
    return Finding(
        "cannot_fail",
        f"Nothing shows that the check '{check}' can fail a reply: it failed none of this run's "
        f"{evidence.passes(check):,}, and it also passes {probes}.",
        "That is as it should be if it only forbids something that no reply did. To be sure, add a reply "
        "that breaks its rule under `examples: {fail: [...]}`.",
        check,
    )
