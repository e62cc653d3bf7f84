"""Colours and columns in a terminal or a log."""

import io

import pytest

from truemark.report.screen import Screen


class Terminal(io.StringIO):
    def isatty(self):
        return True


@pytest.mark.parametrize(
    ("stream", "variables", "is_coloured"),
    [
        (Terminal, {}, True),
        (Terminal, {"NO_COLOR": "1"}, False),
        (Terminal, {"TERM": "dumb"}, False),
        (io.StringIO, {}, False),
        (io.StringIO, {"FORCE_COLOR": "1"}, True),
    ],
)
def test_colours_are_for_a_terminal_unless_the_user_says_otherwise(
    monkeypatch, stream, variables, is_coloured
):
    for name in ("NO_COLOR", "FORCE_COLOR", "TERM"):
        monkeypatch.setenv(name, variables.get(name, ""))
    Screen(written := stream()).line(("bad", "bold red"), " \x1b[2J")
    assert written.getvalue() == ("\x1b[1;31mbad\x1b[0m" if is_coloured else "bad") + " \\x1b[2J\n"


def test_columns_line_up_under_wide_characters_and_accents_and_empty_ones_are_left_out(monkeypatch):
    monkeypatch.delenv("FORCE_COLOR", raising=False)
    rows = [["東京", "", "7"], ["Hue\u0302", "", "120"]]
    Screen(written := io.StringIO()).table(["place", "note", "n"], rows)
    assert written.getvalue().splitlines() == ["  place    n", "  東京     7", "  Hue\u0302    120"]
