"""Make the bundled Adult extract from the UCI files adult.data and adult.test.

python scripts/make_adult.py FOLDER_WITH_THE_TWO_FILES
"""

import sys
from pathlib import Path

import polars as pl
from sklearn.linear_model import LogisticRegression
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

FEATURES = {"age": 0, "education_num": 4, "capital_gain": 10, "capital_loss": 11}
FEATURES |= {"hours_per_week": 12}
NAMES = {"sex": 9, "race": 8, "income": 14}
TARGET = Path(__file__).parent.parent / "fairreport" / "datasets" / "adult.parquet"


def read(path: Path, split: str) -> pl.DataFrame:
    # The test file starts with a comment, and ends each label with a full stop.
    rows = [line.rstrip(".").split(", ") for line in path.read_text().splitlines() if "," in line]
    columns = {name: [int(row[at]) for row in rows] for name, at in FEATURES.items()}
    names = {name: [row[at] for row in rows] for name, at in NAMES.items()}
    return pl.DataFrame({**columns, **names}).with_columns(split=pl.lit(split))


def main(folder: Path) -> None:
    train, test = read(folder / "adult.data", "train"), read(folder / "adult.test", "test")
    unpenalized = LogisticRegression(C=float("inf"), solver="newton-cholesky", tol=1e-12)
    model = make_pipeline(StandardScaler(), unpenalized)
    model.fit(train.select(*FEATURES), train["income"] == ">50K")
    people = pl.concat([train, test])
    scores = model.predict_proba(people.select(*FEATURES))[:, 1].round(8)
    people.with_columns(score=scores).write_parquet(TARGET, compression_level=22, statistics=False)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
