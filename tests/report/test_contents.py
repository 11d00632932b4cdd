import pytest

from fairreport.report.build import SECTIONS, build_document, sections
from fairreport.report.truncation import full_detail
from fairreport.report.wording.words import without_advice
from tests.report import outputs

every_row = pytest.mark.parametrize("row", SECTIONS.values(), ids=SECTIONS)


def reaching(row):
    records = [record for record in map(outputs.record, outputs.NAMES) if row.applies(record.audit)]
    assert records, "Add a certificate with this section to outputs.NAMES."
    return records


@every_row
@pytest.mark.slow
def test_a_section_has_content_and_stands_once_in_the_certificate(row):
    for record in reaching(row):
        with without_advice(), full_detail():
            presented = list(row.present(record.audit, lambda record=record: record))
        printed = build_document(record.model_copy(update={"detail": "full"})).sections
        if record.further_audits:
            assert all(section.blocks in (part.blocks for part in printed) for section in presented)
            continue
        assert presented
        for section in presented:
            found = [part.blocks for part in printed if part.title == section.title]
            assert found == [section.blocks] * bool(section.blocks)
    assert any(
        section.title and section.blocks
        for record in reaching(row)
        for section in row.present(record.audit, lambda record=record: record)
    )


@every_row
def test_a_section_can_be_laid_out_alone(row):
    record = reaching(row)[0]
    for section in row.present(record.audit, lambda: record):
        words = outputs.page_words(outputs.blocks_fragment(section.blocks))
        assert words.strip() and "{" not in words


@every_row
def test_a_section_is_repeated_for_each_stratum_only_if_its_row_says_so(row):
    record = next((r for r in reaching(row) if r.audit.strata), outputs.record("everything"))
    titles = [section.title for section in sections(record.audit, lambda: record)]
    example = record if row.applies(record.audit) else reaching(row)[0]
    title = next(iter(row.present(example.audit, lambda: example))).title
    assert (f"{title} (region: North)" in titles) == row.per_stratum


def test_the_order_is_the_released_one():
    record = outputs.record("everything")
    repeated = ["Selection rates and classical tests", "Errors by group"]
    repeated += ["The ratio at every cutoff", "People of unknown group"]
    assert [section.title for section in sections(record.audit, lambda: record)] == [
        "New York City Local Law 144: summary of results",
        "The groups by group",
        *repeated,
        "The audit for each region",
        *(f"{title} (region: {name})" for name in ("North", "South") for title in repeated),
        "Hypothetical: what repair would do",
    ]
