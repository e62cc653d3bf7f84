"""What settles a short text that letter statistics leave open: alphabets, spellings and everyday words."""

import re
from collections.abc import Sequence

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
for _language, _words in _EVERYDAY.items():
    for _word in _words.split():
        _SPEAKERS.setdefault(_word, []).append(_language)


def is_everyday(word: str) -> bool:
    return word in _SPEAKERS


def clues(words: Sequence[str], expected: str) -> dict[str, float]:
    """What these lower-case words add to, or take from, the log-likelihood of each language."""
    points: dict[str, float] = dict.fromkeys([*_EVERYDAY, *_ALPHABETS], 0.0)
    for word in set(words):
        for language in _SPEAKERS.get(word, ()):
            points[language] += EVERYDAY_WORD_WORTH
    if expected not in _EVERYDAY and not all(map(is_everyday, words)):
        # It must not lose to a neighbour merely for having no word list.
        points[expected] = max(points.values())
    for word in words:
        cyrillic = word[0] in _CYRILLIC
        for language, alphabet in _ALPHABETS.items():
            if not alphabet.issuperset(word) and (cyrillic or language not in _ALSO_IN_LATIN):
                points[language] -= FOREIGN_WORD_COST
        for language, odd in _ODD_SPELLINGS.items():
            if cyrillic and odd.search(word):
                points[language] -= ODD_SPELLING_COST
    return points
