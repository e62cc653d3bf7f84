import csv
from pathlib import Path

import pytest
from support.auditing import audited, found, ruling, run_replies, shown
from support.model_server import refusal
from support.translation import TEXTS, translation_suite

from truemark import run
from truemark.errors import InputError
from truemark.translation.audit import MAX_JUDGED

REFERENCE = "Der nächste Zug nach Berlin fährt in zwanzig Minuten von Gleis vier ab."


def exact_judge(call):
    return ruling(95 if shown(call, "translation") == shown(call, "reference") else 5)


def translation_run(server, script=exact_judge, pairs=("en-de", "en-fr")):
    server.script = script
    run(translation_suite({"pairs": list(pairs)}, judges=[server.target("judge")]))
    server.calls.clear()


def ratings_file(count, pair="en-de"):
    """People like the longer translations better. Some are in capitals, which misleads chrF."""
    with Path("ratings.csv").open("w", encoding="utf-8", newline="") as file:
        writer = csv.writer(file, delimiter=";")
        writer.writerow(["Pair", "Source", "Reference", "Hypothesis", "Human"])
        for number in range(count):
            length = 10 + number % 60
            text = REFERENCE[:length] if number % 10 else REFERENCE[:length].upper()
            writer.writerow([pair, "The next train.", REFERENCE, text, f"-{70 - length},5"])
    return "ratings.csv"


def test_a_judge_that_fails_all_three_kinds_of_bad_output_raises_no_alarm(server):
    translation_run(server)
    audit = audited()
    assert [(bad.flaw, bad.tried, bad.passed, bad.mean) for bad in audit.bad_output] == [
        (flaw, 4, 0, 5) for flaw in ("empty", "copied", "wrong_language")
    ]
    assert (audit.findings, audit.not_done, audit.judge_calls) == ([], [], len(server.calls))
    outputs = {(shown(call, "reference"), shown(call, "translation")) for call in server.calls}
    train = TEXTS["train"]
    assert {(train["de"], ""), (train["de"], train["en"]), (train["de"], train["fr"])} <= outputs


def test_a_judge_that_passes_copies_and_other_languages_is_named_even_with_one_pair(server):
    translation_run(server, lambda call: ruling(90 if shown(call, "translation") else 0), ["en-de"])
    message = found(audited())["lenient_judge"].message
    assert message.endswith(": 2 of 2 copied outputs, 2 of 2 wrong-language outputs.")


def test_the_judges_correlation_stands_beside_chrfs_on_a_bounded_sample(server):
    translation_run(server, lambda call: ruling(len(shown(call, "translation"))))
    without_ratings = audited().judge_calls
    audit = audited(ratings=ratings_file(3 * MAX_JUDGED))
    [overall] = audit.correlation
    assert overall.ratings == audit.judge_calls - without_ratings == MAX_JUDGED
    assert 0.5 < overall.chrf_tau < overall.judge_tau
    assert "weak_judge" not in found(audit)


@pytest.mark.parametrize("score", [lambda text: 100, lambda text: 100 - len(text)])
def test_a_judge_that_follows_people_no_better_than_chrf_is_named(server, score):
    translation_run(server, lambda call: ruling(score(shown(call, "translation"))))
    assert "weak_judge" in found(audited(ratings=ratings_file(30)))


def test_a_judge_that_is_down_leaves_chrfs_figure_and_says_what_is_missing(server):
    translation_run(server)
    server.script = refusal(401, "bad key")
    audit = audited(ratings=ratings_file(30))
    assert (audit.findings, audit.bad_output, audit.correlation[0].judged) == ([], [], False)
    assert audit.correlation[0].chrf_tau > 0.5
    assert audit.not_done[-1].startswith("30 of 30 rated translations got no score")


def test_a_run_without_judges_is_audited_with_chrf():
    run(translation_suite())
    audit = audited(ratings=ratings_file(30, "EN_de"))
    assert {judge for bad in audit.bad_output for judge in bad.judges} == {"chrF"}
    assert (audit.findings, audit.judge_calls, audit.correlation[0].judge_tau) == ([], 0, None)


def test_bad_ratings_are_refused_before_any_call(server):
    translation_run(server)
    with pytest.raises(InputError, match=r"ratings\.csv:2: Give the languages"):
        audited(ratings=ratings_file(1, "German"))
    assert not server.calls


def test_ratings_are_refused_for_a_run_that_translates_nothing():
    run_replies({"a": ["ok"]})
    with pytest.raises(InputError, match="Did you mean --labels"):
        audited(ratings=ratings_file(1))
