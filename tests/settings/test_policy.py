import numpy as np
import pytest

import fairreport as fr
from fairreport.errors import InputError
from fairreport.report.style import TEMPLATES
from fairreport.settings.setup import Setup, read_policy_file


@pytest.mark.parametrize(
    "settings, message",
    [
        ({"max_distanse": 0.1}, 'Did you mean "max_distance"'),
        ({"max_distance": -1}, "`max_distance`.*greater than 0"),
        ({"max_distance": float("nan")}, "`max_distance`"),
        ({"alpha": 0.95}, "`alpha`.*less than 0.5"),
        ({"p": 0.5}, "`p`"),
        ({"threshold": "mean"}, '"median"'),
        ({"score_range": (10, 1)}, "lowest score"),
        ({"score_range": "01"}, "two numbers"),
        ({"method": "bootstrap"}, "'guarded', 'clt' or 'proved'"),
        ({"exclude": "race=Other"}, "a reason"),
    ],
)
def test_a_wrong_setting_is_named(settings, message):
    with pytest.raises(InputError, match=message):
        fr.Policy(**settings)


def test_a_float32_threshold_means_its_shortest_decimal():
    assert fr.Policy(threshold=np.float32(0.7)).threshold == 0.7


@pytest.mark.parametrize(
    "content, message",
    [
        ("treshold = 0.5", 'Did you mean "threshold"'),
        ('[colums]\nscore = "x"', 'Did you mean "columns"'),
        ('[columns]\nscoer = "x"', 'Did you mean "score"'),
        ('score = "x"', r"under the heading \[columns\]"),
        ("[columns]\nthreshold = 0.5", "at the top"),
        ("threshold = 0,5", "line 1"),
        ("schema_version = 9", "Upgrade"),
    ],
)
def test_a_wrong_policy_file_is_explained(tmp_path, content, message):
    (tmp_path / "p.toml").write_text(content)
    with pytest.raises(InputError, match=f"p.toml.*{message}"):
        read_policy_file(tmp_path / "p.toml")


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "cp1252"])
def test_a_policy_file_round_trips(tmp_path, encoding):
    settings = {"group": ["sex", "é"], "score": "x", "score_range": (1, 10), "decimal": ","}
    setup = Setup().updated(
        {**settings, "reference": {"é": 'a "b"'}, "exclude": "sex=10:30: too few"}
    )
    (tmp_path / "p.toml").write_text(setup.to_toml(), encoding)
    assert read_policy_file(tmp_path / "p.toml") == setup


def test_keywords_override_the_file(adult):
    audit = fr.audit(adult, policy=TEMPLATES / "policies" / "probability.toml", max_distance=0.2)
    assert (audit.policy.max_distance, audit.policy.threshold) == (0.2, 0.5)


@pytest.mark.parametrize(
    "path", sorted((TEMPLATES / "policies").glob("*.toml")), ids=lambda p: p.name
)
def test_the_example_policies_name_their_columns(path):
    assert read_policy_file(path).columns.group
