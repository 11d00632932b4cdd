"""The reference that the data pick, and the combinations of three attributes or more."""

from itertools import product

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.report.sections.front_page import summary
from fairreport.report.sections.verdict import coverage


def hires(**groups):
    rows = [(name, *counts) for name, counts in groups.items()]
    return pl.DataFrame(rows, schema=["team", "hired", "applied"], orient="row")


def audit(counts, group="team", **settings):
    return fr.audit(counts, group=group, selected="hired", total="applied", **settings)


def test_a_group_of_fifteen_is_neither_the_reference_nor_first():
    result = audit(hires(North=(500, 1000), South=(380, 1000), Isles=(11, 15)))
    (part,) = summary(result.record).forest.parts
    assert result.attributes[0].reference == "North"
    assert [row.name for row in part.rows] == ["South", "Isles"]
    assert "the highest rate of the larger groups" in part.subtitle


@pytest.mark.parametrize(("size", "reference"), [(40, "Isles"), (39, "North")])
def test_two_percent_is_enough(size, reference):
    result = audit(hires(North=(500, 1000), South=(400, 1000 - size), Isles=(30, size)))
    assert result.attributes[0].reference == reference


def test_if_no_group_has_two_percent_the_largest_is_the_reference():
    result = audit(hires(**{f"team {n}": (50 - n // 2, 100 + n) for n in range(70)}))
    assert (result.attributes[0].reference, result.record.tests) == ("team 69", 70 * 69 // 2)


def test_weights_do_not_make_a_few_people_the_reference():
    people = pl.DataFrame(
        {
            "team": ["North"] * 1000 + ["Isles"] * 15,
            "hired": [0, 1] * 500 + [1, 1, 0] * 5,
            "stands_for": [1] * 1000 + [100] * 15,
        }
    )
    result = fr.audit(people, group="team", decision="hired", weight="stands_for")
    assert result.attributes[0].reference == "North"


@pytest.mark.parametrize(
    ("favored", "verdict"),
    [(7000, "outside"), (5900, "outside"), (5380, "inconclusive"), (5100, "within")],
)
def test_a_small_group_with_a_higher_rate_still_counts(favored, verdict):
    # South's 43% is 0.8 of 53.75%, and North's 50% is 0.8 of 62.5%.
    counts = hires(North=(500_000, 10**6), South=(430_000, 10**6), Isles=(favored, 10_000))
    result = audit(counts)
    assert (result.attributes[0].reference, result.verdict) == ("North", verdict)


def crossed(count, changes=()):
    """Every combination of some attributes, with 2,000 of 4,000 hired apart from the changes."""
    names = ["sex", "race", "age", "faith"][:count]
    cells = dict.fromkeys(product(*([f"{n} one", f"{n} two"] for n in names)), (2000, 4000))
    rows = [(*cell, *counts) for cell, counts in (cells | dict(changes)).items()]
    return pl.DataFrame(rows, schema=[*names, "hired", "applied"], orient="row"), names


@pytest.mark.parametrize(
    ("count", "sizes"),
    [(2, [1, 1, 2]), (3, [1, 1, 1, 2, 2, 2, 3]), (4, [1] * 4 + [2] * 6 + [4])],
)
def test_each_two_attributes_are_crossed_and_then_all(count, sizes):
    assert [len(a.columns) for a in audit(*crossed(count)).attributes] == sizes


def test_references_and_exclusions_reach_the_pairs():
    counts, names = crossed(3)
    result = audit(
        counts,
        names,
        reference={"sex": "sex two", "race": "race two"},
        exclude="sex x age=sex one x age one:a pilot",
    )
    pair = result.record.attribute("sex × race")
    assert (pair.reference, pair.reference_picked) == ("sex two × race two", False)
    assert {g.name for a in result.attributes for g in a.groups if g.exclusion_reason} == {
        "sex one × age one",
        "sex one × race one × age one",
        "sex one × race two × age one",
    }
    # A pass states the exclusion beside its verdict, and once only.
    stated = [coverage(result.record), *summary(result.record).not_tested.items]
    assert [note.count("a pilot") for note in stated if "a pilot" in note] == [1]
    assert "a pilot" in stated[0]


@pytest.mark.parametrize(("excluded", "verdict"), [(2, "within"), (1, "inconclusive")])
def test_a_small_pair_is_excluded_only_if_all_its_people_are(excluded, verdict):
    cells = [("sex one", "race one", age) for age in ("age one", "age two")]
    exclude = [f"sex x race x age={' x '.join(cell)}:too few" for cell in cells[:excluded]]
    assert audit(*crossed(3, dict.fromkeys(cells, (2, 4))), exclude=exclude).verdict == verdict


def test_no_margin_gives_away_a_cell_of_two_people():
    secret = ("sex one", "race one", "age one")
    counts, names = crossed(3, {secret: (1, 2)})
    cells = counts.select(names).rows()
    shown = [
        [set(group.parts) <= set(cell) for cell in cells]
        for attribute in audit(counts, names).attributes
        for group in attribute.groups
        if group.favorable is not None
    ]
    with_secret = [*shown, [cell == secret for cell in cells]]
    assert np.linalg.matrix_rank(with_secret) > np.linalg.matrix_rank(shown) > 3
