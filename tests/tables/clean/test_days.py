import polars as pl
import pytest

from fairreport.tables.clean.filtering import iso_days


@pytest.mark.parametrize(
    "texts, days",
    [
        (["3/4/2026", "13/04/2026 09:30"], ["2026-04-03", "2026-04-13"]),
        (["3/4/2026", "4/13/2026"], ["2026-03-04", "2026-04-13"]),
        (["03.04.2026", " 31.12.2025", None], ["2026-04-03", "2025-12-31", None]),
        (["2026-04-03T09:30", "2026/4/3"], ["2026-04-03", "2026-04-03"]),
        (["03/04/2026", "2026-04-13"], [None, "2026-04-13"]),
        (["13/04/2026", "04/13/2026"], [None, None]),
        (["31/02/2026", "31/01/26", "2026-13-01", "soon"], [None] * 4),
    ],
)
def test_day_and_month_are_never_guessed(texts, days):
    assert iso_days(pl.Series(texts)).to_list() == days
