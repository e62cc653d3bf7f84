"""Dates as people and spreadsheets write them."""

import pytest

from truemark.board.dates import day_first, to_datetime


@pytest.mark.parametrize(
    "cell",
    [
        "2025-01-31T14:30:00Z",
        "2025-01-31 16:30+02:00",
        "2025/01/31 14:30",
        "31.01.2025 14:30",
        "1/31/25 2:30 PM",
        "31 Jan 2025 14:30",
        "January 31, 2025 16:30 GMT+2",
        "Fri, 31 Jan 2025 14:30:00 GMT",
        "31-01-2025 14:30 UTC",
        1738333800,
        "1738333800000",
        "45688.6041667",
        "31 січня 2025 р. о 14:30",
        "Freitag, 31. Januar 2025 um 14:30",
        "31 de enero de 2025, 15:30 +01:00",
        "2025年1月31日 14:30",
    ],
)
def test_a_date_is_read_in_any_usual_spelling(cell):
    assert to_datetime(cell).isoformat() == "2025-01-31T14:30:00+00:00"


def test_a_column_settles_whether_the_day_comes_first():
    assert to_datetime("01/02/2025", day_first(["01/02/2025", "13/02/2025"])).month == 2
    assert to_datetime("01/02/2025", day_first(["01/02/2025", "02/13/2025"])).month == 1
    assert to_datetime("2025/02/01", day_first=True).month == 2
    assert to_datetime("02/02/2025").month == 2


@pytest.mark.parametrize("column", [["01/02/2025", "2025-01-31"], ["01.02.25", "13.01.25", "01.13.25"]])
def test_a_date_that_its_column_does_not_settle_is_refused(column):
    with pytest.raises(ValueError, match="day or the month first"):
        to_datetime(column[0], day_first(column))


@pytest.mark.parametrize(
    "cell",
    ["", None, "March 2025", "14:30", "31/02/2025", "2025-01-31 14:30 CST", "25-01-31", "31 січня", "soon"],
)
def test_a_partial_impossible_or_unclear_date_is_refused(cell):
    with pytest.raises(ValueError, match="Write it as"):
        to_datetime(cell)
