"""The language of a text, whatever names, prices and links it holds."""

import re
import unicodedata
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cache
from typing import Any

import regex

from truemark.text.numbers import LINK
from truemark.text.tags import asked_script, base_language, language_tag, usual_script
from truemark.text.units import CURRENCIES, unit_named

# All in units of log-likelihood.
RARE_LANGUAGE_COST = 8.0
MIN_LEAD = 2.0
MIN_LEAD_OF_PLAIN_WORDS = 5.0
NO_EVIDENCE = -1e30

_WIDELY_USED = frozenset("en uk ru vi de fr es it pt pl nl tr id zh ja ko ar hi".split())  # noqa: SIM905
_OFTEN_MEANT = {
    "ua": "uk", "ukrainian": "uk", "russian": "ru", "english": "en",
    "us": "en", "gb": "en", "vn": "vi", "vietnamese": "vi", "jp": "ja", "japanese": "ja", "cn": "zh",
    "chinese": "zh", "german": "de", "french": "fr", "spanish": "es", "polish": "pl", "kr": "ko", "cz": "cs",
    "by": "be", "gr": "el", "dk": "da", "kz": "kk", "nb": "no", "iw": "he", "rs": "sr",
}  # fmt: skip


@dataclass(frozen=True, slots=True)
class LanguageVerdict:
    """`matches` is None where the text does not tell. `found` is the likeliest language, and `rival` one that
    fits as well. `words` are the words that were judged."""

    matches: bool | None
    found: str | None = None
    rival: str | None = None
    words: str = ""


def judge_language(text: str, expected: str) -> LanguageVerdict:
    """Whether most of the text's own words are in `expected`, a code that `code_problem` accepts."""
    prose = _prose_of(text)
    if not prose:
        return LanguageVerdict(None)
    words = " ".join(word.text for word in prose)
    scores = _scores(prose, expected)
    found, second = sorted(scores, key=scores.__getitem__, reverse=True)[:2]
    is_plain = not any(word.is_telling or word.script != "latin" for word in prose)
    if is_plain and len(prose) < 4 and scores[found] - scores[second] < MIN_LEAD_OF_PLAIN_WORDS:
        return LanguageVerdict(None, words=words)  # As likely a product's name as a sentence.
    rival = second if found == expected else expected
    if scores[found] - scores[rival] < MIN_LEAD:
        return LanguageVerdict(None, found, rival, words)
    return LanguageVerdict(found == expected, found, words=words)


def recognised(tag: str) -> str | None:
    """The code by which `judge_language` knows the language of a tag, if it knows it in that script."""
    language, script = base_language(tag), asked_script(tag)
    code = {"nb": "no", "fil": "tl"}.get(language, language)
    is_usual = script in (None, usual_script(language)) or language in ("sr", "uz", "zh")
    return code if is_usual and code in _known_codes() else None


def code_problem(code: str) -> str | None:
    """Why `code` names no language that can be recognised, or None if it does."""
    if code in _known_codes():
        return None
    bare = code.lower().replace("_", "-").partition("-")[0]
    meant = _OFTEN_MEANT.get(bare) or language_tag(bare)
    if meant in _known_codes():
        return f"'{code}' is not an ISO 639-1 language code. Did you mean '{meant}'?"
    return (
        f"'{code}' is not a known ISO 639-1 language code. Use one of: {', '.join(sorted(_known_codes()))}."
    )


def _scores(prose: "list[_Word]", expected: str) -> dict[str, float]:
    words = [word.text for word in prose]
    points, known = _clues(words, expected), _known_codes()
    # Letter statistics on a word or two are noise beside knowing the words.
    all_known = len(words) <= 2 and all(map(_is_everyday, words))
    return {
        language: (0 if all_known or score < NO_EVIDENCE else score)
        + points.get(language, 0)
        - (0 if language in _WIDELY_USED or language == expected else RARE_LANGUAGE_COST)
        for language, score in _model().rank(f" {' '.join(words)} ")
        if language in known
    }


@cache
def _known_codes() -> frozenset[str]:
    return frozenset(label for label in _model().labels if len(label) == 2)


@cache
def _model() -> Any:
    from py3langid.langid import MODEL_FILE, LanguageIdentifier

    return LanguageIdentifier.from_model_file(MODEL_FILE)


MAX_SAMPLE_LENGTH = 5000
FEW_WORDS = 4
_CODE = regex.compile(
    r"```.*?```|`[^`\n]+`|</?[a-zA-Z][^<>\n]*>|&\w+;|\"\w+\" ?:|\b[\w-]+\.(?:com|ua|ru|net|org)\b", regex.S
)
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}ー\p{Thai}"
_TOKEN = regex.compile(
    rf"(?V1)[{_UNSPACED}]+|[\w--[_{_UNSPACED}]]+(?:'\p{{L}}+)*|«[^«»\n]*»|“[^“”\n]*”|[.!?\n:]"
)
_SCRIPT = regex.compile(
    rf"(?P<latin>\p{{Latin}})|(?P<cyrillic>\p{{Cyrillic}})|(?P<unspaced>[{_UNSPACED}])|(?P<other>\p{{L}})"
)
_JOINS_NAMES = frozenset({"for", "with", "and", "of", "by", "the", "in"})


