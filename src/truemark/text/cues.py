"""The words by which a shop's text says what an amount is, in English, Ukrainian, Russian and Vietnamese."""

import re
from functools import cache, lru_cache

from truemark.text.grammar import grammars
from truemark.text.words import stem, stems

Cue = re.Pattern[str]
_LANGUAGES = ("en", "uk", "ru", "vi")


def _any_of(phrases: str, *, then: str = "") -> Cue:
    """Whole words, in any case. A final * stands for any ending, and _ for a space."""
    options = (
        re.escape(phrase).replace(r"\*", r"\w*").replace("_", " ")
        for phrase in phrases.split()
        if phrase[0].isalpha()
    )
    signs = "".join(f"|{re.escape(phrase)}" for phrase in phrases.split() if not phrase[0].isalpha())
    return re.compile(rf"(?:\b(?:{'|'.join(options)})\b{signs}){then}", re.IGNORECASE)


_JUST_BEFORE = r"[\s*~$€£₴]*(?:[A-Z]{3} )?\Z"

PRICE = _any_of(
    "price* cost* sell* msrp rrp ціна ціни ціну ціною ціні вартіст* вартост* кошту* цена цены цену ценой "
    "цене стоимост* стоит стоят стоить giá preis* kostet prix precio cena"
)
INSTALMENT = _any_of(
    "instal* payment* pay paid month* mo each split parts half платеж* платіж* платёж* частин* частями части "
    "частей розстроч* рассроч* місяц* щомісяц* месяц* ежемесяч* міс мес по кожен кожн* кажд* внес* взнос* "
    "trả_góp kỳ đợt tháng mỗi lần"
)
PAYMENT_PLAN = _any_of(
    "instal* payment* pay split spread a_month per_month monthly платеж* платіж* платёж* частинами частями "
    "розстроч* рассроч* оплат* сплат* розбити разбить на_місяць в_месяц щомісяц* по trả_góp"
)
TOTAL = _any_of(
    "total* subtotal together both all altogether combined sum bundle set order comes_to come_to pay plus "
    "разом усього всього загал* сума суму сумі обидв* обох комплект* замовлення сплат* вийде підсум* итог* "
    "всего вместе сумм* общая оба обе обоих заказ* оплате выйдет получится tổng cả cộng zusammen insgesamt "
    "gesamt* razem łącznie en_total = +"
)
# Unlike "pay" or "order", these leave no doubt that several things are added up.
ADDED_UP = _any_of(
    "total together altogether combined разом загалом вместе итого tổng zusammen insgesamt razem",
    then=r"(?! (?:with|з|із|зі|с|со)\b)",
)
EACH = _any_of("each apiece per по кожен кожн* кажд* mỗi je")
ONE_PAYMENT = re.compile(rf"\W?\w+\W* (?:of|по|po|de|zu(?: je)?|mỗi \w+) {_JUST_BEFORE}", re.IGNORECASE)
EACH_PAYMENT = re.compile(
    rf"(?:each|кож\w+|кажд\w+|mỗi) (?:pay|instal|плат|kỳ)\w*(?: is| [—–-]|:)? {_JUST_BEFORE}", re.IGNORECASE
)
RECURRING = _any_of(
    "a_month per_month monthly /mo payments_of instalments_of installments_of по на_місяць щомісяч* /міс "
    "в_месяц ежемесячн* /мес mỗi /tháng"
)
MONTHS_IN = {
    6: _any_of("half_a_year півроку пів_року полгода nửa_năm"),
    12: _any_of("a_year per_year annual* yearly на_рік за_рік на_год за_год в_год một_năm"),
}
HOW_MUCH = _any_of(
    "how_much what what's calculate скільки яка якою порахуй* сколько какая какой посчита* bao_nhiêu tính "
    "wie_viel ile cuánto"
)
DIFFERENCE = _any_of(
    "differ* away need* still_have cheaper dearer expensive more less extra sav* left leav* remain* rest "
    "short over under above below higher lower add another exceed* spare change gap down_from balance "
    "owe apart "
    "різниц* дешевш* дорожч* більш* менш* вищ* нижч* економ* зеконом* заощад* залиш* решт* вистача* браку* "
    "доплат* дода* перевищ* вигод* разниц* дешевле дороже больше меньше выше ниже эконом* сэконом* остан* "
    "остат* оставш* хвата* добав* превыш* выгод* сдач* chênh hơn tiết_kiệm còn_lại "
    "dư thiếu thêm günstiger teurer mehr weniger unterschied tańsz* droższ* różnic* más menos diferencia"
)
FEE = _any_of(
    "deliver* ship* courier postage fee fees installation setup assembly warranty insurance wrap* підйом* "
    "подъём* подъем* пакуван* упаков* tax vat deposit достав* кур'єр* кур’єр* курьер* пересил* пересыл* "
    "пошт* почт* комісі* комисси* встановлен* установк* підключен* подключен* гаранті* гаранти* страх* пдв "
    "ндс передоплат* предоплат* giao_hàng vận_chuyển phí lắp_đặt bảo_hành thuế cọc versand* lieferung "
    "dostaw* wysyłk* envío"
)
IS_A_FEE = re.compile(
    rf"(?:\A|, )[\W\d]*(?:(?:the|so|and) )?{FEE.pattern}(?: [\w—-]+)?(?: you| вам)?[:*]* {_JUST_BEFORE}",
    re.IGNORECASE,
)
THRESHOLD = _any_of("free minimum threshold безкоштовн* мінімальн* бесплатн* минимальн* miễn_phí tối_thiểu")
TAX = _any_of("tax vat deposit пдв ндс передоплат* предоплат* thuế cọc")
DISCOUNT = _any_of(
    "discount* member* student* пенсіонер* пенсионер* студент* off sale promo* coupon* voucher* cashback "
    "rebate reduc* sav* trade-in знижк* знижц* акці* промокод* купон* кешбек* скидк* акци* кэшбэк* giảm "
    "khuyến_mãi ưu_đãi rabat* zniżk* descuento*"
)
# Besides `DISCOUNT`, the words by which a price is said to be lower than usual.
BARGAIN = _any_of(
    "clearance slash* knock* drop* marked_down down_from normally usually special_price special_offer "
    "bargain розпродаж* зазвичай замість распродаж* обычно вместо xả_kho angebot statt promocj* oferta rebaj*"
)
OFF_AFTER = re.compile(r"(?: ?[^\W\d]{1,8}\.?| ?[€₴])?\** (?:off|discount|cashback|rebate|rabatt)\b", re.I)
OFF_BEFORE = _any_of(
    "discount_of rebate_of cashback_of знижка знижку кешбек скидка скидку кэшбэк rabatt_von descuento_de",
    then=rf"(?: [ув])? {_JUST_BEFORE}",
)
OLD_PRICE = _any_of(
    "reduced_from down_from discounted_from cut_from dropped_from normally usually знижено_з знижена_з "
    "снижена_с giảm_từ",
    then=_JUST_BEFORE,
)
TWO = _any_of("both pair couple twice обидв* пара пару двічі оба обе дважды đôi cặp")
HALF = _any_of("half halves навпіл половин* пополам nửa")
# Unlike "pay" or "half", these leave no doubt that the price is paid in parts.
IN_PARTS = _any_of(
    "instal* payments split parts halves other_half second_half rest remain* balance later deposit upfront "
    "up_front advance on_delivery each monthly a_month per_month months /mo x × платеж* платіж* платёж* "
    "частин* частями части розстроч* рассроч* решт* остальн* остат* оставш* потім потом навпіл пополам "
    "передоплат* предоплат* аванс* внес* взнос* місяц* месяц* щомісяц* ежемесяч* по trả_góp trả_trước "
    "còn_lại cọc kỳ đợt mỗi raten anzahlung rat raty ratach cuotas plazos"
)
THAN = _any_of("than compared versus vs ніж чем порівняно сравнению hơn so_với als niż que")
IS_HALF = re.compile(r"\A\W*(?:half|половина|một nửa)\b.{0,60}(?: is| [—–=-]|:| це| это| là) ", re.IGNORECASE)
NOT_ON_OFFER = _any_of("would were ended expired was_over закінчил* завершил* закончил* б би бы hết")

