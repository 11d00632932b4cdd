"""Page one counts rows, IDs and skipped rows as what they are."""

import pandas as pd
import pytest

import fairreport as fr
from fairreport.report.sections.front_page import certificate_line, front_page, summary
from tests.report import outputs


def cases(groups, size, rows_per_case):
    rows = range(size)
    return pd.DataFrame(
        {
            "g": [groups[row % len(groups)] for row in rows],
            "case": [row // rows_per_case for row in rows],
            "d": [row % 7 < 4 for row in rows],
        }
    )


@pytest.mark.parametrize(
    ("data", "whole", "group"),
    [
        (cases("FM", 1000, 2), "500 IDs, from 1,000 rows", "500"),
        (cases("FFMM", 1000, 2), "500 IDs, from 1,000 rows", "250"),
        (cases("ABCD", 800, 4), "200 IDs, from 800 rows", "200"),
    ],
)
def test_ids_are_not_called_people(data, whole, group):
    audit = fr.audit(data, group="g", decision="d", person="case")
    page = summary(audit.record)
    assert dict(page.scope.items)["Data"] == whole and page.forest.head[1] == "IDs"
    assert {row.people for row in page.forest.parts[0].rows} == {group}
    assert f"({group} IDs" in page.forest.parts[0].subtitle
    words = outputs.page_words(fr.certify(audit).to_html())
    assert "All rows with the same case are one ID" in words
    assert whole in words and f"{whole.split()[0]} people, " not in words


def test_a_condition_leaves_out_rows_of_households():
    audit = fr.audit(cases("FM", 1000, 2), group="g", decision="d", person="case", where="case<400")
    assert "leaves out 200 rows" in summary(audit.record).not_tested.items[0]


@pytest.mark.parametrize(
    ("skipped", "said"),
    [
        ({"skip_first": 1}, ["the 1 row that was skipped at the start"]),
        ({"skip_last": 3}, ["the 3 rows that were skipped at the end"]),
        ({"skip_first": 0, "skip_last": 0}, []),
    ],
)
def test_skipped_rows_are_counted(skipped, said):
    audit = fr.audit(cases("FM", 100, 1), group="g", decision="d", **skipped)
    *lines, _ = summary(audit.record).not_tested.items
    assert lines == [f"Anyone in {rows} of each table." for rows in said]
    assert audit.rows.read == 100 - sum(skipped.values())


@pytest.mark.parametrize(
    ("choice", "said"),
    [
        ({"where": "case<3000"}, "leaves out 1,000 people"),
        ({"exclude": [{"attribute": "g", "group": "C", "reason": "Closed"}]}, "excludes g “C”"),
        ({"merge": {"g": {"BC": ["B", "C"]}}}, "B and C were tested together"),
        ({"tuned": ["min_impact_ratio"]}, "chosen to suit the result"),
    ],
)
def test_a_pass_is_never_stated_without_the_issuers_choices(choice, said):
    data, settings = cases("ABC", 4000, 1), {"group": "g", "decision": "d", "reference": "A"}
    plain = fr.audit(data, **settings)
    marked = {"tuned_on": plain.digest} if "tuned" in choice else {}
    audit = fr.audit(data, **settings, **choice, **marked)
    assert audit.verdict == "within" and said in summary(audit.record).banner.sentence
    for audits in (audit, [plain, audit], [audit, plain]):
        record = fr.certify(audits).record
        assert said in certificate_line(record)
        page = front_page(record, ())
        on_page_one = [page.banner.sentence, *page.also_found.items, *page.not_tested.items]
        assert " ".join(on_page_one).count(said) == 1
