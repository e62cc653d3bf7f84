"""What a run of digits and separators may be worth, when its writer's locale is unknown."""

import re

_ONLY_GROUPS = re.compile(r"[\s'’٬]")
_GROUPED = re.compile(r"(?!0)\d{1,3}(?:([.,])\d{2,3}(?:\1\d{2})*)??(?:[.,]\d{3})+")
_OTHER_MARKS = str.maketrans("٫．，", "..,")


def readings(digits: str) -> list[tuple[float, int]]:
    """Each possible value with its count of decimal places, likeliest first; none for "1.2.3"."""
    if digits.isdecimal():
        return [(float(digits), 0)]
    bare = _ONLY_GROUPS.sub("", digits).translate(_OTHER_MARKS)
    mark = max(bare.rfind("."), bare.rfind(","))
    if mark < 0:
        return [(float(bare), 0)]
    whole, fraction = bare[:mark], bare[mark + 1 :]
    found = []
    if len(bare) == len(digits) and not ("." in bare and "," in bare) and _GROUPED.fullmatch(bare):
        found.append((float(_ungrouped(bare)), 0))
    if bare[mark] not in whole and (not whole or whole.isdecimal() or _GROUPED.fullmatch(whole)):
        found.append((float(f"{_ungrouped(whole)}.{fraction}"), len(fraction)))
    return found


def _ungrouped(digits: str) -> str:
    return digits.replace(",", "").replace(".", "")
