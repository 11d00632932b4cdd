import datetime
import math
from functools import cache

import polars as pl
import pytest
from pytest import approx
from scipy import stats

import fairreport as fr
from fairreport.errors import InputError
from fairreport.records.loading import parse_certificate
from fairreport.report.build import build_document
from fairreport.review.record import Review
from fairreport.review.trend.movement import tracks_of
from tests.review.lender import POLICY, assert_caught, quarters, recomputes
from tests.tools import FIXTURES

NAMES = ["Q3 2025", "Q4 2025", "Q1 2026"]


@cache
def audit(name, **settings):
    return fr.audit(quarters().filter(quarter=name), score="score", **{**POLICY, **settings})


def certified(name, **settings):
    return fr.certify(audit(name, **settings), period=name)


def of_table(data=None, **settings):
    data = quarters() if data is None else data
    return fr.trend(data, **{"over": "quarter", "score": "score", **POLICY, **settings})


usual = cache(of_table)


def page_one(certificate):
    return " ".join(line.text for line in build_document(certificate.record).summary.highlights)


def test_a_table_and_its_certificates_give_the_same_trend():
    frame = usual().to_frame()
    assert usual().periods == NAMES and len(frame) == 3 * 2 * 2
    assert frame.equals(fr.trend([certified(name) for name in sorted(NAMES)]).to_frame())
    assert set(frame.filter(group="Black")["finding"]) == {"wider"}
    assert set(frame.filter(group="Asian")["finding"]) == {"not_shown"}
    assert usual().moved and not fr.trend({name: audit(name) for name in NAMES[:2]}).moved


def test_the_bounds_on_a_change_allow_for_every_test():
    old, new = (audit(name).comparisons[1].distance for name in NAMES[::2])
    # Two earlier periods, two groups, two measures and two sides.
    factor = stats.norm.isf(0.05 / 16) / stats.norm.isf(0.025)
    margin = factor * math.hypot(new.estimate - new.interval.low, old.interval.high - old.estimate)
    row = usual().to_frame().filter(period=NAMES[0], group="Black", measure="distance")
    assert row["change_low"].item() == approx(new.estimate - old.estimate - margin)


@pytest.mark.parametrize("groups", [["White", "Black"], ["White", "Black", "Asian"]])
@pytest.mark.slow
def test_each_period_is_set_against_the_latest_picked_reference(groups):
    behind = (pl.col("race") == "White") & (pl.col("quarter") == NAMES[0])
    data = quarters().filter(pl.col("race").is_in(groups))
    data = data.with_columns(pl.col("score") * pl.when(behind).then(0.6).otherwise(1))
    picked = of_table(data, reference=None)
    named = of_table(data, reference=picked.audit.attributes[0].reference).to_frame()
    found = picked.to_frame().join(named, on=["period", "group", "reference", "measure"])
    assert len(found) == len(named) and list(found["low"]) == approx(list(found["low_right"]))
    assert recomputes(fr.certify(picked).record, data)[0]


@pytest.mark.slow
def test_dates_are_gathered_and_weights_followed():
    days = dict(zip(NAMES, ["2025-09-30", "2025-10-01", "2026-03-31"], strict=True))
    data = quarters().with_columns(day=pl.col("quarter").replace(days).str.to_datetime())
    found = of_table(data, over="day", every="year", weight="w")
    assert found.periods == ["2025", "2026"]
    assert found.audit.comparisons == audit(NAMES[2], weight="w").comparisons
    assert of_table(data, over="day").periods == list(days.values())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"p": 2}, "`p` is"),
        ({"threshold": 0.6}, "`threshold` is"),
        ({"lower_is_better": True}, "`lower_is_better` is"),
        ({"score_range": (0, 2)}, "`score_range` is"),
        ({"reference": "Asian"}, "`reference` is"),
        ({"weight": "w"}, "`weight` is"),
        ({"method": "clt"}, "clt"),
        ({"group": "w", "reference": None}, 'one is by "w"'),
    ],
)
@pytest.mark.slow
def test_policies_that_cannot_be_compared_are_named(settings, words):
    with pytest.raises(InputError, match=f"cannot be compared.*{words}"):
        fr.trend([certified(NAMES[0], **settings), certified(NAMES[2])])