@dataclass(frozen=True, slots=True)
class _Word:
    text: str
    script: str
    is_name: bool

    @property
    def is_telling(self) -> bool:
        """Product names are written in plain Latin letters, in any case. Other words show a language."""
        return not self.is_name and (not self.text.isascii() or _is_everyday(self.text))

    @property
    def weight(self) -> float:
        if self.is_name:
            return 0 if self.script == "latin" else 0.2
        if self.script == "unspaced":
            return len(self.text)
        return 3 if _is_everyday(self.text) else 1.5 if self.is_telling else 0.4


def _prose_of(text: str) -> list[_Word]:
    """The words of the script that carries the text; names only where there is nothing else."""
    text = unicodedata.normalize("NFC", text[:MAX_SAMPLE_LENGTH]).replace("’", "'").replace("ʼ", "'")
    words = _words(_CODE.sub("\n", LINK.sub("\n", text))) or _words(LINK.sub("\n", text).replace("`", " "))
    weights: Counter[str] = Counter()
    for word in words:
        weights[word.script] += round(10 * word.weight)
    if not weights.total():
        return []
    [(script, _)] = weights.most_common(1)
    in_script = [word for word in words if word.script == script]
    return [word for word in in_script if not word.is_name] or in_script


def _words(text: str) -> list[_Word]:
    tokens = [".", *_TOKEN.findall(text), "."]
    shouted = text.isupper()
    own_words = sum(token.isalpha() and not _is_latin_name(token) for token in tokens)
    words = []
    for before, token, after in zip(tokens, tokens[1:], tokens[2:], strict=False):
        if token[0] in "«“":
            # A quotation is a name or someone else's words, unless the text is little more than it.
            quoted = _words(token[1:-1])
            is_aside = own_words >= FEW_WORDS or (own_words > 0 and len(quoted) < FEW_WORDS)
            words += [replace(word, is_name=True) for word in quoted] if is_aside else quoted
        elif (script := _SCRIPT.match(token)) and not _is_part_of_amount(before, token):
            is_name = _is_name(before, token, after) and not (shouted and not token.isascii())
            words.append(_Word(token.lower(), str(script.lastgroup), is_name))
    return words


def _is_part_of_amount(before: str, token: str) -> bool:
    """Whether this is a model number or a short unit: грн and ГБ are written alike in several languages."""
    if any(map(str.isdigit, token)):
        return True
    unit = unit_named(token) if len(token) <= 3 else None
    return bool(unit) and (before[-1].isdigit() or (unit in CURRENCIES and len(token) == 3))


def _is_name(before: str, token: str, after: str) -> bool:
    lower = token.lower()
    if lower in _JOINS_NAMES and _is_latin_name(before) and _is_latin_name(after):
        return not token.isupper()
    if token == lower:
        return False
    opens_sentence = before in ".!?\n:"
    if _is_everyday(lower):
        return len(token) <= 2 and token.isascii() and not (opens_sentence or lower in ("i", "is"))
    if token.isascii():
        return not (opens_sentence and token.istitle() and after.islower() and after.isascii())
    return not opens_sentence


def _is_latin_name(token: str) -> bool:
    return token.isascii() and token != token.lower()


FOREIGN_WORD_COST = 12.0
ODD_SPELLING_COST = 4.0
EVERYDAY_WORD_WORTH = 5.0

_RUSSIAN = "абвгдеёжзийклмнопрстуфхцчшщъыьэюя"
_CYRILLIC_ALPHABETS = {
    "ru": _RUSSIAN,
    "uk": "абвгґдеєжзиіїйклмнопрстуфхцчшщьюя'",
    "be": "абвгдеёжзійклмнопрстуўфхцчшыьэюя'",
    "bg": "абвгдежзиѝйклмнопрстуфхцчшщъьюя",
    "mk": "абвгдѓеѐжзѕиѝјклљмнњопрстќуфхцчџш",
    "sr": "абвгдђежзијклљмнњопрстћуфхцчџш",
    "kk": _RUSSIAN + "әғқңөұүһі",
    "ky": _RUSSIAN + "ңөү",
    "mn": _RUSSIAN + "өү",
    "tg": _RUSSIAN + "ғӣқӯҳҷ",
    "tt": _RUSSIAN + "әөүҗңһ",
    "ba": _RUSSIAN + "әөүғҡңҙҫһ",
    "uz": _RUSSIAN + "ўқғҳ",
}
_ALPHABETS = {language: frozenset(letters) for language, letters in _CYRILLIC_ALPHABETS.items()}
_CYRILLIC = frozenset().union(*_ALPHABETS.values()) - {"'"}
_ALSO_IN_LATIN = frozenset({"sr", "uz", "kk"})

