import inspect

import fairreport as fr
from scripts.reference_page import page
from tests.manual.pages import ROOT

SAVED = (ROOT / "docs" / "reference.md").read_text("utf-8")


def test_the_page_is_that_of_the_code():
    assert page() == SAVED, "Run: python scripts/reference_page.py > docs/reference.md"
    assert "- `trim`: The share of ranks" in SAVED and "`keygen(" in SAVED


def test_each_setting_has_one_row():
    settings = SAVED.partition("### Parts of a review")[0]
    names = {*inspect.signature(fr.audit).parameters, *inspect.signature(fr.certify).parameters}
    own = {"data", "estimator", "features", "policy", "settings", "audit", "previous"}
    for name in names - own - {"particulars"}:
        assert settings.count(f"\n| `{name}` |") == 1, name
    assert "| `alpha` | `--alpha NUMBER` | `0.05` |" in settings