@pytest.mark.slow
def test_wrong_requests_are_explained():
    one, blank = certified(NAMES[0]), pl.when(pl.col("w") > 1).then("quarter")
    for call, words in (
        (lambda: fr.trend([one]), "2 to 120 certificates"),
        (lambda: fr.trend(quarters()), "column of periods as `over`"),
        (lambda: fr.trend([one, one]), "cannot be put in order"),
        (lambda: fr.trend({"a": one, "b": one}), "same data"),
        (lambda: fr.trend([one, one], alpha=0.1), "`alpha` is for a table"),
        (lambda: fr.trend({1: one, 2: fr.certify([audit(e) for e in NAMES])}), "as `audit`"),
        (lambda: of_table(quarters().with_columns(quarter=blank)), "has no period in"),
        (lambda: of_table(over="race"), "another role"),
        (lambda: of_table(every="year"), "cannot be read as a date"),
    ):
        with pytest.raises(InputError, match=words):
            call()


@pytest.mark.slow
def test_verify_recomputes_every_period():
    record, data = fr.certify(usual()).record, quarters()
    assert recomputes(record, data)[0]
    halved = pl.when(pl.col("quarter") == NAMES[0]).then(0.5).otherwise(1) * pl.col("score")
    assert 'For "Q3 2025"' in recomputes(record, data.with_columns(score=halved))[1]
    kept = usual().record.earlier[1:]
    short = usual().record.model_copy(
        update={"earlier": kept, "tracks": tracks_of(kept, record.audit)}
    )
    hiding = record.model_copy(update={"review": Review(trend=short)})
    assert "not the recorded ones" in recomputes(hiding, data)[1]


@pytest.mark.slow
def test_verify_says_which_earlier_certificates_lacked_data():
    record = fr.certify(fr.trend([certified(name) for name in NAMES[1:]])).record
    old, new = (quarters().filter(quarter=name) for name in NAMES[1:])
    passed, said = recomputes(record, new)
    assert passed and '"Q4 2025", were not recomputed' in said
    assert recomputes(record, new, old) == (
        True,
        "The digest and every number follow from the data.",
    )


@pytest.mark.parametrize(
    ("path", "value", "words"),
    [
        ("tracks.1.finding", "not_shown", "does not follow"),
        ("tracks.0.moves.0.direction", "narrower", "does not follow"),
        ("tracks.1.moves.0.low", -1, "does not follow"),
        ("tracks", [], "not those of the audit"),
        ("earlier.0.audit.comparisons.1.distance.estimate", 0.5, "Q3 2025"),
    ],
)
def test_an_edited_record_is_refused(path, value, words, tmp_path):
    assert_caught(fr.certify(usual()), f"review.trend.{path}", value, words, quarters())


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"max_distance": 0.3}, "The limit on the gap was loosened from 0.05 to 0.3."),
        ({"max_distance": None}, "was 0.05, and has been removed"),
        ({"min_impact_ratio": 0.5}, "the ratio was loosened from 0.8 to 0.5"),
        ({"exclude": "race=Black:pilot"}, "Newly excluded: Black."),
        ({"where": "race!=Black"}, "Not among the rows that are now selected: Black."),
        ({"merge": "race=Black,Asian:Others"}, "Now merged or divided differently: "),
        ({"unknown": "race=Asian"}, "Now counted as unknown: Asian."),
        ({"reference": "Black"}, "The comparison group was White, and is now Black."),
        ({"one_sided": True}, "the ratio was loosened: it now has no upper end."),
        ({"trim": 0.05}, "The share of extreme scores left out was loosened from 0% to 5%."),
        ({"alpha": 0.1}, "risk of error was loosened from 5% to 10%."),
        ({"where": "w>1"}, "can make a pass easier: the rows audited."),
        ({"method": "clt"}, "can make a pass easier: the method."),
        ({"resolution": 0.01}, "can make a pass easier: the rounding of scores."),
        ({"threshold": 0.2}, "Not compared: Ratio of the rates."),
        ({"min_group_size": 200}, "Now too small to assess: Asian."),
        ({"threshold": 0.2}, "so ratios are not compared"),
    ],
)
def test_page_one_says_what_was_loosened(settings, words):
    said = page_one(fr.certify(audit(NAMES[2], **settings), previous=certified(NAMES[0])))
    assert words in said and "No longer in the data" not in said


@pytest.mark.slow
def test_a_tighter_limit_is_no_warning_and_a_dropped_audit_is(tmp_path):
    last = fr.certify({"By race": audit(NAMES[0]), "Strict": audit(NAMES[0], p=2)})
    new = fr.certify(audit(NAMES[2], max_distance=0.04), previous=last.save(tmp_path / "last.json"))
    said = page_one(new)
    assert "loosened" not in said and "not repeated: Strict" in said and "widened for Black" in said
    assert fr.load(new.save(tmp_path / "new.html")).record == new.record
    with pytest.raises(InputError, match="after this one"):
        fr.certify(audit(NAMES[2]), previous=last, date=datetime.date(2020, 1, 1))


