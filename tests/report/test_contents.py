import pytest

from fairreport.report.build import SECTIONS, build_document, sections
from fairreport.report.wording.words import without_advice
from fairreport.report.writers.notebook import blocks_fragment
from tests.report import outputs

every_row = pytest.mark.parametrize("row", SECTIONS.values(), ids=SECTIONS)


def reaching(row):
    records = [record for record in map(outputs.record, outputs.NAMES) if row.applies(record.audit)]
    assert records, "Add a certificate with this section to outputs.NAMES."
    return records


@every_row
def test_a_section_has_content_and_stands_once_in_the_certificate(row):
    for record in reaching(row):
        with without_advice():
            presented = list(row.present(record.audit, lambda record=record: record))
        in_certificate = build_document(record).chapters[0].sections
        assert presented
        for section in presented:
            title = "Audit 1: " * bool(record.further_audits) + section.title
            assert [printed.blocks for printed in in_certificate if printed.title == title] == [
                section.blocks
            ]
            assert section.title and section.blocks


@every_row
def test_a_section_can_be_laid_out_alone(row):
    record = reaching(row)[0]
    for section in row.present(record.audit, lambda: record):
        words = outputs.page_words(blocks_fragment(section.blocks))
        assert words.strip() and "{" not in words


@every_row
def test_a_section_is_repeated_for_each_stratum_only_if_its_row_says_so(row):
    record = outputs.record("tiers" if row is SECTIONS["categories"] else "everything")
    titles = [section.title for section in sections(record.audit, lambda: record)]
    example = record if row.applies(record.audit) else reaching(row)[0]
    title = next(iter(row.present(example.audit, lambda: example))).title
    assert (f"{title} (region: North)" in titles) == row.per_stratum


def test_the_order_is_the_released_one():
    record = outputs.record("everything")
    repeated = ["Selection rates and classical tests", "Errors by group"]
    repeated += ["The impact ratio at every cutoff", "People of unknown group"]
    assert [section.title for section in sections(record.audit, lambda: record)] == [
        "New York City Local Law 144: summary of results",
        "The groups by group",
        *repeated,
        "The audit for each region",
        *(f"{title} (region: {name})" for name in ("North", "South") for title in repeated),
        "Hypothetical: what repair would do",
        "Method, p-values and provenance",
    ]
