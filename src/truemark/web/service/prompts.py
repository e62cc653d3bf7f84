"""Find the question and the context in the messages of a chat request.

A user's turn often holds both: documents that an application put there, which are evidence, and the user's
own words, which are not.
"""

import json
import re
from collections.abc import Iterator
from itertools import groupby, pairwise
from typing import Any, NamedTuple

from truemark.errors import InputError
from truemark.gate.wording import is_question
from truemark.inputs.fields import dig, json_in, list_at, text_at
from truemark.providers.replies import text_of
from truemark.text.sentences import sentence_spans
from truemark.text.words import stems

FIELD = "truemark"  # ours, in a request and in an answer's message
MAX_MESSAGES = 100_000
MAX_CHARACTERS = 10_000_000  # of all the messages' texts
MAX_OWN_CHARACTERS = 400  # a longer paragraph was pasted, whoever speaks in it
MAX_LAST_PARTS = 3  # a question, and the instructions after it
MAX_TAG_WORDS = 3  # "Is that right?", or a greeting

_QUESTION = (
    r"(?:(?:user|customer)(?:'s)?[ _]?)?(?:question|query)|user[ _](?:input|message)|q|frage|pregunta"
    r"|pergunta|domanda|pytanie|вопрос|(?:за)?питання|câu hỏi|问题|質問|질문"
)
_ANSWER = (
    r"(?:(?:helpful|final|your) )?(?:answer|response)|a|assistant|antwort|respuesta|réponse|resposta"
    r"|risposta|odpowiedź|ответ|відповідь|trả lời|回答|답변"
)
_DOCUMENTS = (
    r"(?:contexte?|doc(?:ument)?|passage|source|excerpt|snippet|chunk|article|text[eo]?|reference|result"
    r"|information|knowledge(?:[ _]base)?|fact|data|transcript|kontext|dokumente?|context?o|contesto"
    r"|documento|kontekst|контекст|документ[иы]?|текст|ngữ cảnh|上下文|资料|文脈)s?"
)


def _label(words: str) -> str:
    """As `Words:` where a sentence starts, or as a Markdown heading."""
    return (
        rf"(?:^[ \t#*]{{0,8}}|(?<=[.!?] ))(?:{words})[ *]{{0,3}}[:：]\**"
        rf"|^(?:#{{1,6}} |\*\*)(?:{words})[ *\r]{{0,4}}$"
    )


_FLAGS = re.IGNORECASE | re.MULTILINE
_DOCUMENTS_LABEL = _label(rf"(?:\w{{1,20}} ){{0,2}}{_DOCUMENTS}(?: [#\[]?\d{{1,4}}\]?)?")
_QUESTION_START = re.compile(
    rf"{_label(_QUESTION)}|<(?:{_QUESTION})>|(?<=the )(?:question|query)(?: below)?:", _FLAGS
)
_QUESTION_END = re.compile(
    rf"(?P<answer>{_label(_ANSWER)})|(?P<tag></(?:{_QUESTION})>)|{_DOCUMENTS_LABEL}", _FLAGS
)
_ANSWER_CUE = re.compile(rf"(?:{_label(_ANSWER)})\s*\Z", _FLAGS)
_BORDER = r"^[ \t]{0,8}(?:-{3,}+|={3,}+|~{3,}+)[ \t\r]{0,8}$|\"\"\"|'''|```"
_TAG = rf"\w{{0,20}}(?:{_DOCUMENTS}|content)"
_OPENING = re.compile(
    rf"{_DOCUMENTS_LABEL}|(?P<border>{_BORDER})|<{_TAG}[ >]|^\[\w{{0,12}}\d\]"
    rf"|^[ \t]{{0,8}}(?:\[\s{{0,20}})?\{{\s{{0,20}}\""
    rf"|(?P<lead>\b(?:following|below|this|these|{_DOCUMENTS})(?: \w{{1,20}})?:\s"
    r"|\A[^\n]{1,200}:[ \t\r]{0,4}\n)",
    _FLAGS,
)
_CLOSING = re.compile(rf"{_BORDER}|</{_TAG}>", _FLAGS)
_BREAKS = (re.compile(r"\n[ \t\r]*\n\s*"), re.compile(r"\n\s*"))
_FIRST_PERSON = re.compile(
    r"\b(?:I(?![.)])|(?i:my|me|ich|mein\w{0,2}|je|j'ai|yo|я|мне|мені|меня|мене|мой|мій|моя|tôi))\b"
)
_REQUEST = re.compile(
    r"(?i)\W{0,4}(?:please|tell|explain|describe|summari[sz]e|list|give|write|compare|answer|based on|using"
    r"|according to the (?:\w+ )?above|(?:what|how|who|why|where|when|which) (?:\w+ )?"
    r"(?:is|are|was|were|do|does|did|can))\b"
)


