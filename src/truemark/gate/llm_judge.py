"""The judge tier: a language model rules on each claim of the responses that it is sent.

Providers are imported only once a judge is set, since the gate itself must load no HTTP client.
"""

from collections.abc import AsyncIterator, Iterable, Mapping, Sequence
from contextlib import asynccontextmanager, suppress
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Any, NamedTuple, get_args

from truemark.errors import InputError, encodable
from truemark.gate.claims import attribution_of
from truemark.gate.second_opinion import Assessment, Revision
from truemark.gate.verdict import Claim, Decision, Measurements, quoted

if TYPE_CHECKING:
    from truemark.providers import ModelSpec
    from truemark.providers.judges import Panel, Vote

JUDGE_TIMEOUT = 30.0
JUDGE_MAX_TOKENS = 4000
JUDGE_CONCURRENCY = 8
CALLS_SHARE_OF_DEADLINE = 0.95  # a call that times out by itself is reported with its cause
MAX_JUDGED_CHARACTERS = 400_000
MAX_HISTORY_CHARACTERS = 20_000

PROMPT_VERSION = "claims-2"
_TASK = """You are checking whether an assistant's response is supported by its context.

The response has been split into numbered claims. A claim is supported if the context states it, or if it \
follows from the context by plain reasoning or arithmetic. It is not supported if any part of it contradicts \
the context or is missing from it, even if you know it to be true. The response may be in another language \
than the context: compare the meanings. A claim that cites a passage must be supported by that passage. \
A greeting, a question or an honest admission that the context lacks something counts as supported. Earlier \
turns only show what the query means: nothing that the assistant said in them supports a claim. \
Also say whether the response addresses the query."""
_FORM = """Rule on every claim, from 1 to {count}. Answer with one JSON object and nothing else: \
{{"claims": [{{"claim": <its number>, "reason": "<one sentence>", "supported": <true or false>}}, ...], \
"reason": "<one sentence on the whole response>", "on_topic": <true or false>}}"""


class _Findings(NamedTuple):
    """The judge's word on each claim, in order. `on_topic` is None if it did not say."""

    claims: "list[Vote[bool]]"
    on_topic: bool | None


class LlmJudge:
    """`judges` are written as in a suite: the primary, then its fallbacks.

    It is sent the verdicts with one of the `decisions`, and a random share, `audit`, of the ACCEPTs.
    `timeout` is the deadline in seconds for one response, with all retries and fallbacks. Inside a run, the
    suite's `panel` takes the place of `judges`.
    """

    tier = "judge"

    def __init__(
        self,
        *judges: str | Mapping[str, Any],
        decisions: Iterable[str] = ("REVIEW",),
        audit: float = 0.0,
        timeout: float = JUDGE_TIMEOUT,
        panel: "Panel | None" = None,
    ) -> None:
        if not judges and panel is None:
            raise InputError("Name a judge, as in LlmJudge('anthropic:claude-haiku-4-5').")
        if not 0 < timeout < float("inf"):
            raise InputError(f"A judge's timeout must be a number of seconds above 0, not {timeout}.")
        self._decisions = {
            each.upper() for each in ([decisions] if isinstance(decisions, str) else decisions)
        }
        if unknown := sorted(self._decisions - set(get_args(Decision))):
            raise InputError(f"'{unknown[0]}' is no decision. Send the judge ACCEPT, REVIEW or REJECT.")
        if not 0 <= audit <= 1:
            raise InputError(f"The share of ACCEPTs to audit must be from 0 to 1, not {audit}.")
        self._audit = audit
        self._specs = [_callable_spec(judge) for judge in judges]
        self._timeout = timeout
        self._panel = panel

    def wants(self, assessment: Assessment) -> bool:
        """No ruling on claims can mend a response that has none, a missing context or a failed scorer."""
        measured, decision = assessment.measured, assessment.verdict.decision
        is_accepted = decision == "ACCEPT"
        is_sent = decision in self._decisions or (is_accepted and assessment.draw < self._audit)
        is_mendable = measured.claims and not measured.failures and "no_context" not in measured.flags
        return is_sent and bool(assessment.analysis.sentences if is_accepted else is_mendable)

    async def revise(self, assessments: Sequence[Assessment]) -> list[Revision]:
        """Each response's deadline starts when its turn comes."""
        import asyncio  # slow to import, and a gate without a judge has no use for it

        turns = asyncio.Semaphore(JUDGE_CONCURRENCY)

        async def in_turn(panel: "Panel", assessment: Assessment) -> Revision:
            try:
                async with turns, asyncio.timeout(self._timeout):
                    revision = await _rule_on(panel, assessment)
            except TimeoutError:
                revision = Revision(f"gave no ruling within {self._timeout:g} s")
            return replace(revision, is_an_audit=assessment.verdict.decision not in self._decisions)

        async with self._connected() as panel:
            return await asyncio.gather(*(in_turn(panel, each) for each in assessments))

    @asynccontextmanager
    async def _connected(self) -> AsyncIterator["Panel"]:
        """Connections belong to one event loop, and a gate may be used from many."""
        from truemark.providers import Limits, ProviderPool
        from truemark.providers.judges import Panel

        if self._panel:
            yield self._panel
            return
        each = CALLS_SHARE_OF_DEADLINE * self._timeout / len(self._specs)
        async with ProviderPool(Path(), Limits(each, JUDGE_MAX_TOKENS, JUDGE_CONCURRENCY)) as pool:
            yield Panel([pool.connect(spec) for spec in self._specs])


