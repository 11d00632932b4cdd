"""A picked reference hides no pair, and the other ways to choose what is compared."""

import json
import re
from itertools import combinations

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.records.audit import AuditRecord
from fairreport.settings.setup import Setup
from tests.engine.designs.people import PLAIN, PROBABLE, people
from tests.engine.pages import all_pages, on_screen
from tests.engine.test_verdicts import V, codes, rates
from tests.oracle import contradictions

HIRING = {"Black": (48, 245), "White": (191, 490), "Pacific": (7, 15)}  # Pacific is just 2%.


def test_a_pair_without_the_picked_reference_makes_the_audit_outside():
    audit = rates(HIRING)
    (pair,) = audit.other_pairs
    assert (audit.attributes[0].reference, audit.verdict) == ("Pacific", V.OUTSIDE)
    assert (pair.group, pair.reference) == ("Black", "White")
    assert pair.impact_ratio.estimate == pytest.approx((48 / 245) / (191 / 490))
    assert "Black and White differ by more than the limit" in str(audit)
    assert not list(contradictions(audit.record))


def test_a_record_cannot_drop_that_pair():
    content = json.loads(rates(HIRING).record.model_dump_json())
    edited = AuditRecord.model_validate(content | {"other_pairs": [], "verdict": "inconclusive"})
    assert "outside" in next(contradictions(edited))


def shifted(offsets, size):
    """Make groups with scores at their offsets. The first one's decisions make it the reference."""
    base = 0.25 + 0.5 * (np.arange(size) + 0.5) / size
    return {
        "g": np.repeat([*offsets], size),
        "s": np.concatenate([base + offset for offset in offsets.values()]),
        "d": np.concatenate([np.arange(size) >= 0.2 * size - (not n) for n in range(len(offsets))]),
    }


@pytest.mark.parametrize(
    ("offset", "verdict"), [(0.0405, V.OUTSIDE), (0.025, V.INCONCLUSIVE), (0.015, V.WITHIN)]
)
def test_the_distance_must_clear_between_groups_on_either_side_of_the_reference(offset, verdict):
    data = shifted({"mid": 0, "low": -offset, "high": offset}, 4000)
    settings = {"group": "g", "score": "s", "decision": "d", "max_distance": 0.05}
    audit = fr.audit(data, **settings)
    assert all(comparison.verdict is V.WITHIN for comparison in audit.comparisons)
    assert audit.verdict is verdict and not list(contradictions(audit.record))
    assert ("pairs_unproven" in codes(audit)) is (verdict is V.INCONCLUSIVE)
    assert fr.audit(data, reference="mid", **settings).verdict is V.WITHIN


@pytest.mark.parametrize("seed", range(25))
def test_the_search_agrees_with_trying_every_pair(seed):
    rng = np.random.default_rng(seed)
    size, spread = rng.choice([4, 9, 24]), rng.choice([0.01, 0.05, 0.1])
    totals = (10 ** rng.uniform(rng.choice([1.1, 3]), 4, size)).astype(int)
    selected = rng.binomial(totals, (0.5 + spread * rng.normal(size=size)).clip(0, 1))
    counts = {f"g{n}": pair for n, pair in enumerate(zip(selected, totals, strict=True))}
    audit = rates(counts)
    level = 0.05 / audit.record.tests
    found = [fr.stats.disparate_impact(*a, *b) for a, b in combinations(counts.values(), 2)]
    outside = any(f.upper_bound(level) < 0.8 or f.lower_bound(level) > 1.25 for f in found)
    within = all(ratio.equivalence_test(0.8).rejected for ratio in found)
    assert audit.verdict is (V.OUTSIDE if outside else V.WITHIN if within else V.INCONCLUSIVE)
    assert not list(contradictions(audit.record))


def test_the_largest_group_is_as_good_as_named():
    largest, named = rates(HIRING, reference_rule="largest"), rates(HIRING, reference="White")
    assert largest.comparisons == named.comparisons and largest.record.tests == 2
    assert "the largest group" in fr.certify(largest).to_html()
    assert (
        rates(HIRING, reference_rule="largest", reference="Black").attributes[0].reference
        == "Black"
    )


UNEVEN = {"White": (4000, 8000), "Black": (750, 1500), "A": (25, 50), "B": (30, 60), "C": (4, 8)}


@pytest.mark.parametrize("rule", ["highest", "largest"])
def test_what_is_shown_and_what_is_open(rule):
    audit = rates(UNEVEN | {"B": (33, 60)}, reference_rule=rule)
    assert audit.verdict is V.INCONCLUSIVE
    assert "too few people to tell for g “B”, g “A” and g “C”." in str(audit)
    if rule == "highest":
        assert "Compared with each other, White and Black are within the limits." in str(audit)
    else:
        assert re.search(r"Black 1,500 50% [^a-z]+to[^a-z]+ within", all_pages(audit))
    page, to_analyst = all_pages(audit), on_screen(audit)
    assert "Audit again with more people" in page
    for advice in ("Audit small groups as one", "(merge)", "fairreport plan"):
        assert advice in to_analyst and advice not in page
    assert ("Name a large reference" in to_analyst) is (rule == "highest")


