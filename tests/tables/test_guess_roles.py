import pytest

from fairreport.settings.columns import Columns
from fairreport.tables.read.opening import open_table
from fairreport.tables.suggestions import preview_columns, propose_columns


@pytest.mark.parametrize(
    "table, expected",
    [
        (
            {"id": [1, 2, 3], "Gender": [*"FMF"], "riskScore": [3, 5, 7]},
            {"group": "Gender", "score": "riskScore"},
        ),
        (
            {"team": [*"abb"], "x": ["0,5", "0,25", ""], "y": [0, 1, 1]},
            {"group": "team", "score": "x"},
        ),
        (
            {"race": [*"abb"], "hired": [1, 0, 1], "n": [3, 4, 5]},
            {"group": "race", "decision": "hired"},
        ),
        (
            {"race": [*"ab"], "hired": [12, 30], "applicants": [50, 60]},
            {"group": "race", "selected": "hired", "total": "applicants"},
        ),
        ({"sex": [*"FMF"], "x": [0.1, 0.2, 0.3], "z": [0.5, 0.6, 0.7]}, {"group": "sex"}),
    ],
)
def test_columns_are_proposed(table, expected):
    assert propose_columns(preview_columns(open_table(table)), Columns()) == Columns(**expected)
