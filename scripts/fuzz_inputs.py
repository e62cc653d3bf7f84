"""Random inputs that are nearly right: built from the pieces of each format, and then damaged."""

import json
from functools import reduce
from itertools import pairwise
from random import Random
from typing import Any, AnyStr

ODD_TEXT = [
    *"\x00\x1b\t\r\n\u00a0\u00ad\u0301\u200b\u200d\u202e\u202f\u2028\ufeff\ud83dİßﬁ²½①Ⅻ٣५９零万🙂",
    *"{}[]()<>\"'`\\/|:;,.-−–+*=%#&!?@$€₴_~^",
    *["9" * 400, "0" * 40, "1e999", "-0", "NaN", "inf", "null", "true", "...", "\n\n", "[" * 300, "  "],
]
WORDS = [
    "the price is not only no never it was costs and or but per each total from to of in about at least "
    "discount off delivery free save instead cheaper than more plus down payment left stock if you "
    "I don't know cannot opened closed before after Monday Sunday March May Dr. e.g. U.S. Anna Kyiv",
    "ціна коштує не немає лише або але по за знижка доставка разом дешевше на від до ні понеділка березня",
    "giá không chỉ hoặc trả góp giảm tổng mỗi là nicht kostet oder 价格 是 不 。 です السعر ราคา",
]
PRODUCTS = ["Galaxy A55", "Samsung", "iPhone 15 Pro 256GB", "Nordik 500", "kettle", "чохол", "it"]
UNITS = "UAH грн $ € USD ₫ % payments платежі months years days pcs kg GB k m million тис. triệu 万 th pm x"
NUMBER_WORDS = "zero one two twelve twenty hundred thousand half a dozen and third три двадцять тисяч mười 十"
FIGURES = ["0", "1", "2", "3", "10", "100", "500", "6333", "18999", "18 999", "18,999.00", "0,73", "2024"]
MARKS = [".", ".", ",", "?", "!", ":", ";", " -", "\n", "\n- ", "\n1. ", "\n\n## ", " |", " =", "**"]
ODD_EVENTS = [
    ("error", "Rate limit reached"),
    ("", {"error": {"message": "Overloaded", "code": 529}}),
    ("", {"choices": [{"index": 200, "delta": {"content": [{"text": "Hi"}]}, "finish_reason": "length"}]}),
    ("", "[DONE]"),
    ("ping", ""),
]
FIELDS = ["name", "price", "hours", "Monday", "isOpen", "has_wifi", "date", "type", "value", "reviews", ""]


