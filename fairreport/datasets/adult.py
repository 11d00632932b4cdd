"""An extract of UCI Adult: Becker and Kohavi (1996), doi:10.24432/C5XW20, CC BY 4.0."""

from pathlib import Path
from typing import Any, Literal

import polars as pl

from fairreport.errors import InputError, quoted
from fairreport.keywords import checks_keywords

CREDIT = "UCI Adult (Becker and Kohavi, 1996; CC BY 4.0)"
EXAMPLE_SYSTEM = "Example: income model on UCI Adult"
EXAMPLE_SETTINGS: dict[str, Any] = {
    "score": "score",
    "group": ("sex", "race"),
    "reference": {"sex": "Male", "race": "White"},
    "intersections": False,
    "threshold": 0.5,
    "lower_is_better": False,
    "max_distance": 0.05,
}


@checks_keywords
def load_adult(split: Literal["train", "test", "all"] = "test") -> pl.DataFrame:
    """Load people from the 1994 US census, each with a model's score for earning over $50,000.

    The score is that of an unpenalized logistic regression on the first five columns, fitted on
    the train split.

    Parameters
    ----------
    split : {"test", "train", "all"}, default "test"
        Which people to load.

    Returns
    -------
    polars.DataFrame
        The columns are age, education_num, capital_gain, capital_loss, hours_per_week, sex, race,
        income, split and score.

    Examples
    --------
    >>> load_adult().shape
    (16281, 10)
    """
    if split not in ("train", "test", "all"):
        raise InputError(f'`split` is {quoted(split)}. Pass "train", "test" or "all".')
    people = pl.read_parquet(Path(__file__).with_name("adult.parquet").read_bytes())
    return people if split == "all" else people.filter(pl.col("split") == split)
