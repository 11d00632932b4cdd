"""People who are counted twice."""

import json
import re

import numpy as np
import polars as pl
import pytest

import fairreport as fr
from fairreport.engine.doubts.subtotals import subtotals
from fairreport.errors import InputError
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.settings.setup import Setup
from fairreport.tables.read.opening import open_table
from tests.engine.doubts.tables import SCORED, alike, codes, held_back, summary

NAMES = ("sex", "job", "applied", "hired")


def with_totals(word):
    women = [("Female", "Sales", 140, 66), ("Female", "IT", 160, 69), ("Female", word, 300, 135)]
    return [*women, ("Male", "Sales", 150, 70), ("Male", "IT", 150, 68), ("Male", word, 300, 138)]


@pytest.mark.parametrize(
    "word",
    ["Total", "Subtotal", "All jobs", "All", "Summe", "Ensemble", "Todos", "Female Total", None],
)
def test_subtotals_are_refused_by_row(word):
    with pytest.raises(InputError, match=r'Row 3.*column "job".*twice'):
        summary(*with_totals(word), names=NAMES)
    assert summary(*with_totals(word), names=NAMES, where=f"job!={word or '?'}").rows.read == 600


def test_subtotals_under_a_word_of_another_language_are_held_back():
    assert held_back(summary(*with_totals("Yhteensä"), names=NAMES)) == ["subtotals"]


@pytest.mark.parametrize(
    "jobs",
    [
        {"Total Rewards": 40, "Sales": 300, "IT": 200},
        {"Sales": 200, "IT": 200, "Operations": 400},
        {"Sales": 300, "IT": 300},
        {"Total": 600},
        {"Sales": 300, "": 20, "IT": 200},
    ],
)
def test_real_summary_tables_pass(jobs):
    rows = [(sex, job, 5 * n, 2 * n) for sex in "FM" for job, n in jobs.items()]
    audit = summary(*rows, names=NAMES)
    assert (audit.verdict, codes(audit)) == ("within", [])


TOWNS = {
    "Köln": (27, 17, 32, 24),
    "Bonn": (20, 14, 20, 14),
    "Ulm": (31, 20, 27, 19),
    "Passau": (22, 15, 21, 15),
    "Kiel": (43, 29, 38, 27),
}
SUMS = {"W": (47, 31, 52, 38), "S": (53, 35, 48, 34), "all": (100, 66, 100, 72)}


def branches(counts):
    return [row for n, c in counts.items() for row in (("F", n, *c[:2]), ("M", n, *c[2:]))]


@pytest.mark.parametrize(
    ("layout", "people"),
    [
        ("Köln,Bonn,West Ergebnis=W,Ulm,Passau,Süd Ergebnis=S", 200),
        ("Köln,Bonn,Region West=W,Ulm,Passau,Region Süd=S", 200),
        ("Länsi=W,Köln,Bonn,Etelä=S,Ulm,Passau", 200),
        ("Bonn,Köln,Passau,Region Süd=S,Region West=W,Ulm", 200),
        ("Köln,Ulm,Bonn,Passau,Ouest=W,Sud=S", 200),
        ("Kiel,Köln,Bonn,Rhein, Ruhr=W,Ulm,Passau", 281),
        ("Köln,Bonn,West=W,Ulm,Passau,Süd=S,Konzern=all", 200),
    ],
)
def test_partial_subtotals(layout, people):
    entries = [entry.partition("=") for entry in re.split(",(?! )", layout)]
    rows = branches({name: SUMS[of] if of else TOWNS[name] for name, _, of in entries})
    audit, totals = summary(*rows, names=NAMES), [name for name, _, of in entries if of]
    assert held_back(audit) == ["subtotals"] and list(audit.caveats[0].names) == totals
    advice = re.search("as in “(.+?)”", caveat_sentence(audit.record, audit.caveats[0]))[1]
    mended = summary(*rows, names=NAMES, where=advice)
    assert (mended.rows.read, held_back(mended)) == (people, [])


def test_the_total_of_two_equal_branches():
    rows = branches({"Köln": (50, 33, 50, 36), "Bonn": (50, 33, 50, 36), "Konzern": SUMS["all"]})
    assert held_back(summary(*rows, names=NAMES)) == ["subtotals"]


