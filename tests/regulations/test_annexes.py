import json
import re
from pathlib import Path

import numpy as np
import polars as pl
import pytest
from scipy import stats
from statsmodels.stats.contingency_tables import Table2x2

import fairreport as fr
from fairreport.errors import InputError
from fairreport.notebook.panel.setting_changes import kind_of
from fairreport.regulations.annexes import REGULATIONS, annex_section
from fairreport.report.build import build_document
from fairreport.report.document import Card, TableBlock
from fairreport.report.wording.translation import use_language
from fairreport.settings.annex import ITEMS
from fairreport.stats.classical_tests import denial_odds_ratio
from tests import cases
from tests.notebook.panel.screen import Screen
from tests.oracle import first_contradiction
from tests.report import outputs
from tests.review.lender import MODELS, PARTS, POLICY, borrowers

DATA = pl.DataFrame(cases.scores_by_group(["A", "B"], [150, 400], [-0.5, 0]))


def audited(profile, **settings):
    return cases.audit_of(DATA, profile=profile, reference="B", **settings)


def annex(certificate):
    return annex_section(certificate.record.audit, certificate.record).blocks


def words(certificate):
    return " ".join(outputs.page_words(outputs.blocks_fragment(annex(certificate))).split())


def test_the_rules_and_the_record_agree_on_the_items():
    assert {name: tuple(rule.items) for name, rule in REGULATIONS.items()} == ITEMS


@pytest.mark.parametrize("profile", REGULATIONS)
def test_an_annex_changes_no_finding_and_brings_nothing_of_local_law_144(profile):
    audit, plain = audited(profile, intersections=False), audited(None)
    assert audit.to_frame().equals(plain.to_frame()) and audit.caveats == plain.caveats
    assert not audit.record.ll144
    assert not re.search("compli|conform", words(fr.certify(audit)), re.I)


@pytest.mark.parametrize("profile", REGULATIONS)
def test_an_item_is_open_until_the_issuer_states_it(profile, tmp_path):
    first, second, *_ = keys = ITEMS[profile]
    audit = audited(profile)
    assert f"{len(keys)} of {len(keys)} items are open" in words(fr.certify(audit))
    given = fr.certify(audit, annex={first: "See <b>memo</b> 7.", second: " "})
    loaded = fr.load(given.save(tmp_path / "c.json"))
    opened = [block.title.endswith("(open)") for block in annex(loaded) if isinstance(block, Card)]
    assert opened == [False] + [True] * (len(keys) - 1)
    assert "The issuer states: See <b>memo</b> 7." in words(loaded)
    assert "open" not in words(fr.certify(audit, annex=dict.fromkeys(keys, "Done.")))


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"monitorng": "Monthly."}, "monitoring"),
        ({"proxies": "None."}, "ny-dfs"),
        ({"metrics": 3}, "should be text"),
        ({"metrics": "x" * 2001}, "2,000"),
        ("absent.toml", "cannot be read"),
    ],
)
def test_a_statement_that_would_be_lost_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        fr.certify(audited("eu-ai-act"), annex=given)


def test_statements_come_from_a_file_at_the_shell(command, tmp_path, capsys):
    DATA.write_csv(tmp_path / "d.csv")
    (tmp_path / "annex.toml").write_text('schedule = "Each quarter."')
    flags = ["--score", "score", "--group", "group", "--profile", "ny-dfs"]
    command("audit", tmp_path / "d.csv", *flags, "--annex", tmp_path / "annex.toml")
    assert "The issuer states: Each quarter." in capsys.readouterr().out


def test_an_annex_points_only_to_what_the_certificate_holds():
    settings = {"score": "champion", "profile": "ny-dfs", **POLICY}
    explained = fr.certify(fr.explain(borrowers(), contributions=PARTS, **settings))
    assert "See the section “What drives the gap”" in words(explained)
    assert "No other model was compared" in words(explained)
    assert "What drives the gap" not in words(fr.certify(explained.audit))


def test_the_annex_says_when_the_limits_were_changed_after_a_verdict():
    tuned = audited("eu-ai-act", tuned_on=audited(None).digest, tuned="max_distance")
    assert "changed after a verdict" in words(fr.certify(tuned))


