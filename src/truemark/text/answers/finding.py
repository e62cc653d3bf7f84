"""Where a reply gives its final answer: at a mark such as "the answer is", or else in its conclusion.

What counts as an answer in a sentence depends on what is expected, and is left to a `Reader`.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import islice
from typing import NamedTuple

from truemark.errors import quote
from truemark.text.answers.asking import Asked
from truemark.text.answers.tidying import tidy, without_comments
from truemark.text.sentences import sentence_spans

MAX_MARKS_TRIED = 20
MAX_SENTENCES_READ = 100
MAX_STATEMENT_CHARS = 2000

_NEXT_QUESTION = re.compile(
    r"\n(Q|Question|Problem|Frage|Pregunta|Задача|Вопрос|Swali|问题|問題|โจทย์|প্রশ্ন|ప్రశ్న) ?[:：]"
)
_STEP = re.compile(r"^(?:\(\d+\)|\d+:) .*", re.MULTILINE)

# No cue starts inside a word or at the space after one. Ruling that out first makes a search thrice as quick.
_NOT_IN_A_WORD = r"(?!(?<=[a-z])[a-z ])"

_ANSWER = (
    r"answer|відповідь|ответ|antwort|réponse|respuesta|resposta|risposta|odpowiedź|antwoord|cevap|jawaban"
    r"|đáp án|đáp số|câu trả lời|उत्तर|الإجابة|الجواب|jibu|উত্তর|సమాధానం"
    r"|(?:correct|right|best|final) (?:option|choice)|richtige option|opción correcta|bonne option"
    r"|(?:правильн|верн|вірн)[иы]й вар[иі]ант"
)
_QUALIFIER = (
    r"(?: (?:to|for) (?:the|this|your) \w+| here| then| therefore"
    r"| (?:correcta|correcte|correta|corretta|finale?|đúng|cuối cùng))?"
)
_IS = r"is|must be|should be|would be|will be|seems to be|ist|lautet|est|es|é|è|là|adalah|ni|হল|হলো|це|это"
_NOUN = rf"(?<!\w)(?:{_ANSWER}){_QUALIFIER}".replace(" ", "[ ]")
_MARK = re.compile(
    rf"""{_NOT_IN_A_WORD}(?:
      (?P<box>⟦(?=[^⟦⟧]{{1,{MAX_STATEMENT_CHARS}}}⟧)|<(?:final_)?answer>|"(?:final_)?answer"\ ?:\ ?)
    | (?P<says>(?:{_NOUN}\**(?:\ (?:{_IS.replace(" ", "[ ]")})\b|'s\b)
        | (?:答案|正解|答え|정답)(?:应该?)?[是为為は은选] | 故选 | คำตอบคือ
        | \bI(?:'d|'ll|\ would|\ will)?\ (?:choose|pick|select|say|go\ with)\b
          (?=[ :*]+(?:option|\(?(?-i:[A-Z])\b)))
        [ *]{{0,4}}[:：]?)
    | (?P<label>(?:{_NOUN}|答案?|正解|答え|정답|คำตอบ)
        [ *]{{0,4}}(?:[:：=]|[-–—]\ )
        | ^[#* ]{{0,8}}(?:final\ )?answer[* ]{{0,4}}$
        | ^A:(?=[^\n]{{0,200}}\s{{0,9}}\Z)
        | \#\#\#\#(?=\ ?[-$]{{0,2}}[\d,./]{{1,40}}\ *$|[^\n\#]{{1,200}}\s{{0,9}}\Z)))""",
    re.VERBOSE | re.IGNORECASE | re.MULTILINE,
)
# "The intuitive answer is" and "if so, the answer would be" give an answer that the reply does not hold.
_NOT_HELD = re.compile(
    r"\b(?:wrong|incorrect|tempting|intuitive|naive|common|obvious|popular|previous|earlier|initial|original"
    r"|long|other|this|that|your)\W{1,3}\Z"
    r"|\b(?:whether|maybe|perhaps|(?:think|say|assume|believe|guess)"
    r"(?<!\bI think)(?<!\bI believe)(?<!'d say)(?<!\bI guess)"
    r"(?<!would say)(?<!\bcan say))(?: that)? the \Z",
    re.IGNORECASE,
)
_SUPPOSED = re.compile(r"\b(?:if|otherwise|unless|had|without)\b[^.!?\n]*\Z", re.IGNORECASE)
_ABOUT_THE_ANSWER = re.compile(
    r"(?:based|consistent|verified|confirmed|reasonable|rounded to|given|expressed|found|obtained"
    r"|indeed correct|correct\b(?!:)|(?:in|as) (?:the|a) form|let's|let me|to (?:find|solve|determine))\b",
    re.IGNORECASE,
)
_CORRECTION = re.compile(
    _NOT_IN_A_WORD + r"(?:(?:(?<=[.!?…—\n])|(?<=wait,))[ *]{0,3}(?P<mild>actually|sorry)\b"
    r"|\b(?:wait\W{1,3}no|no\W{1,3}wait|oops"
    r"|correction(?=\W{0,2}:)|on second thought|scratch that|I was wrong|I made an? (?:mistake|error)"
    r"|wait,[^.\n]{1,60}, not(?= \W?\d)"
    r"|I mis(?:read|counted|calculated)|that's (?:wrong|not right)|let me (?:correct|redo|reconsider))\b)",
    re.IGNORECASE,
)
_RESTATED = re.compile(r"\b(?:it's|it is|should be|must be|make that|I meant?)\b", re.IGNORECASE)

_DECORATION = r"[\W_]{0,8}"
_CONCLUDING = re.compile(
    rf"{_DECORATION}(?:(?:so|therefore|thus|hence|finally|overall|altogether|consequently|in (?:total|all"
    r"|conclusion|summary|short)|conclusion|result|verdict|that leaves|this leaves|отже|тому"
    r"|таким (?:чином|образом)|итак|значит|следовательно|daher|somit|donc|ainsi"
    r"|por (?:lo )?tanto|así que|portanto|quindi|więc|zatem"
    r"|vậy|do đó|kwa hiv?yo)\b|সুতরাং|অতএব|కాబట్టి|ดังนั้น|所以|因此|综上|したがって|よって|따라서|∴)",
    re.IGNORECASE,
)
_EXPLAINING = re.compile(
    rf"{_DECORATION}(?:here(?:'s| is| are) (?:how|why|the|a)|explanation|reasoning|why|breakdown|because"
    r"|(?:this|that)(?:'s| is) because)\b",
    re.IGNORECASE,
)
_VERIFYING = re.compile(
    rf"{_DECORATION}(?:(?:let me|let's|to|we can|quick|sanity) (?:double.)?(?:check|verify)|verification"
    r"|(?:double.)?check\W{0,2}:)",
    re.IGNORECASE,
)
_ASIDE = re.compile(
    rf"{_DECORATION}(?:note|let me know|(?:I )?hope|feel free|would you|by the way|fun fact"
    r"|for (?:reference|comparison)|sources?\W{0,2}:|confidence"
    r"|(?:great|good) question|thanks?|if you(?:'d| want| need| meant?| have| would)"
    r"|(?:many|some|most) people(?! (?:have|are))|step \d+\W*\Z)(?!\w)"
    r"|.*\b(?:if|otherwise)\b.*\bwould\b|#|.*[?？]\W*\Z",
    re.IGNORECASE,
)
# The sentence splitter takes "C." for an initial and "No." for an abbreviation.
_MISSED_END = re.compile(
    r"(?:(?<=[a-z:] [A-Z]\.)|(?<=No\.)) "
    r"(?=(?:The|It|This|That|So|Therefore|Thus|Options?|However|[A-Z] is|(?:\w+ ){1,2}[A-Z])\b)"
)
_UP_TO_PAUSE = r"(?:(?![,;:] |, ?so\b| so\b).)*"
_SUBORDINATE = re.compile(
    rf"{_NOT_IN_A_WORD}(?:\b(?:because|since(?! \d{{4}})|whereas|while|whether|unless|if|assuming|despite"
    r"|unlike|(?:al)?though(?! (?:it )?(?:could|might|may))|obwohl|weil|während|aunque|porque|mientras"
    r"|embora|enquanto|mentre|(?:tandis|alors|bien|parce) que?"
    r"|хотя|хоча|так как|потому что|тому що|оскільки|тогда как"
    r"|(?:I (?:can't|cannot|don't)|unable to) (?:say|tell|know|confirm|verify|determine))"
    rf"\b{_UP_TO_PAUSE}(?:, which{_UP_TO_PAUSE})?"
    r"|^.{0,60}?\b(?:many|some|people|often|might|may|commonly)\b.{0,80}?\bbut\b"
    r"|\b(?:intuitive|tempting|naive|wrong|incorrect|common) answer.*"
    r"|(?<=\b[12]\d{3}), (?:\w+ ){0,3}(?:after|before)\b.*)",
    re.IGNORECASE,
)
_STARS = re.compile(r"\*\*(?=\S)|(?<=\S)\*\*|(?<![\w)])\*(?=\w)|(?<=[\w.])\*(?![\w(*$])")
_LEAD_IN = re.compile(
    r"[\W_]*(?:(?:it's|it is|that's|option|choice|letter|the|la|about|approximately|roughly|exactly|clearly"
    r"|probably|definitely|therefore|indeed|simply|[a-z](?= ?=))\W+){0,3}",
    re.IGNORECASE,
)


@dataclass(frozen=True)
class Statement:
    """A sentence, or what a mark points at. It starts at `start` of the whole `reply`."""

    written: str
    reply: str
    start: int
    is_marked: bool = False

    @cached_property
    def _pieces(self) -> list[str]:
        """What it asserts, cut at each pair of stars, so that every second piece is bold."""
        asserted = _SUBORDINATE.sub(lambda clause: "**" * clause[0].count("**"), self.written)
        line_so_far = self.reply[max(self.start - 200, 0) : self.start].rpartition("\n")[2]
        opened = "**" * (line_so_far.count("**") % 2)
        if "*" not in (text := opened + asserted):
            return [text]
        return _STARS.sub(lambda stars: "\0" * (len(stars[0]) - 1), text).split("\0")

    @cached_property
    def text(self) -> str:
        """What it asserts: without Markdown, and without its reasons, conditions and concessions."""
        return "".join(self._pieces)

    def is_bold(self, at: int) -> bool:
        for place, piece in enumerate(self._pieces):
            if (at := at - len(piece)) < 0:
                return place % 2 == 1
        return False

    def opens_with(self, at: int) -> bool:
        """Whether nothing of substance comes before this place."""
        return bool(_LEAD_IN.fullmatch(self.text, 0, at))


class Taken(NamedTuple):
    """What was taken as the answer, and whether it is the expected one.

    `is_direct` says that its sentence does little but give it, and `is_given` that the question holds it too.
    """

    text: str
    is_right: bool
    is_hedge: bool = False
    is_direct: bool = False
    is_bold: bool = False
    is_given: bool = False

    def reason(self, expected: str) -> str:
        if self.is_hedge:
            return f"The reply gives more than one answer, {quote(self.text)}, and {expected} was expected."
        return f"The reply's answer is {quote(self.text)}{'' if self.is_right else f', not {expected}'}."


Said = list[tuple[Statement, Taken]]


class Reader:
    """Reads one kind of answer. `question` is the prompt, or as much of it as is known."""

    def __init__(self, question: str) -> None:
        self.question = question
        self.asked = Asked(question)

    def read(self, statement: Statement) -> Taken | None:
        raise NotImplementedError

    def final_answer(self, reply: str) -> Taken | None:
        """The answer of a reply that `own_answer` has been through."""
        return self.marked_answer(reply) or self._conclusion(_before_unfinished_steps(reply), 0)

    def marked_answer(self, reply: str) -> Taken | None:
        """The answer at the last mark that has one, or in a correction that follows it."""
        end, answer = 0, None
        for mark in marks(reply):
            if answer := self._at_mark(mark, reply):
                end = mark.start
                break
        return self._corrected(reply, end) or answer

    def _at_mark(self, mark: "Mark", reply: str) -> Taken | None:
        statement = mark.statement(reply)
        answer = self.read(statement)
        goes_on = reply[mark.start + len(statement.written) :][:40]
        is_working = "=" in statement.written or not re.match(r"[ *]*(?:\n\s*\n|\s*\Z)", goes_on)
        if mark.kind == "label" and is_working and not (answer and (answer.is_direct or answer.is_bold)):
            return self._conclusion(reply, mark.start)
        return answer

    def _corrected(self, reply: str, start: int) -> Taken | None:
        cues = list(_CORRECTION.finditer(reply, start))
        if not cues:
            return None
        cue = cues[-1]
        if not cue["mild"] and (answer := self._conclusion(reply, cue.end(), from_the_end=True)):
            return answer
        restated = _RESTATED.search(reply, cue.end(), cue.end() + 40)
        answer = restated and self.read(_first_sentence(reply, restated.end()))
        return answer if answer and answer.is_direct else None

    def _conclusion(self, reply: str, start: int, *, from_the_end: bool = False) -> Taken | None:
        statements = list(_sentences(reply, start))
        if len(statements) > MAX_SENTENCES_READ:
            statements = statements[:1] + statements[-MAX_SENTENCES_READ:]
        said: Said = []
        verifying = explained = False
        for statement in [s for s in statements if not _ASIDE.match(s.written)] or statements:
            explained |= len(said) == 1 and bool(_EXPLAINING.match(statement.written))
            if said and _VERIFYING.match(statement.written):
                verifying = True
            elif _CONCLUDING.match(statement.written):
                verifying = False
            if not verifying and (answer := self.read(statement)):
                said.append((statement, answer))
        if not said:
            return None
        if from_the_end or (_CONCLUDING.match(said[-1][0].written) and not explained):
            return said[-1][1]
        return said[0][1] if explained and not said[0][1].is_given else self.choose(said)

    def choose(self, said: Said) -> Taken:
        """The answer, when several sentences may hold it and the last does not say "therefore"."""
        (opening, first), (closing, last) = said[0], said[-1]
        if "=" not in opening.text and not is_list_item(opening):
            lead = self.asked.closeness(opening.text) - self.asked.closeness(closing.text)
            only_adds = self.asked.is_a_fact or is_list_item(closing)
            is_closer = (lead > 0 or (lead == 0 and only_adds)) and "=" not in closing.text
            if first.is_direct or (not first.is_given and not last.is_bold and (first.is_bold or is_closer)):
                return first
        # Bold marks the answer, unless the result of every step is bold.
        bold = [answer for _, answer in said if answer.is_bold]
        for statement, answer in reversed(said):
            if bold == [answer] or _CONCLUDING.match(statement.written):
                return answer
            if answer.is_bold or "=" in statement.text:
                return answer if last.is_given else last
        return last


def own_answer(reply: str) -> str:
    """The tidied reply, up to where a model that continues a few-shot prompt makes up the next question."""
    text = tidy(without_comments(reply))
    if not (question := _NEXT_QUESTION.search(text)) or _NEXT_QUESTION.match(f"\n{text[:20]}"):
        return text
    before = text[: question.start()].rstrip()
    # A chat model may restate the question before it answers.
    has_answered = question[1] == "Q" or re.fullmatch(r"\S+", before) or any(marks(before))
    return before if has_answered else text


def _before_unfinished_steps(reply: str) -> str:
    """A reply that breaks off in its numbered steps has concluded nothing from them."""
    steps = list(_STEP.finditer(reply))
    breaks_off = len(steps) > 1 and steps[-1].end() == len(reply) and not re.match(r"[.!*\d]", reply[-1])
    return reply[: steps[0].start()] if breaks_off else reply


class Mark(NamedTuple):
    """The answer begins at `start`. `kind` is `box`, `says` ("the answer is") or `label` ("Answer:")."""

    start: int
    kind: str
    opening: str

    def statement(self, reply: str) -> Statement:
        if self.kind != "box":
            return _first_sentence(reply, self.start)
        rest = reply[self.start : self.start + MAX_STATEMENT_CHARS]
        closing = {"⟦": "⟧", "<": "</"}.get(self.opening[0]) or (r'(?<=.)"' if rest[:1] == '"' else "[,}\n]")
        return Statement(re.split(closing, rest, maxsplit=1)[0].strip(), reply, self.start, is_marked=True)


def marks(reply: str) -> Iterator[Mark]:
    """The places where the reply says that it gives its answer, last first."""
    found = list(_MARK.finditer(reply))
    for mark in islice(reversed(found), MAX_MARKS_TRIED):
        before, after = reply[max(mark.start() - 120, 0) : mark.start()], reply[mark.end() : mark.end() + 80]
        answer = after.lstrip(" \n\t*")
        if not mark["box"] and (_NOT_HELD.search(before) or _ABOUT_THE_ANSWER.match(answer)):
            continue
        is_supposed = (
            mark["says"] and _SUPPOSED.search(before) and ("would" in mark[0] or mark is not found[0])
        )
        if not is_supposed and not (mark[0].lower() == "a:" and "\nB:" in reply):
            yield Mark(mark.end() + len(after) - len(answer), mark.lastgroup or "", mark[0])


def _first_sentence(reply: str, start: int) -> Statement:
    first = next(_sentences(reply, start, start + MAX_STATEMENT_CHARS), None)
    return Statement(first.written if first else "", reply, first.start if first else start, is_marked=True)


def _sentences(reply: str, start: int, end: int | None = None) -> Iterator[Statement]:
    part = _MISSED_END.sub("\n", reply[start:end])
    for left, right in sentence_spans(part):
        yield Statement(part[max(left, right - MAX_STATEMENT_CHARS) : right], reply, start + left)


def is_list_item(statement: Statement) -> bool:
    return bool(re.match(r"(?:[-*•+]|\d\d?[.)](?= \w.*\d)|\|) |\W*step \d", statement.written, re.IGNORECASE))