def _callable_spec(judge: str | Mapping[str, Any]) -> "ModelSpec":
    from pydantic import ValidationError

    from truemark.providers import ModelSpec

    try:
        spec = ModelSpec.model_validate(judge)
    except ValidationError as error:
        faults = (" ".join([*map(str, fault["loc"]), fault["msg"]]) for fault in error.errors())
        raise InputError(*(f"The judge: {fault.replace('Value error, ', '')}" for fault in faults)) from None
    if problems := [*spec.problems(Path()), *filter(None, [spec.missing_key()])]:
        raise InputError(*problems)
    return spec


async def _rule_on(panel: "Panel", assessment: Assessment) -> Revision:
    from truemark.providers.judges import NoRuling, Question

    measured, analysis = assessment.measured, assessment.analysis
    context = analysis.context.labelled_text() if analysis.citations else analysis.context.text
    if len(context) > MAX_JUDGED_CHARACTERS:
        return Revision(f"reads no context of over {MAX_JUDGED_CHARACTERS:,} characters")
    # A wrong ACCEPT may hide in a sentence that the gate took for small talk.
    asides = analysis.asides if assessment.verdict.decision == "ACCEPT" else ()
    claims = sorted({*measured.claims, *asides}, key=lambda claim: claim.start)
    count = len(claims)
    numbered = (f"{n}. {' '.join(claim.text.split())}" for n, claim in enumerate(claims, 1))
    turns = "\n".join(f"{turn.role}: {turn.content}" for turn in analysis.history)
    data = {"earlier_turns": turns[-MAX_HISTORY_CHARACTERS:]} if turns else {}
    data |= {"query": measured.query, "context": context, "response": measured.response}
    data["claims"] = "\n".join(numbered)
    question = Question(PROMPT_VERSION, _TASK, data, _FORM.format(count=count), partial(_read, count))
    ruling = await panel.ask(question)
    if isinstance(ruling, NoRuling):
        return Revision(f"failed. {ruling.reason}", ruling.usage)
    return Revision(_measurements(measured, claims, ruling.votes[0].value), ruling.usage)


def _read(count: int, answer: str, shown: str) -> "Vote[_Findings]":
    from truemark.providers.judges import Unreadable, Vote, read_field

    entries, reason = read_field(answer, shown, "claims")
    if not isinstance(entries, list) or not all(isinstance(entry, dict) for entry in entries):
        raise Unreadable('gives "claims" as something other than a list of objects')
    by_number = {str(entry.get("claim")): entry for entry in entries}
    claims = []
    for number in range(1, count + 1):
        entry = by_number.get(str(number), {})
        if not isinstance(entry.get("supported"), bool):
            raise Unreadable(f"skips claim {number}")
        claims.append(Vote(entry["supported"], str(entry.get("reason") or "")))
    if len(entries) > count:
        raise Unreadable("rules on a claim twice, or on one that was not asked")
    on_topic = None
    with suppress(Unreadable):
        on_topic, _ = read_field(answer, shown, "on_topic")
    return Vote(_Findings(claims, on_topic if isinstance(on_topic, bool) else None), reason)


def _measurements(local: Measurements, asked: list[Claim], findings: _Findings) -> Measurements:
    """The judge's ruling takes the place of the gate's own figures."""
    scores, flags = dict(local.scores), local.flags - {"other_language"}
    if findings.on_topic is not None:
        scores["relevance"] = float(findings.on_topic)
    if all(opinion.value for opinion in findings.claims):
        flags -= {"wrong_value", "wrong_number"}
        if findings.on_topic:  # the context has just been seen to answer the query
            scores["context_quality"] = 1.0
    else:
        flags -= {"small_talk"}
    rulings, claimed = zip(asked, findings.claims, strict=True), set(local.claims)
    claims = [_judged(claim, opinion) for claim, opinion in rulings if claim in claimed or not opinion.value]
    scores["attribution"] = attribution_of(claims)
    return replace(local, scores=scores, flags=flags, claims=tuple(claims))


def _judged(claim: Claim, opinion: "Vote[bool]") -> Claim:
    if opinion.value:
        return replace(claim, support=1.0, unsupported=(), conflict=None, spans=())
    reason = encodable(opinion.reason)
    because = f": {quoted(reason)}" if reason else ""
    return replace(claim, support=0.0, conflict=f"the judge finds something unsupported{because}")