def test_the_measures_agree_with_statsmodels_and_scipy():
    found = audited("ny-dfs").comparisons[0].selection
    own, other = (DATA.filter(group=name)["score"].to_numpy() for name in "AB")
    table = Table2x2([[sum(scores < 0.5), sum(scores >= 0.5)] for scores in (own, other)])
    odds, effect = found.denial_odds_ratio, found.marginal_effect
    assert odds.estimate == pytest.approx(table.oddsratio)
    assert (odds.interval.low, odds.interval.high) == pytest.approx(table.oddsratio_confint())
    gap = np.mean(own < 0.5) - np.mean(other < 0.5)
    error = np.hypot(*(stats.sem(scores < 0.5) for scores in (own, other)))
    assert effect.estimate == pytest.approx(gap)
    wald = gap - 1.96 * error, gap + 1.96 * error
    assert (effect.interval.low, effect.interval.high) == pytest.approx(wald, abs=0.012)
    assert (found.t, found.t_pvalue) == pytest.approx(stats.ttest_ind(other, own, equal_var=False))


@pytest.mark.parametrize("settings", [{}, {"lower_is_better": True}, {"decision": "hired"}])
def test_t_has_the_sign_of_the_marginal_effect_beside_it(settings):
    source = {"score": "score", "threshold": 0.5} if "decision" not in settings else {}
    data = DATA.with_columns(hired=pl.col("score") >= 0.5)
    audit = fr.audit(data, group="group", reference="B", profile="ny-dfs", **source, **settings)
    (table,) = (block for block in annex(fr.certify(audit)) if isinstance(block, TableBlock))
    is_favored = "lower_is_better" in settings
    assert [cell.text.startswith("−") for cell in table.rows[0][3:]] == [is_favored] * 2


def test_in_german_a_supplied_item_does_not_read_as_outstanding():
    stated = dict.fromkeys(ITEMS["ny-dfs"], "Siehe Vermerk.")
    with use_language("de"):
        said = words(fr.certify(audited("ny-dfs"), annex=stated))
    assert "Gegenstand der Erklärung:" in said and not re.search("zu ergänzen|[Oo]ffen", said)


def test_an_empty_cell_leaves_the_odds_ratio_open_on_its_side(tmp_path):
    assert denial_odds_ratio((20, 20, 10, 20), 0.05)[:2] == (0, 0)
    assert denial_odds_ratio((10, 20, 20, 20), 0.05)[2] == np.inf
    for hired in ([0, 30], [30, 30], [0, 0], [30, 10]):
        counts = {"sex": ["F", "M"], "n": [30, 30], "hired": hired}
        audit = fr.audit(counts, group="sex", total="n", selected="hired", profile="ny-dfs")
        assert "Odds ratio" in words(fr.load(fr.certify(audit).save(tmp_path / "c.json")))


def test_the_oracle_catches_an_edited_odds_ratio(tmp_path):
    content = json.loads(fr.certify(audited("ny-dfs")).to_json())
    content["audit"]["comparisons"][0]["selection"]["denial_odds_ratio"]["estimate"] *= 0.99
    (tmp_path / "c.json").write_text(json.dumps(content))
    assert first_contradiction(fr.load(tmp_path / "c.json").record)


def test_a_control_that_explains_the_gap_takes_the_marginal_effect_to_zero():
    rows = [("A", "x", 1, 60), ("A", "x", 0, 240), ("A", "y", 1, 80), ("A", "y", 0, 20)]
    rows += [("B", "x", 1, 20), ("B", "x", 0, 80), ("B", "y", 1, 240), ("B", "y", 0, 60)]
    data = pl.DataFrame(rows, schema=["group", "tier", "approved", "n"], orient="row")
    columns = {"group": "group", "decision": "approved", "count": "n", "control": "tier"}
    audit = fr.audit(data, **columns, reference="B", profile="ny-dfs")
    tables = [block for block in annex(fr.certify(audit)) if isinstance(block, TableBlock)]
    assert [[cell.text for cell in table.rows[0][1:4]] for table in tables] == [
        ["65.0%", "3.45", "30.0 points"],
        ["65.0%", "1.00", "0.0 points"],
    ]


def test_with_weights_the_annex_says_which_tests_are_missing():
    weighted = DATA.with_columns(w=1 + pl.int_range(pl.len()) % 3)
    said = words(fr.certify(cases.audit_of(weighted, weight="w", profile="ny-dfs")))
    assert "are not given" in said and "as the audit weighted" in said and "Welch" not in said


@pytest.mark.slow
def test_the_panel_adds_an_annex_and_stays_an_audit_of_scores():
    screen = Screen(DATA, score="score", group="group", threshold=0.5, profile="eu-ai-act")
    assert not screen.alert and kind_of(screen.panel._panel_state.values) == "scores"
    assert "Annex: the EU AI Act" in screen.click("Details").text


