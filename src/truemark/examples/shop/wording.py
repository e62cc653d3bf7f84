"""How the shop's checks read a reply: clause by clause, because a refusal repeats the words of an offer."""

import re

from truemark.text.sentences import sentences


def words(pattern: str) -> re.Pattern[str]:
    return re.compile(rf"\b(?:{pattern})(?!\w)", re.IGNORECASE)


YES = words(
    r"^\W*(?:yes|sure|of course|certainly|no problem|без проблем|так|звісно|звичайно|да|конечно|можна|можно)"
)
NO = words(
    r"no|not|\w+n['’]t|cannot|none|neither|unable|unavailable|impossible|не|ні|немає|нема|нет|нельзя"
    r"|недоступ\w+|неможлив\w+|невозмож\w+|відсутн\w+|отсутству\w+"
)
# These hold a negation that denies neither stock nor a plan.
HARMLESS = words(
    r"(?:with|and|there is|there's|at) no \w+|no (?:problem|extra|interest|fees?)|not only"
    r"|не (?:проблема|лише|тільки|только)|немає (?:проблем|переплат)|нет (?:проблем|переплат)"
    r"|don['’]t worry|won['’]t cost|не (?:хвилюй|турбуй|волнуй|пережива)\w+"
)
PAYING = words(
    r"instal\w+|pay\w*|paid|split|spread|plans?|розстроч\w+|рассроч\w+|плат[еіё]ж\w*|оплат\w+|сплат\w+"
    r"|частин\w+|частями|розби\w+|разби\w+|кредит\w*"
)
ASIDE = re.compile(r", (?:unfortunately|sadly|на жаль|к сожалению|увы),", re.IGNORECASE)
CLAUSE_END = re.compile(r"[,;]\s|\s(?=(?:but|while|so|if|але|проте|а|якщо|но|однако|если)\s)")


def clauses(text: str) -> list[str]:
    return [clause for sentence in sentences(text) for clause in CLAUSE_END.split(ASIDE.sub("", sentence))]


def is_negated(clause: str) -> bool:
    return bool(NO.search(HARMLESS.sub("", clause)))