class Inputs(Random):
    def one_of(self, words: str) -> str:
        return self.choice(words.split())

    def damaged(self, text: str) -> str:
        """The text as it is, or with a few stretches cut, doubled or replaced."""
        for _ in range(self.choice([0, 0, 1, 1, 2, 4])):
            start = self.randint(0, len(text))
            end = start + self.choice([0, 0, 1, 1, 3, 20, len(text)])
            put = self.choice(["", text[start:end] * 2, self.choice(ODD_TEXT), self.choice(ODD_TEXT)])
            text = text[:start] + put + text[end:]
        return text

    def number(self) -> str:
        if self.random() < 0.6:
            figure = self.choice(FIGURES)
        elif self.random() < 0.4:
            figure = " ".join(self.choices(NUMBER_WORDS.split(), k=self.randint(1, 5)))
        else:
            runs = (str(self.randrange(10 ** self.randint(1, 4))) for _ in range(self.randint(1, 4)))
            figure = self.choice(".,:/- '\u00a0e").join(runs)
        before = self.choice(["", "", "", "", "-", "$", "~", "#", "+", "A", "["])
        return before + figure + self.choice(["", " ", " "]) + self.choice(["", self.one_of(UNITS)])

    def prose(self, most_pieces: int = 16) -> str:
        words = self.choice([WORDS[0], *WORDS])
        makers = [
            lambda: " " + self.one_of(words),
            lambda: " " + self.number(),
            lambda: " " + self.choice(PRODUCTS),
            lambda: self.choice(MARKS),
        ]
        chosen = self.choices(makers, [6, 3, 1, 2], k=self.randint(0, most_pieces))
        return self.damaged("".join(make() for make in chosen).strip())

    def data(self, depth: int = 2) -> Any:
        """Any JSON value."""
        if self.random() < 0.005:
            return reduce(lambda inner, _: [inner], range(self.choice([99, 150, 300, 600])), 1)
        match self.randrange(5 if depth else 3):
            case 0:
                return self.choice([None, True, False, 0, -1, 3, 0.5, 2**64, 1e308, float("nan"), [], {}])
            case 1:
                return self.choice([*ODD_TEXT, "9:0-17:30", "2024-02-30", "", "no"])
            case 2:
                return self.prose(4)
            case 3:
                return [self.data(depth - 1) for _ in range(self.randint(1, 3))]
        return {self.choice(FIELDS): self.data(depth - 1) for _ in range(self.randint(1, 4))}

    def reshaped(self, tree: Any) -> Any:
        """The same data with one part missing, or of another type."""
        if not tree or not isinstance(tree, dict | list) or self.random() < 0.15:
            return self.data()
        copy = tree.copy()
        key = self.choice(list(tree)) if isinstance(tree, dict) else self.randrange(len(tree))
        if self.random() < 0.15:
            del copy[key]
        else:
            copy[key] = self.reshaped(tree[key])
        return copy

    def reshaped_item(self, items: list[Any]) -> list[Any]:
        at = self.randrange(len(items))
        return [*items[:at], self.reshaped(items[at]), *items[at + 1 :]]

    def cut(self, whole: AnyStr, most_cuts: int = 6) -> list[AnyStr]:
        places = sorted(self.choices(range(len(whole) + 1), k=self.randint(0, most_cuts)))
        return [whole[start:end] for start, end in pairwise([0, *places, len(whole)])]

    def tokens(self, text: str) -> list[str]:
        """Cut as JavaScript may, between the halves of an emoji."""
        units = text.encode("utf-16-le")
        halves = "".join(chr(int.from_bytes(units[at : at + 2], "little")) for at in range(0, len(units), 2))
        pieces = (piece.encode("utf-16", "surrogatepass") for piece in self.cut(halves) if piece)
        return [piece.decode("utf-16", "surrogatepass") for piece in pieces]

    def json_like(self, tree: Any) -> str:
        """The data as JSON, often with a wrong shape and sometimes with broken syntax."""
        for _ in range(self.randint(0, 2)):
            tree = self.reshaped(tree)
        text = json.dumps(tree, ensure_ascii=self.random() < 0.3)
        return self.damaged(text) if self.random() < 0.4 else text


def sent_as_events(
    inputs: Inputs, events: list[Any], *, as_lines: bool = False, is_sound: bool = False
) -> tuple[str, bytes]:
    """What was damaged, if anything, and the stream. An event is its data, or a pair of its name and that."""
    harm = "" if is_sound else inputs.choice(["", "", "cut", "shape", "shape", "event", "order", "bytes"])
    named = [event if isinstance(event, tuple) else ("", event) for event in events]
    at = inputs.randrange(len(named))
    if harm == "shape":
        named[at] = named[at][0], inputs.reshaped(named[at][1])
    elif harm == "order":
        named[at : at + inputs.randint(0, 1)] = inputs.choices([*named, *ODD_EVENTS], k=inputs.randint(0, 2))
    is_ascii = inputs.random() < 0.5
    written = [
        (name, data if isinstance(data, str) else json.dumps(data, ensure_ascii=is_ascii))
        for name, data in named
    ]
    if harm == "event":
        written[at] = written[at][0], inputs.damaged(written[at][1])
    if as_lines:
        text = "".join(f"{data}\n" for _, data in written)
    else:
        field, between = inputs.choice(["data: ", "data:"]), inputs.choice(["", "", ": alive\n\n", "id: 7\n"])
        text = "".join(
            f"event: {name}\n" * bool(name) + f"{field}{data}\n\n{between}" for name, data in written
        )
    text = inputs.choice(["", "", "", "\ufeff"]) + text.replace(
        "\n", inputs.choice(["\n", "\n", "\r\n", "\r"])
    )
    body = (inputs.damaged(text) if harm == "bytes" else text).encode(errors="backslashreplace")
    return harm, body[: inputs.randrange(len(body))] if harm == "cut" else body