@pytest.mark.parametrize(("count", "size"), [(3, 8), (6, 30), (40, 3), (300, 10)])
def test_sums_that_agree_by_chance_seldom_raise_a_doubt(count, size):
    def drawn(rng):
        people = 1 + rng.poisson(size * rng.uniform(0.3, 2, (count, 1)), (count, 2))
        cells = np.dstack([people, rng.binomial(people, 0.6)]).reshape(count, 4).tolist()
        rows = branches({f"Branch {n}": cell for n, cell in enumerate(cells)})
        frame = pl.DataFrame(rows, schema=list(NAMES), orient="row")
        return any(subtotals(open_table(frame), setup))

    setup = Setup().updated({"group": "sex", "total": "applied", "selected": "hired"})
    assert sum(drawn(np.random.default_rng(seed)) for seed in range(25)) <= 1


def listed(wording):
    """List people by branch, with a spreadsheet's subtotal below each."""
    blocks = []
    for town, rows in zip(("Lyon", "Gent"), alike().iter_slices(2000), strict=True):
        total = rows.select(pl.col("score").mean(), pl.col("repaid").sum())
        blocks += [rows.with_columns(town=pl.lit(town))]
        blocks += [total.with_columns(town=pl.lit(wording.format(town)))]
    return pl.concat(blocks, how="diagonal")


@pytest.mark.parametrize("wording", ["{} Ergebnis", "{} Total", "Total {}", "Promedio {}"])
def test_subtotals_in_a_list_of_people(wording):
    data, where = listed(wording), f"town!={wording.format('Lyon')},{wording.format('Gent')}"
    with pytest.raises(InputError, match=f"Row 2001.*rows of totals.*{where}"):
        fr.audit(data, group="sex", decision="repaid")
    assert held_back(fr.audit(data, **SCORED)) == ["subtotals"]
    audit = fr.audit(data, group="sex", decision="repaid", where=where)
    assert (audit.rows.read, audit.verdict) == (4000, "within")


def test_subtotals_by_person_never_reach_a_certificate():
    data = {"name": ["Kim", "Kim", "Kim Total", "Lou"], "sex": ["F", "F", None, "M"]}
    with pytest.raises(InputError, match="Kim Total"):
        fr.audit(data | {"score": [0.2, 0.3, 0.5, 0.4]}, **SCORED)


def test_people_of_unknown_group_are_no_subtotals():
    data = alike().with_columns(
        sex=pl.when(ROW > 20).then("sex"),
        team=pl.Series(["Total Rewards", "Rewards", "Average", "Sales"] * 1000),
    )
    assert held_back(fr.audit(data, **SCORED)) == []


@pytest.mark.parametrize(
    ("suffix", "write", "doubt"),
    [
        ("csv", lambda rows, path: rows.sort("score").write_csv(path), True),
        ("csv", lambda rows, path: rows.write_csv(path, float_precision=6), True),
        ("csv", lambda rows, path: rows[:, ::-1].write_csv(path, quote_style="always"), True),
        ("parquet", lambda rows, path: rows.reverse().write_parquet(path), True),
        ("csv", lambda rows, path: rows.with_columns(year=2026).write_csv(path), False),
        (
            "parquet",
            lambda _, path: alike(seed=1).with_columns(year=2025).write_parquet(path),
            False,
        ),
    ],
)
def test_a_copy_that_was_saved_again(tmp_path, suffix, write, doubt):
    rows = alike().with_columns(year=2025)
    getattr(rows, f"write_{suffix}")(tmp_path / f"a.{suffix}")
    write(rows, tmp_path / f"b.{suffix}")
    assert held_back(fr.audit(tmp_path, **SCORED)) == ["copied_files"] * doubt


def test_short_files_may_agree_by_chance(tmp_path):
    (tmp_path / "monday.csv").write_text("sex,hired\nF,1\nM,1\nM,0\n")
    (tmp_path / "tuesday.csv").write_text("sex,hired\nM,0\nF,1\nM,1\n")
    assert held_back(fr.audit(tmp_path, group="sex", decision="hired")) == []


def test_a_certificate_from_counts_says_how_many_rows_they_were():
    audit = summary(("F", 600, 300), ("M", 570, 290))
    assert "1,170 people, from 2 rows" in fr.certify(audit).to_html()


ROW = pl.int_range(4000)
PERSON = ROW // 40 * 2 + ROW % 2


def visits():
    """100 people in each group, with 20 like rows each. The rows would pass."""
    rng = np.random.default_rng(0)
    means = (rng.uniform(0.2, 0.8, (100, 1, 1)) + np.zeros((20, 1)) + [0, 0.02]).ravel()
    return alike().with_columns(score=means + rng.normal(0, 0.02, 4000).clip(-0.1, 0.1))


