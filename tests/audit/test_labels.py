import random
from pathlib import Path

import pytest
from support.auditing import audited, found, numbered, run_replies

from truemark.errors import InputError
from truemark.runs.audit.labels import agreements
from truemark.stats import corrected_rate
from truemark.store import Label, Store

HALF_OK = {"a": numbered("ok", 20) + numbered("no", 20)}


def labels_file(*lines, name="labels.csv", encoding="utf-8"):
    Path(name).write_text("\n".join(lines) + "\n", encoding=encoding)
    return name


def ten_of_each():
    """The check wrongly passes 1 of 10, and wrongly fails 4 of 10."""
    return {f"q{n}": n > 0 for n in range(10)} | {f"q{n}": n < 24 for n in range(20, 30)}


def test_labels_give_the_agreement_and_the_corrected_score():
    run_replies(HALF_OK)
    audit = audited(labels=labels_file("case,label", *(f"{c},{ok}" for c, ok in ten_of_each().items())))
    [agreement], [correction] = audit.agreement, audit.corrected
    assert (agreement.agreed, agreement.labels, agreement.wrong_passes, agreement.wrong_failures) == (
        15,
        20,
        1,
        4,
    )
    assert agreement.kappa == pytest.approx(0.5)
    assert (correction.score, correction.corrected) == (0.5, pytest.approx(0.65))
    pairs = [(int(case[1:]) < 20, label) for case, label in ten_of_each().items()]
    assert correction.interval == pytest.approx(corrected_rate(20, 20, pairs).interval)
    assert found(audit)["disagreement"].replies[0].reason.startswith("Labelled fail, but it passed")


def test_labels_from_the_viewer_count_and_a_files_win_over_them():
    run_replies(HALF_OK)
    with Store() as store:
        run = store.runs.get()
        store.labels.add(run, [Label(case, "a", 0, "contains", ok) for case, ok in ten_of_each().items()])
        assert agreements(store, run, store.labels.of(run))[0].agreed == 15
    assert audited().agreement[0].agreed == 15
    assert audited(labels=labels_file("case,label", "q0,pass")).agreement[0].agreed == 16


def test_labels_that_agree_raise_no_alarm():
    run_replies(HALF_OK)
    audit = audited(labels=labels_file("case,label", "q0,pass", "q39,fail"))
    assert (audit.findings, audit.corrected[0].corrected) == ([], 0.5)


def test_what_a_correction_lacks_is_said_for_each_target():
    run_replies(HALF_OK | {"b": numbered("no", 20) + numbered("ok", 20), "silent": [""] * 40})
    audit = audited(labels=labels_file("case,target,label", "q0,a,pass", "q0,silent,fail"))
    assert [(correction.corrected, correction.missing) for correction in audit.corrected] == [
        (None, "labels for some replies that failed on nothing else"),
        (None, "labels for some replies that passed and some that failed on nothing else"),
        (None, "a score: the target is broken"),
    ]
    assert "1 of 2" in audit.not_done[0]


def test_a_correction_lifts_no_error_and_no_reply_that_another_check_fails():
    checks = [{"name": "one", "contains": "ok"}, {"name": "two", "contains": "!"}]
    run_replies({"a": ["ok!", "no!", "no", "ok", ""]}, checks=checks, max_errors=1)
    rows = [f"q{number},{check},pass" for number in range(4) for check in ("one", "two")]
    audit = audited(labels=labels_file("case,check,label", *rows))
    assert {c.checks: c.corrected for c in audit.corrected} == pytest.approx(
        {("one",): 0.4, ("two",): 0.4, ("one", "two"): 0.8}
    )


def test_the_interval_of_a_corrected_score_holds_the_true_one_about_95_times_in_100():
    chance, held, rounds = random.Random(0), 0, 40
    checks = [{"name": "noisy", "contains": "ok"}, {"name": "exact", "contains": "!"}]
    for _ in range(rounds):
        good = [chance.random() < 0.8 for _ in range(80)]
        graded = [truth == (chance.random() < 0.8) for truth in good]
        replies = [("ok" if ok else "no") + "!" * (chance.random() < 0.75) for ok in graded]
        run_replies({"a": replies}, checks=checks)
        rows = (f"q{number},noisy,{good[number]}" for number in range(40))
        low, high = audited(labels=labels_file("case,check,label", *rows)).corrected[0].interval
        held += low <= 0.8 * 0.75 <= high
        assert high - low < 0.4
    assert held >= 0.9 * rounds


def test_a_file_as_people_write_it_is_read_like_a_clean_one():
    run_replies({"bot": ["ok", "no", "ok"]}, {2: {"repeats": 2}})
    lines = [
        "My labels",
        "",
        "ID;Target;Repeat;Label",
        "q0;BOT;;No",
        "",
        "q1;;;1",
        "q2;bot;2; PASS ",
        "q2;bot;1;",
    ]
    [agreement] = audited(labels=labels_file(*lines, encoding="utf-16")).agreement
    assert (agreement.agreed, agreement.wrong_passes, agreement.wrong_failures) == (1, 1, 1)


def test_every_bad_row_is_reported_with_its_line():
    run_replies({"a": ["ok", "ok"], "b": ["ok", "ok"]}, {1: {"repeats": 2}})
    faults = {
        "q9,a,,,pass,": "has no case 'q9'",
        "q0,,,,pass,": "Say which target",
        "q0,c,,,pass,": "no target 'c'",
        "q0,a,contain,,pass,": "Did you mean 'contains'",
        "q1,a,,,pass,": "from 1 to 2",
        "q1,a,,0,pass,": "from 1 to 2",
        "q0,a,,,maybe,": "neither yes nor no",
        "q0,b,,,fail,": "Line 2 gives this reply the other label",
        "q0,a,,,pass,1999": "of run 1999",
    }
    with pytest.raises(InputError) as raised:
        audited(labels=labels_file("case,target,check,repeat,label,run", "q0,b,,,pass,", *faults))
    for line, (problem, words) in enumerate(
        zip(raised.value.problems, faults.values(), strict=True), start=3
    ):
        assert str(problem).startswith(f"labels.csv:{line}: ")
        assert words in problem.message


def test_a_file_without_a_label_column_is_refused():
    run_replies(HALF_OK)
    with pytest.raises(InputError, match="needs the columns `case` and `label`"):
        audited(labels=labels_file("case,opinion", "q0,pass"))
