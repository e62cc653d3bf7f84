from dataclasses import replace
from datetime import UTC, date, datetime, timedelta, timezone

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from support.boards import IN_APRIL, Publisher, at, data, files_of, page, scores
from support.cli import write_suite
from support.model_server import ModelServer, Response, refusal

import truemark
from truemark.board.scores import Score, figures_of
from truemark.board.weeks import month_of, sealing_day, week_of, weeks_of
from truemark.errors import InputError
from truemark.store import PlannedTarget


@pytest.mark.parametrize(
    ("moment", "week", "month"),
    [
        (at("2025-12-29"), "2026-W01", "2026-01"),
        (at("2026-03-01T23:59"), "2026-W09", "2026-02"),
        (at("2026-03-30"), "2026-W14", "2026-04"),
        (at("2027-01-03"), "2026-W53", "2026-12"),
        (datetime(2026, 3, 2, 1, tzinfo=timezone(timedelta(hours=2))), "2026-W09", "2026-02"),
    ],
)
def test_a_week_in_utc_belongs_to_the_month_of_its_thursday(moment, week, month):
    assert (week_of(moment), month_of(moment)) == (week, month)


@given(st.dates(date(2000, 2, 1), date(2100, 1, 1)))
def test_every_day_is_in_its_months_weeks_and_at_least_three_days_before_the_seal(day):
    moment = datetime(day.year, day.month, day.day, tzinfo=UTC)
    assert week_of(moment) in weeks_of(month_of(moment))
    assert 4 <= (sealing_day(month_of(moment)) - day).days <= 38


@given(st.lists(st.floats(0, 100), min_size=1, max_size=30))
def test_figures_agree_with_numpy(values):
    figures = figures_of([Score("", value, "j", None) for value in values])
    found = [figures.min, figures.p10, figures.median, figures.p90, figures.max, figures.mean]
    assert found == pytest.approx([*np.percentile(values, [0, 10, 50, 90, 100]), np.mean(values)], abs=1e-8)
    assert 0 <= figures.interval[0] <= figures.mean <= figures.interval[1] <= 100


def test_the_same_segments_in_more_weeks_do_not_narrow_the_interval():
    week = [Score(f"s{n}", 40.0 + 3 * n, "j", None) for n in range(20)]
    assert figures_of(week * 4).interval == pytest.approx(figures_of(week).interval)
    low, high = figures_of([score._replace(segment="") for score in week * 4]).interval
    assert figures_of(week).interval[0] < low < high < figures_of(week).interval[1]


def test_figures_pool_the_scores_of_each_weeks_latest_run(publisher):
    publisher.imports(
        scores("late", "2026-03-08T23:00", [10, 20, 30]),
        scores("early", "2026-03-02", [100] * 9),
        scores("early", "2026-03-02", [70], mode="voice"),
        scores("next", "2026-03-09", [90]),
    )
    chat, voice = publisher.builds()
    wanted = {"n": 4, "weeks": 2, "median": 25, "mean": 37.5, "min": 10, "max": 90, "p10": 13, "p90": 72}
    assert {name: chat[name] for name in wanted} == wanted
    assert (voice["mode"], voice["median"]) == ("voice", 70)


def test_targets_are_never_pooled(publisher):
    publisher.imports(
        scores("r", "2026-03-02", [10], target="a"), scores("r", "2026-03-02", [90], target="b")
    )
    assert [(row["target"], row["mean"]) for row in publisher.builds()] == [("a", 10), ("b", 90)]


def test_a_failed_call_scores_zero_and_is_counted_beside_n(publisher):
    publisher.stores("r", "2026-03-02", [90, 90, "timeout", "empty"])
    [row] = publisher.builds()
    assert (row["n"], row["errors"], row["mean"], row["min"]) == (4, 2, 45, 0)
    assert [(judge["name"], judge["share"], judge["mean"]) for judge in row["judges"]] == [("j1", 1, 90)]


@pytest.mark.parametrize(
    ("outcome", "options", "cause"),
    [
        ("quota", {}, "quota"),
        ("auth", {}, "auth"),
        ("rate_limit", {}, "rate limit"),
        ("ungraded", {}, "1 ungraded"),
        ("pending", {}, "incomplete"),
        ("server", {"max_errors": 0.1}, "broken"),
        (90, {"only": ("mode=chat",)}, "preview"),
    ],
)
def test_a_run_that_does_not_count_leaves_a_gap_and_displaces_no_other(publisher, outcome, options, cause):
    publisher.stores("good", "2026-03-02", [50, 50])
    publisher.stores("later", "2026-03-03", [100, outcome], **options)
    publisher.stores("alone", "2026-03-09", [100, outcome], **options)
    [row] = publisher.builds("2026-03-25")
    assert (row["n"], row["mean"], row["weeks"]) == (2, 50, 1)
    gaps = {gap["week"]: gap["cause"] for gap in data()["gaps"]}
    assert list(gaps) == ["2026-W11", "2026-W12"]  # The week that is still going is no gap yet.
    assert cause in gaps["2026-W11"] and gaps["2026-W12"] == "no run was made"
    assert cause in page(row["page"]) and "own words" not in page("data.json")


def test_each_of_several_judges_has_its_share_and_figures(publisher):
    publisher.imports(scores("r", "2026-03-02", [90, 90, 96]), scores("r", "2026-03-02", [80], judge="j2"))
    [row] = publisher.builds()
    assert [(j["name"], j["share"], j["mean"]) for j in row["judges"]] == [("j1", 0.75, 92), ("j2", 0.25, 80)]
    assert "75%" in page(row["page"]) and "j2" in page(row["page"])