class Prompt(NamedTuple):
    """`context` has the latest passages first, since an answer's "[1]" means the first of those."""

    query: str
    context: Any
    history: list[dict[str, str]]
    id: Any = None
    metadata: dict[str, Any] | None = None


def read_prompt(request: Any) -> Prompt:
    """Raises `InputError` if the messages are past a limit."""
    messages = _texts_of(list_at(request, "messages"))
    instructions = [text for role, text in messages if role in ("system", "developer")]
    history: list[dict[str, str]] = []
    rounds: list[list[str]] = [[]]
    turns = (turn for turn in messages if turn[0] in ("user", "assistant", "tool", "function"))
    for role, group in groupby(turns, lambda turn: turn[0]):
        texts = [text for _, text in group]
        if role == "user":
            question, documents = _split_turns(texts)
            history.append({"role": role, "content": question})
            rounds.append(documents)
        elif role == "assistant":
            history += ({"role": role, "content": text} for text in texts)
        else:
            rounds[-1] += texts
    asked = max((place for place, turn in enumerate(history) if turn["role"] == "user"), default=None)
    query = "" if asked is None else history[asked]["content"]
    for place, text in enumerate(instructions):  # a template may put the question here, or repeat it
        if (found := _labelled(text)) and query in ("", found[0]):
            query, instructions[place] = found
    passages = [*(text for texts in reversed(rounds) for text in texts), *instructions]
    given = dig(request, FIELD, "context")
    return Prompt(
        text_at(request, FIELD, "query") or query,
        [text for text in passages if text.strip()] if given is None else given,
        history[: asked or 0],
        dig(request, FIELD, "id"),
        dig(request, FIELD, "metadata"),
    )


def _texts_of(messages: list[Any]) -> list[tuple[str, str]]:
    """Each one's role and text."""
    if len(messages) > MAX_MESSAGES:
        raise InputError(f"The request has over {MAX_MESSAGES:,} messages.")
    texts = [(text_at(each, "role"), text_of(dig(each, "content"), "\n\n")) for each in messages]
    if sum(len(text) for _, text in texts) > MAX_CHARACTERS:
        raise InputError(f"The request's messages have over {MAX_CHARACTERS:,} characters.")
    return texts


def _split_turns(texts: list[str]) -> tuple[str, list[str]]:
    """Of a user's messages in a row, since the documents and the question may be a message each."""
    own, documents = zip(*map(split_turn, texts), strict=True)
    if len(texts) == 1:
        return own[0], list(documents)
    question, more = split_turn("\n\n".join(own))
    return question, [*documents[:-1], more, documents[-1]]


def split_turn(text: str) -> tuple[str, str]:
    """The user's own words, and the documents that came with them."""
    if isinstance(data := json_in(text), dict):
        asking = [key for key in data if re.fullmatch(_QUESTION, key, _FLAGS) and text_at(data, key)]
        return "\n".join(map(data.pop, asking)), json.dumps(data, ensure_ascii=False) if data else ""
    if not (found := _labelled(text)):
        cue = _ANSWER_CUE.search(text, max(len(text) - 40, 0))
        return _unlabelled((text[: cue.start()] if cue else text).strip())
    question, rest = found
    if _OPENING.search(rest):
        question, more = _unlabelled(question) if len(question) > MAX_OWN_CHARACTERS else (question, "")
        return question, f"{rest}\n\n{more}".strip()
    question, documents = _unlabelled(question)
    paragraphs = _BREAKS[0].split(rest)
    told, pasted = ([each for each in paragraphs if _is_own(each) == own] for own in (True, False))
    return "\n".join([*told, question]), "\n\n".join([*pasted, documents]).strip()