# Spellings that the language hardly has, though its neighbours do.
_ODD_SPELLINGS = {
    "uk": re.compile(
        r"^и|[аеиоуяю]е|(?:и[яию]|[ая]я|ой|ость|[аеиуяю]тся|[ауя]ют|[чшщж]ь|ск(?:ий|ого)|[аи]л)$"
    ),
    "ru": re.compile(
        r"[сзц]ьк|ць|ц[яю]|ъ[^еёюя]|(?:ння|ття|ють|[ауи]ти|шов|[бвдзлмпрст]ий|[^н]ован[ао]|[ая]в)$"
    ),
    "bg": re.compile(r"ь(?!о)|(?:[иая]ти|ого|ому|ую)$"),
}

_EVERYDAY = {
    "en": "the a an is are was were be it its this that these and or but not no yes of for with to in on "
    "at by from we you i he she they our your my have has do does can will would only out cost costs price "
    "stock available sorry thanks thank please hello hi sure total each per left what how there it's don't",
    "de": "der die das den dem ein eine ist sind war und oder aber nicht kein keine ja nein von für mit zu "
    "in auf wir sie ich er es haben hat nur kostet preis lager verfügbar leider danke vielen dank bitte "
    "hallo guten",
    "fr": "le la les un une des du est sont et ou mais ne pas non oui de pour avec à en sur nous vous je il "
    "elle ce coûte prix stock disponible merci bonjour",
    "es": "el la los las un una es son está y o pero no sí de del para por con a en que cuesta precio "
    "disponible gracias hola",
    "it": "il la le un una è sono e ma non sì di per con a in che costa prezzo disponibile grazie ciao",
    "pt": "o a os as um uma é são está e ou mas não sim de do da para por com em que custa preço obrigado "
    "olá",
    "nl": "de het een is zijn en of maar niet ja nee van voor met te in op we ik dat kost prijs bedankt",
    "pl": "jest są i a lub ale nie tak z za do dla na w się to że kosztuje cena dostępny dziękuję",
    "vi": "là có không và của cho với giá còn hàng vâng dạ tôi bạn anh em xin",
    "uk": "так ні не є немає нема і й та а або чи але що це цей ця як у в на з із за до для по я ти ви ми "
    "вона вони вам вас нас мене тебе його дуже вже ще зараз лише можна треба буде був була було коли де "
    "хто чому дякую дякуємо ласка жаль вибачте добрий доброго вітаю добре звичайно звісно коштує ціна "
    "разом усього всього залишилось залишилося замовлення знижка безкоштовно безкоштовна чекаємо допомогти "
    "о ось тут там все доступний доступна доступно завтра зранку вранці ввечері воно нам мною тобою себе "
    "хочу хочеш можу теж також тому якщо щоб би навряд майже завжди багато трохи гарно добу день доставка "
    "оплата товар один два три",
    "ru": "да нет не есть и а или но что это этот эта как у в на с из за до для по я ты вы мы он она они "
    "вам вас нас меня тебя его её ее мне очень уже ещё еще сейчас только можно надо нужно будет был была "
    "было когда где кто почему спасибо пожалуйста сожалению извините здравствуйте привет хорошо конечно "
    "стоит цена итого всего осталось заказ скидка бесплатно бесплатная наличии гарантия вот тут там все к "
    "от доступен доступна доступно завтра сегодня вчера утром вечером оно нам мной тобой себе себя хочу "
    "могу может тоже также если чтобы ли ни никогда ничего почти всегда много немного здесь со о об день "
    "доставка оплата товар один два три",
    "be": "так не ёсць няма і а або ці але што гэта як у ў на з за да для па я ты вы мы ён яна яны вам вас "
    "нас мяне цябе яго мне вельмі ужо яшчэ зараз можна трэба будзе быў была было калі дзе хто чаму дзякуй "
    "тут там",
    "bg": "да не е са съм си сте има няма и а или но че това този тази как какво в на с със за до по от аз "
    "ти вие ние той тя те ми ме го му се ще много вече още сега само може трябва беше кога къде кой защо "
    "благодаря моля струва цена ли тук там",
}
_SPEAKERS: dict[str, list[str]] = {}
for _language, _listed in _EVERYDAY.items():
    for _word in _listed.split():
        _SPEAKERS.setdefault(_word, []).append(_language)


def _is_everyday(word: str) -> bool:
    return word in _SPEAKERS


def _clues(words: Sequence[str], expected: str) -> dict[str, float]:
    """What these lower-case words add to, or take from, the log-likelihood of each language."""
    points: dict[str, float] = dict.fromkeys([*_EVERYDAY, *_ALPHABETS], 0.0)
    for word in set(words):
        for language in _SPEAKERS.get(word, ()):
            points[language] += EVERYDAY_WORD_WORTH
    if expected not in _EVERYDAY and not all(map(_is_everyday, words)):
        # It must not lose to a neighbour merely for having no word list.
        points[expected] = max(points.values())
    cyrillic = [word for word in words if word[0] in _CYRILLIC]
    for language, alphabet in _ALPHABETS.items():
        foreign = sum(not alphabet.issuperset(word) for word in cyrillic)
        foreign += 0 if language in _ALSO_IN_LATIN else len(words) - len(cyrillic)
        points[language] -= FOREIGN_WORD_COST * foreign
    for language, odd in _ODD_SPELLINGS.items():
        points[language] -= ODD_SPELLING_COST * sum(bool(odd.search(word)) for word in cyrillic)
    return points
