"""The verdict's words name who is affected, and agree with the rows beneath them."""

import pytest
import scipy.stats

import fairreport as fr
from fairreport.report.build import build_document
from fairreport.report.sections.front_page import summary
from fairreport.report.sections.strata import all_strata_table
from fairreport.report.sections.verdict import banner
from tests.engine.test_verdicts import V, rates
from tests.report import large, outputs

APART = {"White": (8000, 20000), "Black": (6800, 20000), "Hispanic": (9200, 20000)}
EVEN = dict.fromkeys(APART, (8000, 20000))


def by_job(jobs, **settings):
    rows = [(job, name, k, n) for job, groups in jobs.items() for name, (k, n) in groups.items()]
    table = dict(zip(("job", "g", "k", "n"), map(list, zip(*rows, strict=True)), strict=True))
    return fr.audit(table, group="g", by="job", selected="k", total="n", **settings)


def box(audit):
    verdict = banner(audit.record)
    return " ".join(
        [
            verdict.sentence,
            *(f"{paragraph.lead} {paragraph.text}" for paragraph in verdict.paragraphs),
        ]
    )


@pytest.mark.parametrize("black", [(30, 100), (0, 10), (58, 100)])
def test_the_comparison_of_most_concern_is_not_the_largest_or_the_noisiest(black):
    groups = {"Asian": (80, 200), "White": (144, 400), "Black": black, "Other": (4, 12)}
    audit = by_job({"Clerk": groups, "Driver": groups}, reference="Asian")
    assert [stratum.audit.verdict for stratum in audit.record.strata] == [V.INCONCLUSIVE] * 2
    assert [row[2].text for row in all_strata_table(audit.record).rows] == ["Black"] * 2
    assert f"is {100 * black[0] // black[1]}% for Black and 40% for Asian" in box(
        rates(groups, reference="Asian")
    )


def test_a_claim_about_pairs_explains_each_row_that_reads_otherwise():
    audit = rates({"White": (4000, 8000), "Black": (750, 1500), "Other": (14, 20)})
    assert [comparison.verdict for comparison in audit.comparisons] == [V.WITHIN, V.INCONCLUSIVE]
    assert "too few people to tell for g “Other”." in str(audit)

    audit = rates({"White": (750, 1500), "Black": (450, 900), "Other": (32, 50)})
    assert {comparison.verdict for comparison in audit.comparisons} == {V.INCONCLUSIVE}
    assert "too few people to tell for g “Other”." in str(audit)
    assert "Compared with each other, White and Black are within the limits." in str(audit)

    audit = rates(
        {"White": (4000, 8000), "Black": (720, 1500), "Asian": (130, 300), "Other": (140, 290)}
    )
    assert [
        comparison.group for comparison in audit.comparisons if comparison.verdict is not V.WITHIN
    ] == ["Asian"]
    assert "too few people to tell for Asian." in str(audit)
    # Other is within beside White, but that is only one of its pairs.
    assert "Compared with each other, White and Black are within the limits." in str(audit)


def test_two_groups_far_apart_are_named_wherever_within_is_said():
    said = "Between Black and Hispanic the ratio is about 0.74, beyond the limit."
    apart, even = (rates(groups, reference="White") for groups in (APART, EVEN))
    in_one_job = by_job({"Clerk": APART, "Driver": EVEN}, reference="White")
    for audited in (apart, in_one_job, [even, apart]):
        certificate = fr.certify(audited)
        assert certificate.verdict is V.WITHIN
        assert said in " ".join(outputs.prose(build_document(certificate.record).summary))
        assert said in str(certificate)
        assert said in " ".join(outputs.letter(certificate.record).render("txt").split())
    assert "In job Clerk: Between Black" in str(in_one_job) and "beyond" not in str(even)


def test_with_strata_it_names_the_groups_the_figure_and_the_next_step():
    thin = {"White": (20, 40), "Black": (12, 40)}
    pooled = by_job({f"J{n}": thin for n in range(12)})
    page = summary(pooled.record)
    assert "Black and White differ by more than the limit allows." in str(pooled)
    assert page.forest.title.endswith("everyone together") and "a ratio of 0.60 (" in box(pooled)
    assert page.also_found.items[0] == "By job: inconclusive for J0, J1 and 10 more."
    # Every job has the same gap, so holding the job equal would explain nothing.
    assert page.next_step.text.startswith("Find out what causes the gap")

    jobs = {"Clerk": {"White": (6000, 10000), "Black": (600, 1000)}}
    jobs["Driver"] = {"White": (600, 2000), "Black": (3000, 10000)}
    assert "(--control)" in summary(by_job(jobs).record).next_step.text

    jobs = {"Clerk": {"White": (500, 1000), "Black": (250, 1000)}, "Driver": EVEN}
    hidden = by_job(jobs, reference="White")
    assert "In job “Clerk”: With 95% confidence, Black and White differ" in str(hidden)
    assert "a ratio of 0.50 (" in box(hidden)
    assert summary(hidden.record).next_step.text.startswith("Start with job “Clerk”.")


@pytest.mark.parametrize(("hired", "is_clear"), [(108, True), (130, False)])
def test_a_gap_that_only_the_correction_puts_in_doubt_is_not_called_noise(hired, is_clear):
    groups = {"Black": (hired, 300), "White": (140, 300)}
    groups |= {f"Group {n}": (9000, 20000) for n in range(11)}
    pvalue = scipy.stats.fisher_exact([[hired, 300 - hired], [140, 160]]).pvalue
    assert (pvalue < 0.05) == is_clear and pvalue / 2 > 0.05 / 12
    said = " ".join(outputs.prose(summary(rates(groups, reference="White").record)))
    assert ("12 comparisons" in said) is is_clear
    assert "too few people to tell for Black" in said and "settle it" not in said


def test_the_terminal_gives_each_of_many_strata_two_lines():
    lines = outputs.terminal(large.certificate("40 strata").record).splitlines()
    starts = [index for index, line in enumerate(lines) if line.startswith("REQ-")]
    assert len(starts) == 40 and starts[-1] - starts[0] == 2 * 39 and len(lines) < 140