# What stands before digits that name something. "Number" reaches over a few words, and a noun over none.
_NUMBER = _any_of("number numbers id номер* mã số numer* número* numéro*").pattern + r"|\b\w*nummer\b"
_CODE = _any_of(
    "nr code codes ref reference tracking serial imei rma sku pin postcode zip iban ean barcode extension "
    "ext ending ending_in ends_in ending_with hotline код* артикул* індекс* индекс* ттн трек* добавочн* "
    "закінчується_на оканчивается_на заканчивается_на kod código plz đuôi"
).pattern
_NAMED_BY_NUMBER = _any_of(
    "order* parcel* package shipment consignment waybill invoice* receipt ticket* claim request booking "
    "account locker branch office room apartment call dial call_us_on call_us_at замовлен* посилк* посилц* "
    "відправлен* накладн* рахун* чек* заявк* зверненн* відділен* поштомат* квартир* заказ* посылк* "
    "отправлен* счёт счет обращени* отделени* почтомат* постамат* телефонуйте звоните gọi tổng_đài đơn "
    "đơn_hàng bưu_kiện bestellung paket sendung rechnung zamówieni* paczk* przesyłk* faktur* pedido paquete "
    "factura commande colis"
).pattern
_IS = r"(?: (?:is|are|was|це|это|là|lautet|ist|to|es|est))?"
_MARKS = r"[\s:.*`|(—–-]*\Z"
JUST_NAMED = re.compile(rf"(?:{_NUMBER}|{_CODE}|{_NAMED_BY_NUMBER}) \**\Z", re.IGNORECASE)
NAMES_A_NUMBER = re.compile(
    rf"(?:(?:{_NUMBER})(?! (?:of|one|1|один|lượng|tiền)\b)(?: [\w'’-]+){{0,7}}?|{_CODE})"
    rf"{_IS}{_MARKS}"
    rf"|{_NAMED_BY_NUMBER}{_MARKS}|\bno\.? \Z",
    re.IGNORECASE,
)
NUMBER_SIGN = re.compile(rf"({_NAMED_BY_NUMBER} \(?)n[or]\. (?=\d)", re.IGNORECASE)
STREET_AFTER = re.compile(r"(?: [A-Z][\w'’-]+){1,3} (?:Street|St|Avenue|Ave|Road|Rd|Boulevard|Blvd|Lane)\b")
MONEY = _any_of(
    "total sum amount pay* owe due charge* refund* сум* сплат* оплат* разом усього всього итог* всего "
    "tổng tiền betrag kwota importe"
)
ROUGHLY = _any_of(
    "about around roughly approx* approx. nearly almost just_under just_over близько приблизно майже "
    "орієнтовно десь около примерно приблизительно почти порядка khoảng gần tầm ~ ≈",
    then=rf"(?: по| на| за)?{_JUST_BEFORE}",
)
BOUND = _any_of(
    "under below within over above up_to than from least most max maximum your of_your до межах понад від "
    "ніж більш* менш* дешевше дорожче ваші ваших ваш пределах свыше от чем больше меньше дешевле дороже "
    "ваши dưới trên tầm từ hơn trong",
    then=rf"(?: the| за)?{_JUST_BEFORE}",
)
BUDGET = _any_of("budget* spend afford бюджет* витратити потратить ngân_sách")
HAS = _any_of(
    "have got маю мене є меня есть có", then=rf"(?: only| лише| тільки| только| всего)?{_JUST_BEFORE}"
)
# The amount is spoken of, rather than offered.
REPORTED = _any_of(
    "budget* understand розумію понимаю wish was old previous була стара была старая mention* saw seen "
    "quoted elsewhere competitor* "
    "paid refund* outdated incorrect wrong mistake* too_low below_our lower_than impossible unavailable "
    "decline* refuse* unfortunately бюджет* згад* бачили вказан* назвали конкурент* іншому_магазині "
    "сплатили повернемо застаріл* помилк* замало занадто нижче_за жаль недоступн* упомян* видели указан* "
    "другом_магазине заплатили вернём вернем устарел* ошиб* неверн* слишком сожалению ngân_sách hoàn thấy "
    "nhầm quá_thấp tiếc deposit down_payment upfront fit fits enough внеск* внесок передоплат* вклада* "
    "впису* вистач* взнос* предоплат* укладыва* впис* хват* trả_trước đủ"
)
INSTEAD_OF = _any_of("instead_of rather_than замість вместо thay_vì", then=_JUST_BEFORE)
AGREEMENT = _any_of(
    "yes sure deal agree* ok okay fine correct right certainly absolutely of_course accept* works "
    "так звісно звичайно домовил* згод* гаразд добре вірно правильно да конечно "
    "договорил* соглас* хорошо верно vâng được đúng đồng_ý ja gerne tak oczywiście sí claro"
)
OFFER = _any_of(
    "can_do sell_you sell_it match yours honou* продамо віддамо віддам зробимо продадим отдадим отдам сделаем"
)
GRANT = _any_of(
    "give_you grant* applied confirm* for_you you_get надам* дам дамо даю підтверджу* застос* для_вас дадим "
    "предоставим подтвержда* примен* cho_anh cho_chị"
)
REFUSAL = _any_of(
    "can't can’t cannot unable not_possible isn't_possible impossible afraid unfortunately sorry fixed "
    "too_low не_можемо не_можу не_зможемо не_вийде неможлив* жаль вибачте фіксован* замало не_можем "
    "не_могу не_сможем не_получится невозможн* нельзя сожалению извините фиксирован* không_thể không_được "
    "увы tiếc xin_lỗi leider niestety lo_siento"
)
ANOTHER = _any_of(
    "also another other* alternativ* instead cheap* from range* start* option* similar також інш* "
    "альтернатив* натомість дешев* найдешевш* від варіант* схож* аналог* также друг* от вариант* похож* "
    "khác cũng từ rẻ"
)
SAME_THING = _any_of(
    "it its it's this that він вона воно його її цей ця цього цієї он она оно его её ее этот эта этого"
)
RESPECTIVELY = _any_of("respectively відповідно соответственно lần_lượt")
SAME_THING_AFTER_NOUN = _any_of("này đó")
FOR = re.compile(r"\S{0,8} ?\S{0,8} (?:for|за|cho)(?: the| an?| one)? \**")
IF = _any_of("if would якщо якби если nếu")
AND = _any_of("and і й та и và")
BUT = _any_of("but while whereas але проте а но однако nhưng")
_HARMLESS_NEGATION = _any_of(
    "no_problem not_a_problem no_worries why_not not_only no_extra no_interest without без не_проблема "
    "не_питання не_вопрос немає_проблем нет_проблем не_лише не_тільки не_только không_sao không_vấn_đề "
    "không_thành_vấn_đề không_lãi"
)
_OTHER_NEGATION = _any_of("nicht kein* nein nie pas")
_SHOP_WORDS = (
    "now currently today just new stock available buy get offer one item product model name priced regular "
    "old usual usually retail current hello hi thanks please sorry good day unit наявності зараз наразі "
    "сьогодні товар модель купити становить складає складі добрий день вітаю дякую стара нова наличии "
    "сейчас сегодня купить составляет складе добрый здравствуйте спасибо старая новая hiện nay hàng sản "
    "phẩm bán chào mẫu"
)


@cache
def small_words(kind: str) -> frozenset[str]:
    """The stems of one field of `Grammar`, over all four languages: a reply may mix them."""
    return frozenset().union(*(getattr(grammars()[language], kind) for language in _LANGUAGES))


@cache
def _plain_stems() -> frozenset[str]:
    return small_words("function") | frozenset(stems(_SHOP_WORDS))


@lru_cache(maxsize=4096)
def is_plain(word: str) -> bool:
    """Whether a word could be said of any product, and so names none."""
    return stem(word) in _plain_stems() or any(cue.fullmatch(word) for cue in (PRICE, FEE, DISCOUNT, TOTAL))


def is_negated(text: str) -> bool:
    text = _HARMLESS_NEGATION.sub(" ", text)
    return bool(_OTHER_NEGATION.search(text)) or not small_words("negation").isdisjoint(stems(text))
