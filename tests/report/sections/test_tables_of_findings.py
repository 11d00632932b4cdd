"""What stands beside a verdict, and what the error rates are called."""

import math

import pytest

import fairreport as fr
from fairreport.report.build import build_document
from fairreport.report.document import TableBlock
from tests import cases
from tests.report import outputs


def tables(record):
    sections = build_document(record.model_copy(update={"detail": "full"})).sections
    return [
        block for section in sections for block in section.blocks if isinstance(block, TableBlock)
    ]


def cells(record, title, row):
    table = next(table for table in tables(record) if table.title.startswith(title))
    return dict(
        zip(
            table.head,
            next(candidate for candidate in table.rows if candidate[0].text == row),
            strict=True,
        )
    )


def span(interval):
    return (
        f"{math.floor(interval.low * 100) / 100:.2f} to {math.ceil(interval.high * 100) / 100:.2f}"
    )


def test_beside_a_verdict_stand_the_bounds_that_decided_it():
    table = {"g": list("ABCDEFGH"), "n": [60, *[400] * 7], "k": [15, *[200] * 7]}
    audit = fr.audit(table, group="g", total="n", selected="k")
    ratio, record = audit.comparisons[0].impact_ratio, fr.certify(audit).record
    # The two-sided interval is wholly outside the limit, and would contradict the verdict.
    assert ratio.verdict is fr.Verdict.INCONCLUSIVE and ratio.interval.high < 0.8
    cell = cells(record, "Compared with", "A")["Ratio of the rates"]
    assert (cell.badge.word, cell.detail) == ("inconclusive", span(ratio.corrected_bounds))
    two_sided = cells(record, "Statistics", "g “A”")["DI"]
    assert (two_sided.badge, two_sided.detail) == (None, span(ratio.interval))
    counts = {
        kind: text.count(span(ratio.interval))
        for kind, text in outputs.every_output(record).items()
    }
    assert counts == {"HTML": 1, "PDF": 1, "terminal": 0, "email": 0}


def test_bounds_inside_the_limit_say_why_they_are_not_enough():
    data = cases.scores_by_group(["A", "B"], 3000, 0)
    audit = cases.audit_of(
        {**data, "score": 500 * data["score"]}, threshold=250, max_distance=50, reference="B"
    )
    cell = cells(fr.certify(audit).record, "Compared with", "A")["Gap in “score”"]
    assert cell.badge.word == "inconclusive" and "if no score lies beyond those seen" in cell.detail


def test_for_a_risk_score_the_rates_have_the_names_that_propublica_gave_them():
    record = outputs.record("propublica")
    row = cells(record, "Error rates", "African-American")
    assert row["Wrong denials (false positive rate)"].text == "44.85%"
    assert row["Wrong approvals (false negative rate)"].text == "27.99%"
    assert "the bad outcome here: reoffended is not “0”" in outputs.terminal(record)


@pytest.mark.parametrize("values", [(1, 0), (True, False), ("repaid", "defaulted")])
def test_with_a_favorable_positive_label_a_wrong_denial_is_a_false_negative(values):
    # In group A: 70 true positives, 30 false negatives, 10 false positives and 40 true negatives.
    table = {
        "g": ["A"] * 4 + ["B"] * 4,
        "approved": [1, 0] * 4,
        "outcome": [values[0]] * 2 + [values[1]] * 2 + [values[0]] * 2 + [values[1]] * 2,
        "n": [70, 30, 10, 40, 80, 20, 20, 30],
    }
    columns = {"group": "g", "decision": "approved", "label": "outcome", "count": "n"}
    record = fr.certify(fr.audit(table, **columns, favorable_label=values[0])).record
    assert {name: cell.text for name, cell in cells(record, "Error rates", "A").items()} == {
        "Group": "A",
        "Wrong denials (false negative rate)": "30.00%",
        "Wrong approvals (false positive rate)": "20.00%",
        "Precision (positive predictive value)": "87.50%",
    }


def test_another_pair_that_is_outside_is_shown_like_any_comparison():
    table = {"g": ["Black", "White", "Pacific"], "k": [48, 191, 7], "n": [245, 490, 15]}
    audit = fr.audit(table, group="g", total="n", selected="k")
    certificate = fr.certify(audit)
    document = build_document(certificate.record)
    (row,) = document.summary.forest.parts[1].rows
    assert (row.name, row.rate) == ("Black compared with White", "20% vs 39%")
    assert (row.marks[0].value, row.marks[0].badge.word) == ("0.50", "outside")
    assert cells(certificate.record, "Other pairs", "Black")["Ratio of the rates"].text == "0.50"
    assert "Black and White differ" in document.summary.banner.sentence
    outside = audit.to_frame().filter(verdict="outside")
    assert outside.select("group", "reference").rows() == [("Black", "White")]
    (exported,) = (
        r for r in outputs.csv_rows(certificate, "Findings") if r["verdict"] == "outside"
    )
    assert (exported["reference"], exported["deciding_high"]) == (
        "White",
        exported["corrected_bounds_high"],
    )


@pytest.mark.parametrize("lateness", [[0, 1], [0, 1, 2]], ids=len)
def test_the_positive_label_does_not_depend_on_how_many_values_it_has(lateness):
    data = cases.scores_by_group(["A", "B"], 600, 0) | {"late": lateness * (1200 // len(lateness))}
    audit = cases.audit_of(data, label="late", favorable_label=0, max_error_gap=0.2)
    text = " ".join(outputs.page_words(fr.certify(audit).to_html()).split())
    assert "Wrong denials (false positive rate)" in text and "(unfavorable: " not in text


@pytest.mark.parametrize(("one_sided", "top"), [(False, 1.25), (True, math.inf)])
def test_the_ratio_at_every_cutoff_is_drawn_over_the_limit_that_applies(one_sided, top):
    data = cases.scores_by_group(["A", "B"], 600, [0.5, 0])
    certificate = fr.certify(
        cases.audit_of(data, every_cutoff=True, one_sided=one_sided, reference="B")
    )
    blocks = [
        block for part in build_document(certificate.record).sections for block in part.blocks
    ]
    plots = [plot for block in blocks for plot in getattr(block, "plots", ())]
    assert [plot.band for plot in plots if plot.style == "curve"] == [(0.8, top)]
    assert certificate.to_pdf().startswith(b"%PDF")
