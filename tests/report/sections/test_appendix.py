"""The one technical appendix, the two levels of detail, and the length of a certificate."""

import io
import re

import numpy as np
import pypdf
import pytest
from scipy.stats import wasserstein_distance

import fairreport as fr
from fairreport.datasets import adult
from fairreport.report.build import build_document
from fairreport.report.document import Bullets, Card, Facts, TableBlock
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.report.wording.words import without_advice
from tests import cases
from tests.regulations.ll144.applicants import STAGES, applicants
from tests.report import large, outputs
from tests.review.lender import MODELS, PARTS, POLICY, borrowers


def sections(certificate, detail="standard"):
    return build_document(certificate.record.model_copy(update={"detail": detail})).sections


def blocks(section, kind):
    return [block for block in section.blocks if isinstance(block, kind)]


def words(*parts):
    html = outputs.blocks_fragment([block for section in parts for block in section.blocks])
    return " ".join(outputs.page_words(html).split())


def pages(certificate):
    return len(pypdf.PdfReader(io.BytesIO(certificate.to_pdf())).pages)


def hiring(**settings):
    return fr.certify(
        fr.audit_stages(applicants(), stage=STAGES, group=["sex", "race"], **settings)
    )


def test_the_demo_has_at_most_four_pages():
    audit = fr.audit(adult.load_adult(), **adult.EXAMPLE_SETTINGS)
    assert pages(fr.certify(audit, system=adult.EXAMPLE_SYSTEM)) <= 4


@pytest.mark.parametrize("profile", [{}, {"profile": "nyc-ll144"}], ids=["plain", "nyc-ll144"])
def test_three_stages_of_hiring_have_at_most_ten_pages(profile):
    assert pages(hiring(**profile)) <= 10


def test_a_lenders_review_has_at_most_twelve_pages():
    random = np.random.default_rng(3)
    data = borrowers(4000)
    data = data.with_columns(
        year=random.integers(2024, 2027, 4000), tier=random.integers(3, size=4000)
    )
    common = {"label": "repaid", "max_error_gap": 0.1, **POLICY}
    latest = {"where": "year=2026", **common}
    parts = [
        fr.audit(data, score="champion", **latest),
        fr.audit(data, score="champion", control="tier", **latest),
        fr.explain(data, score="champion", contributions=PARTS, **latest),
        fr.compare(data, scores=MODELS, **latest),
        fr.trend(data, over="year", score="champion", **common),
    ]
    assert pages(fr.certify(parts)) <= 12


def test_the_table_has_the_distance_both_tests_and_the_ratio_and_error_rate():
    data = cases.scores_by_group(["Women", "Men"], 800, [-0.5, 0])
    women, men = data["score"][:800], data["score"][800:]
    own, other = np.mean(women >= 0.5), np.mean(men >= 0.5)
    (table,) = blocks(sections(fr.certify(cases.audit_of(data, reference="Men")))[-1], TableBlock)
    row = dict(zip(table.head, table.rows[0], strict=True))
    assert table.head[1:4] == ("W₁", "p-value (W₁)", "p-value (paper)")
    assert float(row["W₁"].text) == pytest.approx(wasserstein_distance(women, men), abs=5e-4)
    assert float(row["DI"].text) == pytest.approx(own / other, abs=5e-3)
    assert float(row["BER"].text) == pytest.approx((own + 1 - other) / 2, abs=6e-4)
    assert all(" to " in row[name].detail for name in ("W₁", "p-value (paper)", "DI", "BER"))


def test_several_audits_share_one_method_and_lose_no_note_or_digest():
    certificate = hiring()
    appendix = sections(certificate)[-1]
    text = words(appendix)
    assert [t.title for t in blocks(appendix, TableBlock)] == [f"{s}: Statistics" for s in STAGES]
    for once in ("Each equivalence test", "random sample", "the issuer chose", "audited with"):
        assert text.count(once) == 1
    assert "Wasserstein" not in text
    notes = [(part.title, item) for part in blocks(appendix, Bullets) for item in part.items]
    assert len(notes) == len(dict.fromkeys(item for _, item in notes))
    for stage, audit in zip(STAGES, certificate.record.audits, strict=True):
        own = {item for title, item in notes if title == "Notes" or f"“{stage}”" in title}
        with without_advice():
            assert own == {caveat_sentence(audit, caveat, 50) for caveat in audit.caveats}
        assert text.count(audit.digest) == 1


def test_a_pass_needs_only_the_appendix_unless_full_detail_is_wanted():
    certificate = cases.certificate("within")
    assert [section.title for section in sections(certificate)] == ["Technical appendix"]
    groups, appendix = sections(certificate, "full")
    assert len(blocks(groups, Card)[0].plots) == 2
    assert {"W₂", "Proved upper bound"} <= set(blocks(appendix, TableBlock)[1].head)


@pytest.mark.parametrize(("limit", "proved"), [(0.045, False), (0.05, True)])
def test_the_appendix_says_whether_the_proved_bound_confirms_a_pass(limit, proved):
    data = cases.scores_by_group(["A", "B"], 600, 0)
    audit = cases.audit_of(data, threshold=None, max_distance=limit, score_range=(0, 1))
    assert audit.verdict is fr.Verdict.WITHIN
    assert (audit.comparisons[0].distance.proved_bound < limit) == proved
    appendix = sections(fr.certify(audit))[-1]
    assert ("also within the limit by a bound" in words(appendix)) == proved
    assert ("does not confirm it" in words(appendix)) != proved
    assert dict(blocks(appendix, Facts)[0].items)["Range of scores"] == "0 to 1"


@pytest.mark.slow
def test_every_comparison_that_is_outside_is_named_and_full_detail_cuts_nothing():
    certificate = fr.certify(fr.audit(large.crossed(20), group=["office", "team"], **large.LIMITS))
    comparisons = certificate.record.audit.all_comparisons
    (table,) = blocks(sections(certificate)[-1], TableBlock)
    marked = {row[0].text for row in table.rows if row[0].badge}
    outside = [pair.group for pair in comparisons if pair.verdict is fr.Verdict.OUTSIDE]
    assert len(outside) > len(marked)
    assert all(name in marked or f"{name} compared" in table.note for name in outside)
    full = sections(certificate, "full")
    assert len(blocks(full[-1], TableBlock)[0].rows) == len(comparisons)
    assert sum(len(blocks(section, Card)) for section in full) == len(comparisons)


@pytest.mark.parametrize("detail", ["standard", "full"])
@pytest.mark.parametrize(
    "settings", [{"selection_tests": True, "by": "region"}, {"control": "region"}], ids=str
)
def test_without_a_cutoff_no_section_invents_one(detail, settings):
    data = cases.scores_by_group(["Women", "Men", ""], [900, 900, 60], [-0.8, 0, 0])
    random = np.random.default_rng(4)
    data |= {"repaid": random.random(1860) < data["score"], "region": ["N", "S"] * 930}
    audit = cases.audit_of(data, threshold=None, label="repaid", **settings)
    *body, appendix = sections(fr.certify(audit), detail)
    assert not re.findall(r"(?i)median|favou?r|\bratios?\b|wrong denial", words(*body))
    assert not re.findall(r"median|\bDI\b|favorable rate", words(appendix))
    plots = [plot for section in body for card in blocks(section, Card) for plot in card.plots]
    assert plots and all(plot.cutoff is None for plot in plots)
