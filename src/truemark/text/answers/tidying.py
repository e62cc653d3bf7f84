"""A reply as plain text: without the thinking, tags, code marks and LaTeX around what it says."""

import re

from truemark.text.composing import composed, same_quotes
from truemark.text.maths import plain_maths

OR = r"(?:\b(?:or|або|чи|или|либо|oder|ou|o|oppure|lub|albo|hoặc|hay)\b|或者?|还是|または)"
# Some servers put the opening tag in the prompt.
_THINKING = re.compile(r"\A(?:\s*+<(think(?:ing)?)>.*?</\1>|(?:(?!<think>).)*?</think>)", re.DOTALL)
_FUNCTION_CALL = re.compile(r"(\\[a-z]{2,6})\((\w)\)")
_FACTORIAL = re.compile(r"!(?<=\d!)(?= (?:[=×*/+]|is\b|equals\b))")  # It would end the sentence.
_BRACE = re.compile(r"\\(?:boxed|fbox) ?\{|\\[{}]|[{}]")
_BOXES_SIDE_BY_SIDE = re.compile(rf"⟧[ ,]{{0,3}}(?:({OR})|and|,) {{0,3}}(?:\w ?= ?)?⟦")
_NOISE = re.compile(r"```\w{0,12}\n|``*|<\|\w{1,20}\|>|\r")
# Bengali and Telugu write a counting word onto the number.
_COUNTER = re.compile(r"(?<=\d)(?=[\u0985-\u09b9\u0c05-\u0c39])")
_COMMENT = r"reason(?:ing)?|analysis|explanation|rationale|justification|thoughts?|confidence"
_COMMENT_FIELD = re.compile(
    rf'"(?:{_COMMENT})" ?: ?(?:"(?:[^"\\]|\\.)*+"|[\d.]+)|<({_COMMENT})>[^<]*+</\1>', re.IGNORECASE
)
_TAG = re.compile(r"<(/?)([A-Za-z][\w-]{0,30})(?: [\w-]{1,30}=[^<>]{0,200}| ?/)?>")
_IN_PLACE_OF_TAG = {"b": "**", "strong": "**"} | dict.fromkeys(
    ["i", "em", "u", "a", "span", "code", "sub"], ""
)


def tidy(reply: str) -> str:
    r"""The reply without its thinking, tags or code marks, with plain maths, and `⟦x⟧` for `\boxed{x}`."""
    text = composed(reply)
    text = _NOISE.sub("", _THINKING.sub("", text) if "</think" in text else text)
    text = _without_tags(text) if "</" in text else text
    text = text if text.isascii() else _COUNTER.sub(" ", text)
    text = _FUNCTION_CALL.sub(r"\1 \2", plain_maths(_with_plain_boxes(text) if "box" in text else text))
    text = _FACTORIAL.sub(" factorial", text)
    return _BOXES_SIDE_BY_SIDE.sub(lambda gap: " or " if gap[1] else ", ", same_quotes(text)).strip()


def _with_plain_boxes(text: str) -> str:
    are_boxes: list[bool] = []

    def plain(brace: re.Match[str]) -> str:
        if brace[0] == "}":
            return "⟧" if are_boxes and are_boxes.pop() else "}"
        if brace[0] not in ("\\{", "\\}"):
            are_boxes.append(brace[0] != "{")
        return "⟦" if "box" in brace[0] else brace[0]

    return _BRACE.sub(plain, text)


def without_comments(reply: str) -> str:
    """The reply without the JSON fields and tags that only comment on its answer, if there is more."""
    rest = _COMMENT_FIELD.sub("", reply)
    return rest if re.search(r"\w", rest) else reply


def _without_tags(text: str) -> str:
    """Only a tag that is closed somewhere is markup: "<T>" may be the answer. `<answer>` stays as a mark."""
    closed = {tag[2] for tag in _TAG.finditer(text) if tag[1]} | {"br"}

    def plain(tag: re.Match[str]) -> str:
        if tag[2] not in closed or tag[2].lower() in ("answer", "final_answer"):
            return tag[0]
        return "^" * (not tag[1]) if tag[2] == "sup" else _IN_PLACE_OF_TAG.get(tag[2], "\n")

    return _TAG.sub(plain, text)
