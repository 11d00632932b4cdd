"""Page one's highlights, and the charts that carry their names."""

import math
import re
from functools import cache

import docx
import numpy as np
import polars as pl
import pytest
from pytest import approx

import fairreport as fr
from fairreport.report.build import build_document
from fairreport.report.document import Chart
from tests.report import outputs
from tests.review.lender import MODELS, PARTS, POLICY, borrowers
from tests.tools import pdf_text

QUARTERS = ["Q2 2025", "Q3 2025", "Q4 2025", "Q1 2026"]
SETTINGS = {**POLICY, "label": "repaid"}
LATEST = {**SETTINGS, "where": "quarter=Q1 2026"}


@cache
def loans():
    random, data = np.random.default_rng(1), borrowers(4000)
    screened = random.random(4000) < 0.7
    return data.with_columns(
        tier=random.choice(["A", "B"], 4000),
        quarter=random.choice(QUARTERS, 4000),
        screen=screened,
        offer=screened & (random.random(4000) < np.where(data["race"] == "Black", 0.2, 0.6)),
    )


@cache
def audit(score="champion", **settings):
    return fr.audit(loans(), score=score, **{**LATEST, **settings})


@cache
def review():
    return [
        fr.compare(loans(), scores=MODELS, **LATEST),
        fr.explain(loans(), score="champion", contributions=PARTS, **LATEST),
        fr.trend(loans(), over="quarter", score="champion", **SETTINGS),
        audit(control="tier"),
    ]


def lines(audits, **particulars):
    page = build_document(fr.certify(audits, **particulars).record).summary
    return {line.title: line for line in page.highlights}


def charts(certificate):
    sections = build_document(certificate.record).sections
    return [block for part in sections for block in part.blocks if isinstance(block, Chart)]


def ratio(data, favored):
    black, white = (data.filter(race=race).select(favored).mean() for race in ("Black", "White"))
    return f"{black.item() / white.item():.2f}"


@pytest.mark.parametrize(("language", "last"), [("en", "What to do next"), ("de", "Nächster")])
def test_a_lenders_review_fits_on_page_one(language, last):
    page = pdf_text(fr.certify(review(), language=language).to_pdf()).split("\f")[0]
    assert all(name in page for name in (*QUARTERS, *PARTS, "fairer", "tier", last))


def test_a_trend_has_each_periods_name_and_ratio():
    items = lines(review())["Over time"].chart.items
    favored = pl.col("champion") >= 0.5
    due = [(name, ratio(loans().filter(quarter=name), favored)) for name in QUARTERS]
    assert [(item.name, item.value) for item in items] == due
    assert all(item.bar.low < item.bar.point < item.bar.high < item.band[0] for item in items)


def test_no_change_comes_with_the_largest_that_the_bounds_allow():
    frame = review()[2].to_frame().filter(measure="impact_ratio")
    most = max(-frame["change_low"].min(), frame["change_high"].max())
    said = f"No change was detected. A change of up to {math.ceil(100 * most) / 100:.2f} in the"
    assert said in lines(review())["Over time"].text


def test_drivers_are_sorted_bars_in_proportion_to_the_gaps_in_means():
    latest = loans().filter(quarter=QUARTERS[-1])
    means = (latest.filter(race=race)[PARTS].mean().row(0) for race in ("Black", "White"))
    gaps = np.subtract(*means)
    shares, names = zip(*sorted(zip(gaps / gaps.sum(), PARTS, strict=True))[::-1], strict=True)
    items = lines(review())["What drives the gap"].chart.items
    assert tuple(item.name for item in items) == names
    lengths = np.array([item.solid[1] - item.solid[0] for item in items])
    assert lengths / lengths[0] == approx(np.abs(shares) / shares[0], abs=0.001)


@pytest.mark.parametrize(
    ("order", "title"), [(1, "With tier held equal"), (-1, "With nothing held equal")]
)
def test_the_adjusted_gap_stands_beside_the_unadjusted_whichever_leads(order, title):
    raw, adjusted = lines([audit(), audit(control="tier")][::order])[title].chart.items
    assert (raw.name, adjusted.name) == ("Unadjusted", "Adjusted")
    assert raw.value == ratio(loans().filter(quarter=QUARTERS[-1]), pl.col("champion") >= 0.5)


def test_an_adjusted_audit_of_other_people_is_not_set_beside_it():
    other = audit(control="tier", where="quarter=Q4 2025")
    assert lines({"Now": audit(), "Then": other})["Then"].chart is None


def test_a_funnel_has_each_stages_people_ratio_and_verdict():
    stages = fr.audit_stages(loans(), group="race", reference="White", stage=["screen", "offer"])
    ((_, line),) = lines(stages).items()
    (screen, offer), reached = line.chart.items, loans().filter("screen")
    assert (screen.name, screen.detail) == ("screen", "4,000 people")
    assert (offer.detail, offer.value) == (f"{len(reached):,} people", ratio(reached, "offer"))
    assert (screen.badge.word, offer.badge.word) == ("within", "outside")


def test_of_many_audits_the_worst_come_first_and_the_rest_are_counted():
    lax = {
        f"Lax {n}": audit(label=None, max_distance=0.5 + n / 100, min_impact_ratio=0.1)
        for n in range(5)
    }
    said = lines({"First": audit(), **lax, "Last": audit("trader")})
    assert list(said) == ["Last", "Lax 0", "Lax 1", "3 more audits"]
    assert said["Last"].badge.word == "outside" and said["3 more audits"].text == "3 within"


def test_a_review_and_a_loosened_rule_of_another_audit_name_it():
    last = fr.certify({"Main": audit("trader"), "Second": audit(max_distance=0.01)})
    said = lines({"Main": audit("trader"), "Second": review()[1]}, previous=last)
    assert "What drives the gap (audit “Second”)" in said
    loosened = "Second: The limit on the gap was loosened from 0.01 to 0.05."
    assert loosened in said["Since the last certificate"].text


def test_without_a_cutoff_no_review_speaks_of_a_ratio():
    settings = {**SETTINGS, "threshold": None}
    models = fr.compare(loans(), scores=MODELS, **settings)
    trend = fr.trend(loans(), over="quarter", score="champion", **settings)
    for result in (models, trend):
        words = outputs.page_words(result._repr_mimebundle_()["text/html"].split("</style>")[1])
        assert "gap" in words and not re.search(r"\b(ratio|rates?|cutoff|selected)\b", words, re.I)


def test_full_detail_charts_every_period():
    data = loans().with_columns(year=2001 + pl.int_range(4000) % 14)
    trend = fr.trend(data, over="year", score="champion", **POLICY)
    usual, full = (charts(fr.certify(trend, detail=detail)) for detail in ("standard", "full"))
    assert [len(chart.items) for chart in usual] == [12, 12]
    assert sum(len(chart.items) for chart in full) == 14 * 2 * 2


def test_names_stay_text_in_every_format(tmp_path):
    names = ["Доход", "#panic() $x$ *a*", "<b>zip</b>"]
    data = borrowers().rename(dict(zip(PARTS, names, strict=True)))
    issued = fr.certify(fr.explain(data, score="champion", contributions=names, **POLICY))
    page = " ".join(pdf_text(issued.to_pdf()).split("\f")[0].split())
    assert all(name in page for name in names) and names[2] not in issued.to_html()
    tables = docx.Document(str(issued.save(tmp_path / "copy.docx"))).tables
    cells = {row.cells[0].text.split("\n")[0] for table in tables for row in table.rows}
    assert cells >= set(names)