def test_nothing_is_called_shown_while_a_limit_is_untested():
    table = {"g": [*"AABBCC"], "sex": [*"FM"] * 3, "k": [2000] * 4 + [10] * 2}
    table["n"] = [2 * selected for selected in table["k"]]
    roles = {"group": ["g", "sex"], "selected": "k", "total": "n", "intersections": False}
    shown = "By sex, the gaps are within the limits."
    assert shown in str(fr.audit(table, **roles))
    assert shown not in str(fr.audit(table, **roles, max_distance=0.05))
    untested = str(rates(UNEVEN, max_distance=0.05))
    assert "could not be tested" in untested and "within" not in untested


def test_each_stratum_has_its_reason():
    table = {"job": [*"xxyy"], "g": [*"ABAB"], "k": [2, 20, 10, 20], "n": [4, 40, 20, 40]}
    said = all_pages(fr.audit(table, group="g", by="job", selected="k", total="n"))
    assert "x 44 ○ not assessed Nothing could be compared, since too few groups are large" in said
    assert "fewer than 10 people: g “A”." in said.partition("Notes on job: x")[2]
    assert "y 60 ◆ inconclusive There are too few people to tell by g." in said


@pytest.mark.parametrize(
    "merge", [{"g": {"Rest": ["A", "b", "C"]}}, "G=a, B,C:Rest", ["g=A,B:Rest", "g=B,C:Rest"]]
)
def test_merged_groups_are_audited_as_one(merge, tmp_path):
    audit = rates(UNEVEN, merge=merge)
    by_hand = rates({"Rest": (59, 118), "Black": UNEVEN["Black"], "White": UNEVEN["White"]})
    assert set(audit.comparisons) == set(by_hand.comparisons)
    assert audit.digest == rates(UNEVEN).digest
    loaded = fr.load(fr.certify(audit).save(tmp_path / "c.html"))
    assert "A, B and C were tested together as “Rest”" in loaded.to_html()


def test_merged_probabilities_are_added_up():
    rows = people().with_columns(rest=pl.col("pr_b") + pl.col("pr_c"))
    settings = PLAIN | {"weight": "w", "person": "customer", "reference": "A"}
    (merged,) = fr.audit(
        rows, group_probabilities=PROBABLE, merge="race=B,C:R", **settings
    ).comparisons
    added = {"race": {"A": "pr_a", "R": "rest"}}
    (by_hand,) = fr.audit(rows, group_probabilities=added, **settings).comparisons
    for one, other in zip(merged.findings, by_hand.findings, strict=True):
        assert dict(one.bounds) == pytest.approx(dict(other.bounds))


@pytest.mark.parametrize(
    ("merge", "message"),
    [
        ("g=A:Rest", "two groups or more"),
        ("g=A,B", "their new name"),
        ({"g": ["A", "B"]}, "their new name"),
        ("h=A,B:Rest", 'names the attribute "h"'),
        ("g=A,Blak:Rest", 'Did you mean "Black"'),
        ("g=A,B:white", "one of that name already"),
        (["g=A,B:X", "g=B,C:Y"], '"B" into two groups'),
        ("g=A,B,C,Black,White:All", "only one group"),
    ],
)
def test_a_wrong_merge_is_explained(merge, message):
    with pytest.raises(InputError, match=message):
        rates(UNEVEN, merge=merge)


@pytest.mark.parametrize(
    "settings", [{"merge": ['g="A, or so",B:Rest']}, {"reference_rule": "largest"}]
)
def test_from_the_command_line_and_a_policy_file(settings, command, tmp_path):
    data, names = tmp_path / "d.csv", ["A, or so", "B", "White"]
    pl.DataFrame({"g": names, "k": [30, 40, 300], "n": [50, 100, 700]}).write_csv(data)
    ((key, value),) = settings.items()
    flags = [
        "--group=g",
        "--selected=k",
        "--total=n",
        f"--{key.replace('_', '-')}={''.join(value)}",
    ]
    command("audit", data, *flags, "-o", tmp_path / "c.json")
    record = fr.load(tmp_path / "c.json").audit.record
    (tmp_path / "p.toml").write_text(Setup(record.policy, record.columns).to_toml())
    assert fr.audit(data, policy=tmp_path / "p.toml").record == record
    assert record.attributes[0].reference == ("Rest" if key == "merge" else "White")
