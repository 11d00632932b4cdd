import pandas as pd
import polars as pl
import pytest
from sklearn.linear_model import LinearRegression

import fairreport as fr

GOOD = pd.DataFrame({"g": ["A", "B"] * 20, "x": [i / 40 for i in range(40)], "job": "Clerk"})
MODEL = LinearRegression().fit(GOOD[["x"]], GOOD["x"] / 2)


@pytest.mark.parametrize("form", ["pandas", "polars", "csv"])
@pytest.mark.parametrize("more", [[], ["score>0.1"]])
def test_rows_that_are_left_out_are_not_scored(form, more, tmp_path):
    bad = pd.DataFrame({"g": ["A"], "x": ["high" if form == "csv" else None], "job": "Driver"})
    people = pd.concat([bad, GOOD])
    people.to_csv(tmp_path / "people.csv", index=False)
    data = tmp_path / "people.csv"
    if form != "csv":
        people = people.astype({"x": float})
        data = people if form == "pandas" else pl.from_pandas(people)
    audit = fr.audit(data, estimator=MODEL, group="g", where=["job=Clerk", *more])
    assert audit.digest == fr.audit(GOOD, estimator=MODEL, group="g", where=more).digest


def test_an_estimator_scores_a_folder_whose_parts_are_of_one_length(tmp_path):
    for part in (0, 1):
        rows = (f"{'FM'[row % 2]},{(row + 40 * part) / 80}" for row in range(40))
        (tmp_path / f"{part}.csv").write_text("\n".join(["sex,x", *rows]))
    model = LinearRegression().fit([[0], [1]], [0.25, 0.75])
    audit = fr.audit(tmp_path, group="sex", estimator=model, features=["x"])
    assert audit.comparisons[0].distance.estimate == pytest.approx(1 / 160)