@pytest.mark.slow
def test_a_search_for_alternatives_is_cited_and_every_number_recomputes(tmp_path):
    borrowers().write_parquet(tmp_path / "d.parquet")
    settings = {"scores": MODELS, "label": "repaid", "profile": "ny-dfs", **POLICY}
    certificate = fr.certify(fr.compare(tmp_path / "d.parquet", **settings))
    assert "See the section “Other models”" in words(certificate)
    path = certificate.save(tmp_path / "c.json")
    assert fr.delivery.verify(path, data=tmp_path / "d.parquet").recomputed


def test_the_eu_annex_cites_the_amended_act_and_takes_a_statement_on_article_4a(tmp_path):
    given = fr.certify(audited("eu-ai-act"), annex={"sensitive_data": "See assessment 12."})
    loaded = fr.load(given.save(tmp_path / "c.json"))
    assert "as amended by Regulation (EU) 2026/1744" in words(loaded)
    assert "10(5)" not in words(loaded)
    (card,) = (b for b in annex(loaded) if isinstance(b, Card) and "Article 4a" in b.title)
    said = " ".join(outputs.page_words(outputs.blocks_fragment([card])).split())
    assert re.findall(r"\(([a-z])\)", said) == list("abcdef")
    assert "The issuer states: See assessment 12." in said and "(open)" not in said


def test_a_certificate_from_before_article_4a_shows_that_item_as_open():
    stored = fr.load(Path(cases.__file__).parent / "fixtures/v2/audits/eu-ai-act/certificate.json")
    assert "Article 4a: sensitive data used to detect bias (open)" in words(stored)


def test_without_a_cutoff_the_insurance_annex_has_no_denials_and_tests_the_scores():
    certificate = fr.certify(audited("ny-dfs", threshold=None))
    (table,) = (block for block in annex(certificate) if isinstance(block, TableBlock))
    own, other = (DATA.filter(group=name)["score"].to_numpy() for name in "AB")
    assert table.head[1:] == ("Standardized mean difference", "Welch’s t")
    assert table.rows[0][2].text == f"{stats.ttest_ind(other, own, equal_var=False).statistic:.2f}"
    assert not re.search("favorable|Denial rate|ratio on page one", words(certificate))


def pointed_to(certificate):
    """The titles that the annexes point to, each checked against the certificate's sections."""
    titles = {section.title for section in build_document(certificate.record).sections}
    # With several audits, a section's title starts with that of its audit.
    titles |= {title.partition(": ")[2] for title in titles if certificate.record.further_audits}
    named = set(re.findall("See the section “(.*?)”", words(certificate)))
    assert named <= titles
    return named


@pytest.mark.parametrize("profile", REGULATIONS)
@pytest.mark.parametrize("threshold", [0.5, None])
@pytest.mark.parametrize("detail", ["standard", "full"])
@pytest.mark.parametrize("design", [{"what_if_repair": True}, {"weight": "w"}], ids=str)
@pytest.mark.slow
def test_every_section_that_an_annex_names_is_in_the_certificate(
    profile, threshold, detail, design
):
    row = pl.int_range(pl.len())
    labeled = DATA.with_columns(repaid=row % 3 > 0, w=1 + row % 2)
    settings = {"label": "repaid", "favorable_label": True, **design}
    audit = cases.audit_of(labeled, profile=profile, threshold=threshold, **settings)
    named = pointed_to(fr.certify(audit, detail=detail))
    assert "Technical appendix" in named or profile == "ny-dfs"


@pytest.mark.slow
def test_the_annexes_of_a_whole_review_point_to_each_of_its_sections():
    data, named = borrowers().with_columns(year=2024 + pl.col("w")), set()
    for profile in REGULATIONS:
        settings = {"label": "repaid", "profile": profile, **POLICY}
        latest = {"where": "year=2027", **settings}
        found = [
            fr.compare(data, scores=MODELS, **latest),
            fr.explain(data, score="champion", contributions=PARTS, **latest),
            fr.trend(data, over="year", score="champion", **settings),
        ]
        named |= pointed_to(fr.certify(found, previous=fr.certify(found[0].audits["fairer"])))
    assert named == {
        *("Other models", "What drives the gap", "The gap over time", "Technical appendix"),
        *("Since the last certificate", "Errors by group", "Selection rates and classical tests"),
    }