@pytest.mark.slow
def test_a_released_certificate_can_be_the_previous_one(tmp_path):
    folder = FIXTURES / "v1" / "audits" / "plain"
    old = fr.load(folder / "certificate.json")
    again = fr.audit(
        folder / "data.csv", policy=old.audit.policy, **old.record.audit.columns.changed()
    )
    new = fr.certify(again, previous=old, date=old.valid_until)
    loaded = fr.load(new.save(tmp_path / "new.json"))
    assert "The data are the same." in page_one(loaded)
    assert recomputes(loaded.record, folder / "data.csv")[0]


def test_limits_are_printed_as_on_the_rest_of_the_page():
    log = {"scale": "log", "trim": 0.05}
    new = fr.certify(audit(NAMES[2], **log, max_distance=0.1), previous=certified(NAMES[0], **log))
    assert "the gap was loosened from 5% to 10%." in page_one(new)


def test_the_next_period_of_a_table_is_no_loosening():
    old, new = (
        fr.audit(quarters(), score="score", where={"quarter": e}, **POLICY) for e in NAMES[:2]
    )
    said = page_one(fr.certify(new, previous=fr.certify(old)))
    assert "easier" not in said and "Also changed: the rows audited." in said


def test_a_group_that_left_the_data_is_named():
    new = fr.audit(quarters().filter(pl.col("race") != "Asian"), score="score", **POLICY)
    assert "No longer in the data: Asian." in page_one(
        fr.certify(new, previous=certified(NAMES[0]))
    )


def test_periods_in_the_wrong_order_are_refused():
    with pytest.raises(InputError, match=r'"Q1 2026", which is later than .* "Q3 2025"'):
        fr.certify(audit(NAMES[0]), period=NAMES[0], previous=certified(NAMES[2]))
    with pytest.raises(InputError, match='"Q1 2026" would come before that for "Q3 2025"'):
        fr.trend({"old": certified(NAMES[2]), "new": certified(NAMES[0])})


def test_a_filter_that_leaves_out_more_rows_is_a_loosening():
    new = fr.certify(audit(NAMES[2], where="w>2"), previous=certified(NAMES[0], where="w>1"))
    assert "can make a pass easier: the rows audited." in page_one(new)


def test_a_trend_of_certificates_lists_a_setting_that_eases_nothing():
    found = fr.trend({NAMES[0]: audit(NAMES[0]), NAMES[2]: audit(NAMES[2], method="proved")})
    assert "Q1 2026: Also changed: the method." in fr.certify(found).to_html()


def renamed_quarters(*names):
    return quarters().with_columns(pl.col("quarter").replace(NAMES, names))


def test_days_without_a_year_are_read_as_days():
    days = ["28 May", "13 June", "4 September"]
    found = of_table(renamed_quarters(*days))
    assert found.periods == days and found.audit.comparisons == usual().audit.comparisons


def test_a_year_that_may_start_in_any_month_asks_for_the_year():
    months = ["September", "January", "May"]
    with pytest.raises(InputError, match=r'column "quarter" cannot be put in order.*Add the year'):
        of_table(renamed_quarters(*months))
    audits = dict(zip(months, map(audit, NAMES), strict=True))
    assert fr.trend(audits).periods == months
    with pytest.raises(InputError, match="Add the year"):
        fr.trend(dict(sorted(audits.items(), reverse=True)))
    with pytest.raises(InputError, match="Add the year"):
        fr.trend([fr.certify(audits[month], period=month) for month in months])


def test_days_of_issue_say_which_half_came_first():
    old = fr.certify(audit(NAMES[0]), period="H2", date=datetime.date(2026, 1, 5))
    new = fr.certify(audit(NAMES[2]), period="H1", date=datetime.date(2026, 7, 5))
    assert fr.trend([new, old]).periods == ["H2", "H1"]


@pytest.mark.parametrize(
    ("names", "verifies"),
    [
        (["January", "May", "September"], True),
        (["4 September", "13 June", "28 May"], True),
        (["March", "February", "January"], False),
    ],
)
def test_a_recorded_order_stands_only_where_the_names_cannot_check_it(names, verifies):
    text = fr.certify(usual()).to_json()
    for old, new in zip(NAMES, names, strict=True):
        text = text.replace(old, new)
    assert recomputes(parse_certificate(text, "it"), renamed_quarters(*names))[0] == verifies
