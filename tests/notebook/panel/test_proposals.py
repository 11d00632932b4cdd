"""The panel asks about what it proposes from a table's values."""

import numpy as np

from tests.notebook.panel.screen import Screen
from tests.tables.test_guess_roles import SCORE, SEX, YES_NO, shares


def test_probabilities_are_asked_about_and_their_counts_are_called_estimates():
    screen = Screen({**SCORE, **SEX, **shares("bisg_white", "bisg_black")})
    assert "The panel took “bisg_white”, “bisg_black”" in screen.text
    assert "counts are estimates" in screen.text
    assert not screen.click("No, leave them out").panel.audit.record.columns.group_probabilities


def test_an_exposure_and_a_yes_or_no_beside_a_score_count_only_once_they_are_chosen():
    table = {**SCORE, **SEX, "exposure": np.linspace(1, 0.5, 200), "status": YES_NO}
    untouched = Screen(table).panel.audit.record.columns
    assert (untouched.weight, untouched.decision) == (None, None)
    chosen = Screen(table).click("Use “exposure”", "Use “status”").panel.audit.record.columns
    assert (chosen.weight, chosen.decision) == ("exposure", "status")


def test_a_decision_that_only_its_values_suggest_is_asked_about():
    assert "The panel took “status”, by its values alone" in Screen({**SEX, "status": YES_NO}).text