def test_chrf_is_labelled_and_never_mixed_with_judges(publisher):
    publisher.stores("a", "2026-03-02", [90, 90])
    publisher.stores("b", "2026-03-09", [60, "server"], judge="chrF")
    chrf, judged = publisher.builds()
    assert [(r["metric"], r["n"], r["mean"]) for r in (chrf, judged)] == [("chrF", 2, 30), ("score", 2, 90)]
    assert "Median chrF" in page(chrf["page"]) and "chrF" not in page(judged["page"]).split("Trend up to")[0]


def test_changes_of_judge_prompt_and_reference_set_are_marked_on_the_trend(publisher):
    publisher.stores("a", "2026-02-02", [90])
    publisher.stores("b", "2026-02-09", ["server"])
    publisher.stores("c", "2026-03-02", [90], judge="j2")
    publisher.stores("d", "2026-03-09", [90], judge="j2", prompt="2", references="r2")
    trend = page(publisher.builds()[0]["page"].replace("2026-02", "index"))
    for text in (trend, page("methodology.html")):
        assert text.count("changed from") == 3
        assert "judge changed from j1 to j2" in text and "version 1 to 2" in text and "r1-1 to r2-1" in text


def test_another_model_behind_a_judges_name_and_another_prompt_for_the_pipeline_are_marked(publisher):
    for day, model, prompt in (
        ("2026-03-02", "openai:a", "Translate."),
        ("2026-03-09", "openai:b", "Do it."),
    ):
        run = publisher.stores(day, day, [90], judge="primary")
        judges = (PlannedTarget("primary", "", {"model": model}),)
        targets = (replace(run.plan.targets[0], prompt=prompt),)
        publisher.store.runs.update(run, plan=replace(run.plan, judges=judges, targets=targets))
    [row] = publisher.builds()
    assert [judge["name"] for judge in row["judges"]] == ["openai:a as primary", "openai:b as primary"]
    assert "judge changed" in page(row["page"]) and "sent with each case changed" in page(row["page"])


def run_shop():
    cases = [
        {"response": "ok", "topic": "Delivery", "tags": "a, b"},
        {"response": "no", "topic": "delivery", "tags": "a"},
        {"response": "ok", "topic": "returns"},
    ]
    truemark.run(write_suite(name="shop", targets=["column:response"], cases=cases))
    return datetime.now(UTC).isoformat()


@pytest.mark.parametrize(
    ("by", "means"), [("topic", {"delivery": 50, "returns": 100}), ("tags", {"": 100, "a": 50, "b": 100})]
)
def test_any_suite_is_published_by_a_column_or_by_tags(store, by, means):
    rows = Publisher(store, suite="shop", by=by).builds(run_shop())
    assert {row[by]: row["mean"] for row in rows} == means
    assert (
        "translation" not in (page("index.html") + page("methodology.html") + page(rows[0]["page"])).lower()
    )


def test_a_high_measured_score_does_not_make_up_for_a_failed_check(store):
    cases = [{"response": reply, "topic": reply} for reply in ("ok", "no")]
    checks = [{"contains": "ok"}, {"judge": "It is polite.", "min_score": 50}]
    with ModelServer('{"reason": "Fine.", "score": 87}') as server:
        keys = {"targets": ["column:response"], "judges": [server.target()]}
        truemark.run(write_suite(cases=cases, checks=checks, **keys))
    rows = Publisher(store, suite="test", by="topic").builds(datetime.now(UTC).isoformat())
    assert {row["topic"]: row["mean"] for row in rows} == {"ok": 87, "no": 0}


def test_the_gap_names_the_target_that_kept_a_run_from_counting(store):
    with ModelServer(refusal(400)) as server:
        targets = ["column:response", server.target("rival")]
        truemark.run(write_suite(targets=targets, cases=[{"input": "Hi", "response": "ok"}]))
    assert Publisher(store, suite="test", by=[]).builds(datetime.now(UTC).isoformat()) == []
    assert "broken for rival" in data()["gaps"][0]["cause"]


def test_the_address_of_an_unnamed_endpoint_is_not_published(store):
    with ModelServer(Response({"text": "ok"})) as server:
        targets = [{"url": f"{server.url}/{path}", "reply": "text"} for path in "ab"]
        truemark.run(write_suite(targets=targets, cases=[{"input": "Hi"}]))
    rows = Publisher(store, suite="test", by=[]).builds(datetime.now(UTC).isoformat())
    assert [(row["target"][:9], row["mean"]) for row in rows] == [("endpoint-", 100)] * 2
    assert not any(b"127.0.0.1" in content for content in files_of().values())


def test_a_misspelt_column_is_refused_and_can_be_corrected(store):
    now = run_shop()
    with pytest.raises(InputError, match="Did you mean 'topic'"):
        Publisher(store, suite="shop", by="topik").builds(now)
    assert len(Publisher(store, suite="shop", by="topic").builds(now)) == 2


def test_the_columns_of_a_sealed_board_cannot_change_but_another_board_can_start(publisher):
    publisher.stores("r", "2026-03-02", [90])
    publisher.builds(IN_APRIL)
    with pytest.raises(InputError, match="`name` of its own"):
        Publisher(publisher.store, by="mode").builds(IN_APRIL)
    assert Publisher(publisher.store, by="mode", name="modes").builds(IN_APRIL, out="other")[0]["n"] == 1


@pytest.mark.parametrize(("values", "expected"), [([10, 20, 40], (12, 20, 36)), ([7], (7, 7, 7))])
def test_quantiles_interpolate(values, expected):
    figures = figures_of([Score("", value, "judge", None) for value in values])
    assert (figures.p10, figures.median, figures.p90) == expected