def _labelled(text: str) -> tuple[str, str] | None:
    """The last question that has a label and no answer, as those of a FAQ have; and all the other text."""
    limit, labels = len(text), list(_QUESTION_START.finditer(text))
    for label in reversed(labels):
        end = _QUESTION_END.search(text, label.end(), limit)
        answer = text[end.end() : limit].strip() if end and end["answer"] else ""
        # A template may begin the answer, as in "Answer: Let's think."
        is_answered = answer and (len(labels) > 1 or label[0].strip("*: ") == "Q" or is_question(answer))
        if not is_answered and (question := text[label.end() : end.start() if end else limit].strip()):
            after = limit if not end else end.end() if end.lastgroup else end.start()
            return question, f"{text[: label.start()].rstrip()}\n\n{text[after:].lstrip()}".strip()
        limit = label.start()
    return None


def _unlabelled(text: str) -> tuple[str, str]:
    opening = _OPENING.search(text)
    if opening and opening["border"] and not _CLOSING.search(text, opening.end()):
        text, opening = f"{text[: opening.start()].rstrip()}\n\n{text[opening.end() :].lstrip()}", None
    if opening:
        start = opening.end() if opening["lead"] else opening.start()
        before, body = text[:start].strip(), text[start:]
        *_, closing = None, *_CLOSING.finditer(body, 3)
        if closing and len(body) - closing.end() <= MAX_OWN_CHARACTERS:
            body, after = body[: closing.end()], body[closing.end() :].strip()
        else:
            body, after = _without_last_words(body)
            if not after and not is_question(before):
                body, after = _without_a_guess(body, has_to_ask=not before)
        if len(before) > MAX_OWN_CHARACTERS and after:
            return after, f"{before}\n{body}"
        # Words before the documents are the template's instructions, unless they ask something themselves.
        is_template = after and not is_question(before) and (is_question(after) or not _REQUEST.match(before))
        own = after if is_template else f"{before}\n{after}".strip()
        is_in_doubt = opening["lead"] or "\n" not in text
        is_asked = not after and not is_question(before) and is_question(body[-3:])
        return (text, "") if is_asked or (is_in_doubt and _is_a_claim(body, after)) else (own, body.strip())
    if "\n" not in text and len(text) <= MAX_OWN_CHARACTERS:
        return text, ""
    body, after = _without_last_words(text)
    first = next(_units(body), (0, 0))[1]
    if not after and _is_own(body[:first]):
        after, body = body[:first].strip(), body[first:]
    if not after:
        body, after = _without_a_guess(text, has_to_ask=len(text) > MAX_OWN_CHARACTERS)
    is_a_premise = not _BREAKS[0].search(text) and len(sentence_spans(body[:MAX_OWN_CHARACTERS])) == 1
    return (text, "") if not after or is_a_premise or _is_a_claim(body, after) else (after, body.strip())


def _without_last_words(text: str) -> tuple[str, str]:
    """A text, and apart from it the user's own paragraphs, lines or sentences at its end."""
    end = len(text)
    for start, stop in reversed(list(_units(text))[1:]):
        if not _is_own(text[start:stop]):
            break
        end = start
    return text[:end], text[end:].strip()


def _without_a_guess(text: str, *, has_to_ask: bool) -> tuple[str, str]:
    """The same, from a question near the end; or else from the last part, whose words are unknown here."""
    starts = [start for start, _ in _units(text) if start and len(text) - start <= MAX_OWN_CHARACTERS]
    parts = list(pairwise([*starts[-MAX_LAST_PARTS:], len(text)]))
    asking = [start for start, stop in parts if is_question(text[start:stop].rstrip()[-3:])]
    end = [len(text), *(starts if has_to_ask else ()), *asking][-1]
    return text[:end], text[end:].strip()


def _units(text: str) -> Iterator[tuple[int, int]]:
    """Paragraphs; in a text of one, lines; and in a text of one line, sentences."""
    for pattern in _BREAKS:
        if starts := [found.end() for found in pattern.finditer(text.rstrip())]:
            return zip([0, *starts], [*starts, len(text)], strict=True)
    return iter(sentence_spans(text))


def _is_own(text: str) -> bool:
    """Whether it asks for something, or is about the one who writes it."""
    is_short = len(text) <= MAX_OWN_CHARACTERS
    return is_short and bool(is_question(text[-200:]) or _REQUEST.match(text) or _FIRST_PERSON.search(text))


def _is_a_claim(body: str, question: str) -> bool:
    """Whether unmarked text is what the user believes: "The fee is $5. Right?" brings no document."""
    is_tag = is_question(question) and len(stems(question)) <= MAX_TAG_WORDS
    if len(body) > MAX_OWN_CHARACTERS:
        return False
    return is_tag or len(stems(body)) <= MAX_TAG_WORDS or bool(_FIRST_PERSON.search(body))