@pytest.mark.parametrize(
    ("name", "values", "doubt"),
    [
        *((name, PERSON, True) for name in ("applicant_id", "Kundennummer", "x7", "first_name")),
        *((name, pl.format("C-{}", PERSON), True) for name in ("id_client", "asiakas")),
        ("income", PERSON * 1000.25, True),
        (
            "applicant_id",
            pl.when(ROW > 50).then(PERSON.cast(pl.String)).otherwise(pl.lit("NA")),
            True,
        ),
        ("applicant_id", ROW.clip(1), False),
        ("applicant_id", ROW, False),
        ("manager_employee_id", ROW // 40, False),
        ("gl_account_number", ROW // 2 % 4, False),
        ("email", pl.lit("redacted"), False),
        ("voornaam", pl.format("Naam {}", ROW % 40), False),
        ("member", ROW % 2, False),
    ],
)
def test_an_id_is_a_column_whose_values_stay_within_one_group(name, values, doubt):
    audit = fr.audit(visits().with_columns(values.alias(name)), **SCORED)
    assert held_back(audit) == ["repeated_ids"] * doubt and (doubt or audit.verdict == "within")


def test_an_id_of_the_rows_does_not_answer_for_the_people():
    data = visits().with_columns(customer=PERSON, loan=ROW)
    assert held_back(fr.audit(data, **SCORED, person="loan")) == ["repeated_ids"]
    copies = pl.concat([alike(300)] * 40).with_row_index("loan")
    assert "copied_rows" in held_back(
        fr.audit(copies, **SCORED | {"max_distance": 0.04}, person="loan")
    )


def test_repeats_that_change_nothing_raise_no_doubt():
    assert fr.audit(alike().with_columns(customer_id=PERSON), **SCORED).verdict == "within"


@pytest.mark.parametrize("order", [[], ["sex"], ["score"]], ids=str)
def test_repeats_far_apart_in_a_long_table(order):
    people = alike(12_000).with_columns(key=pl.int_range(12_000), other=pl.int_range(12_000) / 7)
    rows = pl.concat(
        [people.with_columns(pl.col("score") * (1 - month / 1e3)) for month in range(9)]
    )
    rows = rows.sort(order) if order else rows
    assert held_back(fr.audit(rows, **SCORED | {"max_distance": 0.007})) == ["repeated_ids"]


def test_values_share_a_group_by_chance_where_nearly_everyone_is_of_one():
    data = alike().with_columns(sex=pl.when(ROW % 200 > 0).then(1).otherwise(2), x=ROW // 2)
    assert held_back(fr.audit(data, **SCORED)) == []


def test_repeated_ids_in_another_engine():
    import duckdb

    people = visits().with_columns(customer_id=PERSON)  # noqa: F841
    assert held_back(fr.audit(duckdb.sql("select * from people"), **SCORED)) == ["repeated_ids"]


def test_a_doubt_from_another_column_verifies_without_it_but_cannot_be_removed(tmp_path):
    data = visits().with_columns(customer_id=PERSON)
    path = fr.certify(fr.audit(data, **SCORED)).save(tmp_path / "c.json")
    assert all(fr.delivery.verify(path, data=d).recomputed for d in (data, visits()))
    content = json.loads(path.read_text("utf-8"))
    content["verdict"] = content["audit"]["verdict"] = "within"
    del content["audit"]["caveats"][0]
    path.write_text(json.dumps(content), "utf-8")
    assert not fr.delivery.verify(path, data=data).recomputed


def survey(name):
    weights = np.random.default_rng(0).integers(85, 110, 12)
    return {"sex": [*"FM"] * 6, "insured": [1, 1, 1, 1, 0, 0] * 2, name: weights}


@pytest.mark.parametrize("name", ["PWGTP", "finalwgt", "PERWT", "Gewicht", "poids", "factor", "w"])
def test_survey_weights_given_as_counts(name):
    audit = fr.audit(survey(name), group="sex", decision="insured", count=name)
    assert held_back(audit) == ["survey_weights"]


@pytest.mark.parametrize("name", ["n", "count", "Anzahl", "unweighted_n"])
def test_counts_that_say_so_pass(name):
    assert held_back(fr.audit(survey(name), group="sex", decision="insured", count=name)) == []
