"""What a short page must still name."""

import fairreport as fr
from fairreport.report.sections.front_page import summary
from fairreport.review.trend.section import _periods_table


def test_people_of_no_known_group_are_counted_where_other_notes_are_cut():
    counts = {"race": ["A", "B", None], "hired": [300, 600, 30], "applied": [1000, 1000, 60]}
    audit = fr.audit(counts, group="race", selected="hired", total="applied")
    notes = summary(audit.record, every_note=False).not_tested.items
    assert "60 people (2.9%) with no known race are left out of that comparison." in notes


def test_an_early_period_that_failed_is_named():
    years = [year for year in range(2011, 2021) for _ in "AB"]
    counts = {"year": years, "race": [*"AB"] * 10, "hired": [500] * 20, "applied": [1000] * 20}
    counts["hired"][2] = 200
    trend = fr.trend(counts, over="year", group="race", selected="hired", total="applied")
    table = _periods_table(trend.record.earlier)
    assert [row[0].text for row in table.rows] == ["2012", *map(str, range(2014, 2020))]
    assert table.note == "Other periods: 2 within."
