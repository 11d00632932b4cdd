"""An audit with no limit leads with what is shown, and findings go by their evidence."""

import io

import numpy as np
import polars as pl
import pytest
from pypdf import PdfReader

import fairreport as fr
from fairreport.report.sections.front_page import summary
from fairreport.report.truncation import main_comparison


def scores(**groups):
    """Each group's size and shift. Apart from the shift, all have the same even spread."""
    return pl.concat(
        pl.DataFrame({"team": name, "score": (np.arange(size) + 0.5) / size * 0.6 + shift})
        for name, (size, shift) in groups.items()
    )


def audit(people, **settings):
    return fr.audit(people, score="score", group="team", **settings)


def plotted(result):
    return [row.name for part in summary(result.record).forest.parts for row in part.rows]


def test_the_largest_shown_gap_leads_and_not_the_largest_estimate():
    result = audit(scores(North=(2000, 0.3), South=(2000, 0.2), Isles=(12, 0.15)))
    assert result.verdict is fr.Verdict.NOT_ASSESSED
    assert str(result).startswith(
        "“score” is lower for South than for North: on average 0.500 against 0.600. "
        "That is the largest gap shown: 0.100"
    )
    assert "If higher is better, that is worse for South." in str(result)
    assert plotted(result) == ["South", "Isles"]
    box = summary(result.record).banner
    assert box.badge.word == "Gap found, no limit set"
    # South's middle person has 0.5, and two thirds of North are above that.
    assert box.paragraphs[0].text.startswith("About 65% of North score higher than")


def test_with_risk_scores_the_higher_group_is_behind():
    result = audit(scores(North=(500, 0.3), South=(500, 0.2)), lower_is_better=True)
    assert str(result).startswith("“score” is higher for North than for South: on average 0.600")
    assert "That is worse for North." in str(result)


def test_with_no_gap_it_says_how_large_a_one_could_have_been_missed():
    result = audit(scores(North=(3000, 0.2), South=(3000, 0.2), Isles=(15, 0.2), Moor=(6, 0)))
    highs = {c.group: c.distance.corrected_bounds for c in result.comparisons}
    most = np.ceil(1000 * highs["Isles"].high) / 1000
    assert str(result).startswith(
        f"No gap in “score” was detected. A gap of up to {most:.3f} could have been missed, "
        "for Isles"
    )
    assert "Groups that are too small" in str(result)


@pytest.mark.parametrize(("settings", "tests"), [({}, 6), ({"reference": "North"}, 3)])
def test_the_bounds_allow_for_every_pair_that_could_have_led(settings, tests):
    people = scores(North=(200, 0.3), South=(200, 0.1), East=(200, 0.2), West=(200, 0.2))
    result = audit(people, **settings)
    gap = main_comparison(result.record).distance
    assert result.record.tests == tests
    assert gap.corrected_bounds.low < gap.interval.low
    assert f"at least {np.floor(1000 * gap.corrected_bounds.low) / 1000:.3f}." in str(result)


def test_an_excluded_group_does_not_lead():
    people = scores(North=(500, 0.3), South=(500, 0.3), Pilot=(500, 0))
    assert str(audit(people, exclude="team=Pilot:a trial")).startswith("No gap in")


def test_gaps_that_cancel_are_found_in_their_stratum():
    web = scores(North=(400, 0.3), South=(400, 0.1)).with_columns(channel=pl.lit("web"))
    shop = scores(North=(100, 0.1), South=(100, 0.3)).with_columns(channel=pl.lit("shop"))
    result = audit(pl.concat([web, shop]), by="channel")
    assert str(result).startswith("In channel “web”: “score” is lower for South than for North")


def test_the_limit_that_is_explained_does_not_follow_the_gap():
    steps = {
        summary(audit(scores(North=(500, 0.4), South=(500, 0), East=(east, 0))).record).next_step
        for east in (20, 5000)
    } | {summary(audit(scores(North=(500, 0.4), South=(500, 0.39))).record).next_step}
    assert all("A limit of 0.0" in step.text and "smallest" not in step.text for step in steps)
    people = scores(North=(500, 0.4), South=(500, 0))
    shuffled = people.with_columns(pl.col("team").shuffle(0))
    assert summary(audit(people).record).next_step == summary(audit(shuffled).record).next_step


def test_a_record_whose_bounds_were_not_corrected_claims_no_gap():
    record = audit(scores(North=(500, 0.3), South=(500, 0.2))).record
    box = summary(record.model_copy(update={"tests": 0})).banner
    assert box.sentence.startswith("No limit was set, so the groups are described")


@pytest.mark.parametrize("limit", [{}, {"max_distance": 5, "score_range": (0, 100)}])
@pytest.mark.parametrize("cases", [60, 600])
def test_of_matched_cvs_the_gap_of_three_comes_before_that_of_a_half(limit, cases):
    rng = np.random.default_rng(0)
    merit = rng.uniform(20, 80, cases)
    people = pl.concat(
        pl.DataFrame({"cv": range(cases), "team": name, "score": rng.normal(merit - gap)})
        for name, gap in {"Plain": 0, "Slight": 0.4, "Wide": 3.1}.items()
    )
    result = audit(people, person="cv", reference="Plain", **limit)
    assert main_comparison(result.record).group == "Wide"
    assert plotted(result) == ["Wide", "Slight"]


@pytest.mark.slow
@pytest.mark.parametrize("limit", [{}, {"threshold": 0.3, "exclude": "race=Other:too mixed"}])
def test_page_one_holds_four_attributes_and_their_pairs(limit):
    people = fr.datasets.load_adult().with_columns(
        generation=pl.when(pl.col("age") < 40).then(pl.lit("younger")).otherwise(pl.lit("older")),
        hours=pl.when(pl.col("hours_per_week") < 35).then(pl.lit("part")).otherwise(pl.lit("full")),
    )
    result = fr.audit(people, score="score", group=["sex", "race", "generation", "hours"], **limit)
    first = PdfReader(io.BytesIO(fr.certify(result, language="de").to_pdf())).pages[0]
    assert "Nächster Schritt" in first.extract_text()
