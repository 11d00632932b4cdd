"""The last section: method, p-values and provenance."""

from collections.abc import Iterator, Sequence
from typing import Any

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.findings import Comparison, Finding, NamedFinding, PaperTest, Verdict
from fairreport.report.document import (
    Block,
    Bullets,
    Cell,
    Facts,
    Heading,
    Paragraph,
    Section,
    TableBlock,
)
from fairreport.report.sections.details import estimate_cell, pair_cell, side_by_side, verdict_cell
from fairreport.report.truncation import WIDE_TABLES_CAP, choose_comparisons, is_measured, rest_note
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.report.wording.findings import confidence
from fairreport.report.wording.rounding import (
    ABSENT,
    ERROR_RATE,
    Rounder,
    distance_rounder,
    distance_setting,
    format_plain,
    long_date,
    percent,
    pvalue,
    ratio_band,
    ratio_rounder,
)
from fairreport.report.wording.terms import (
    METHODS,
    in_printed_units,
    measure_name,
    order_name,
    setting_name,
)
from fairreport.report.wording.translation import Phrase, Plural, join_sentences, say, say_as
from fairreport.report.wording.words import people, safe_text, size_heading
from fairreport.settings.columns import as_entries


def appendix(certificate: CertificateRecord) -> Section:
    parts = (method_section(audit, certificate) for audit in certificate.audits)
    return Section(say("Technical appendix"), tuple(b for part in parts for b in part.blocks))


def method_section(audit: AuditRecord, certificate: CertificateRecord) -> Section:
    chosen = choose_comparisons(audit, filter(is_measured, audit.all_comparisons), WIDE_TABLES_CAP)
    blocks: list[Block] = []
    if chosen.rest:
        only = say("The tables below are for the comparisons of most concern.")
        blocks.append(Paragraph(join_sentences(only, rest_note(chosen)), quiet=True))
    blocks += [*_tests_tables(audit, chosen.shown), *_further_intervals(audit, chosen.shown)]
    if audit.scale and not audit.design and chosen.shown:
        blocks.append(_predictability_table(audit, chosen.shown))
    blocks += [Heading(say("Method")), *_explanation(audit)]
    if audit.caveats:
        blocks.append(all_caveats(audit))
    blocks += [Heading(say("Provenance")), _provenance(audit, certificate)]
    return Section(say("Method, p-values and provenance"), tuple(blocks))


def all_caveats(audit: AuditRecord) -> Bullets:
    sentences = tuple(caveat_sentence(audit, caveat, most_names=50) for caveat in audit.caveats)
    return Bullets(say("All caveats"), sentences)


def _explanation(audit: AuditRecord) -> list[Paragraph]:
    rule = say(
        "Each test starts by assuming that the gap is at or beyond the limit, and needs evidence "
        "to say otherwise. A finding is within when its one-sided {level} bounds are inside the "
        "limit, so too little data gives inconclusive, never within.",
        level=confidence(audit),
    )
    correction = Plural(
        "It is outside when a bound is beyond the limit, with the {risk} risk of error divided by "
        "{divisor} to allow for {count} test.",
        "It is outside when a bound is beyond the limit, with the {risk} risk of error divided by "
        "{divisor} to allow for {count} tests.",
    )
    outside = correction(
        count=audit.tests, risk=percent(audit.policy.alpha), divisor=max(2, audit.tests)
    )
    picked = any(
        attribute.reference_picked and len(attribute.groups) > 2 for attribute in audit.attributes
    )
    pairs = say("That counts every pair where the data picked the reference.") if picked else ""
    overall = say("The audit is outside if any finding is, and within only if all are.")
    paragraphs = [Paragraph(join_sentences(rule, outside, pairs, overall), say("Verdicts."))]
    if audit.scale:
        distance = say(
            "The Wasserstein distance lines up both groups from lowest score to highest and "
            "averages the gaps, in score units."
        )
        # The published test is printed beside every method's own.
        methods = (METHODS[name]() for name in dict.fromkeys(("clt", audit.method.name)))
        paragraphs.append(
            Paragraph(
                join_sentences(distance, *_trim_and_log_methods(audit), *methods), say("Scores.")
            )
        )
    outcomes = say(
        "The impact ratio, or disparate impact (DI), is the group’s favorable rate divided by the "
        "reference’s. The balanced error rate (BER) is the error of guessing a person’s group from "
        "the outcome. Both have the exact melded intervals of Fay, Proschan and Brittain (2015)."
    )
    paragraphs.append(Paragraph(outcomes, say("Outcomes.")))
    if audit.design:
        paragraphs.append(
            Paragraph(
                say("“How the data were allowed for” says where this audit departs from that.")
            )
        )
    return paragraphs


def _test_cells(finding: Finding, rounder: Rounder, alpha: float) -> tuple[Cell, ...]:
    decided = Cell(ABSENT)
    if finding.verdict is not Verdict.NOT_ASSESSED:
        decided = verdict_cell("", finding, rounder)
    two_sided = rounder.span(finding.interval) or ABSENT
    return decided, Cell(pvalue(finding.pvalue, alpha)), Cell(two_sided)


def _paper_cells(paper: PaperTest | None, rounder: Rounder, alpha: float) -> tuple[Cell, Cell]:
    """Show the interval and the p-value of the published large-sample test."""
    if paper is None:
        return Cell(ABSENT), Cell(ABSENT)
    outcomes = {True: say_as("test", "passes"), False: say_as("test", "does not pass"), None: ""}
    return Cell(rounder.span(paper.interval)), Cell(
        pvalue(paper.pvalue, alpha), outcomes[paper.rejected]
    )


def _tests_tables(audit: AuditRecord, comparisons: Sequence[Comparison]) -> Iterator[TableBlock]:
    alpha, rounder, level = audit.policy.alpha, distance_rounder(audit), confidence(audit)
    meaning = say(
        "A p-value below {alpha} is evidence of being within the limit. No verdict rests on a "
        "two-sided interval.",
        alpha=format_plain(alpha),
    )
    head = (
        say("Comparison"),
        say("Bounds that decided"),
        say("p-value"),
        say("Two-sided {level} interval", level=level),
    )
    rows = tuple(
        (
            pair_cell(audit, comparison),
            *_test_cells(comparison.distance, rounder, alpha),
            *_paper_cells(comparison.distance.paper, rounder, alpha),
        )
        for comparison in comparisons
        if comparison.distance and comparison.distance.interval
    )
    proved = [c.distance.proved_bound for c in comparisons if c.distance and c.distance.interval]
    if rows:
        # Translators: "paper" marks the published large-sample test.
        paper = say("{level} interval (paper)", level=level), say("p-value (paper)")
        title = say("Equivalence tests of the distance {order}", order=order_name(audit.policy.p))
        methods = say(
            "The last two columns are the published large-sample method, and the others the "
            "method “{method}”.",
            method=audit.method.name,
        )
        columns: tuple[str, ...] = (*head, *paper)
        if audit.method.name != "proved" and any(proved):
            columns = (*columns[:-2], say("Proved upper bound"), *columns[-2:])
            cells = (Cell(rounder.high(bound)) for bound in proved)
            rows = tuple((*r[:-2], cell, *r[-2:]) for r, cell in zip(rows, cells, strict=True))
            methods = join_sentences(
                methods, say("The proved bound is one-sided, and decides nothing.")
            )
        yield TableBlock(title, columns, rows, join_sentences(meaning, methods))
    rows = tuple(
        (
            pair_cell(audit, comparison),
            *_test_cells(comparison.impact_ratio, ratio_rounder(audit), alpha),
        )
        for comparison in comparisons
    )
    if audit.outcome.chosen and rows:
        yield TableBlock(say("Equivalence tests of the impact ratio"), head, rows, meaning)


def _further_intervals(audit: AuditRecord, comparisons: Sequence[Comparison]) -> list[TableBlock]:
    """Tabulate the further limits' two-sided intervals, which no other section shows."""

    def cell(finding: NamedFinding) -> Cell:
        scaled, rounder = in_printed_units(audit, finding)
        return Cell(rounder.span(scaled.interval) or ABSENT)

    limited = [comparison for comparison in comparisons if comparison.limited_findings]
    columns = [
        (measure_name(audit, findings[0]), [*map(cell, findings)])
        for findings in zip(*(comparison.limited_findings for comparison in limited), strict=True)
    ]
    title = say("Two-sided {level} intervals for the further limits", level=confidence(audit))
    names = say("Comparison"), [pair_cell(audit, comparison) for comparison in limited]
    return side_by_side(title, names, columns, say("Gaps are in percentage points."), most=5)


def _predictability_table(audit: AuditRecord, comparisons: Sequence[Comparison]) -> TableBlock:
    any_rule = any(comparison.any_rule_error_rate is not None for comparison in comparisons)
    rows = tuple(
        (
            pair_cell(audit, comparison),
            estimate_cell(comparison.balanced_error_rate, ERROR_RATE),
            estimate_cell(comparison.best_cutoff_error_rate, ERROR_RATE),
            *[_any_rule_cell(comparison)] * any_rule,
        )
        for comparison in comparisons
    )
    head = [say("Comparison"), say("From the outcome"), say("From the best cutoff")]
    head += [say("From the best rule")] * any_rule
    note = say(
        "At 0.5 nothing is revealed about the group, and at 0 or 1 everything is. "
        "None of these is the model’s accuracy."
    )
    return TableBlock(say("Balanced error rate of guessing the group"), tuple(head), rows, note)


def _any_rule_cell(comparison: Comparison) -> Cell:
    estimate = ERROR_RATE.point(comparison.any_rule_error_rate)
    return Cell(estimate, ERROR_RATE.span(comparison.any_rule_interval))


def _list_settings(settings: dict[str, Any]) -> str:
    def written(value: Any) -> str:
        if isinstance(value, bool):
            return say_as("a setting", "yes") if value else say_as("a setting", "no")
        value = as_entries(value) if isinstance(value, dict) else value
        return safe_text(", ".join(value) if isinstance(value, list) else str(value))

    return "; ".join(
        say("{place}: {text}", place=setting_name(key), text=written(value))
        for key, value in settings.items()
    )


def _signed_policy(audit: AuditRecord) -> str:
    if not (signed := audit.signed_policy):
        return ""
    return say(
        "Signed by {signer}, and timestamped by {authority} on {date} (UTC). The audit followed "
        "its limits, columns and choice of rows. The timestamp shows that the policy existed by "
        "then. It does not show that nobody had seen the data, or that no other policy was signed.",
        signer=safe_text(signed.signer),
        authority=safe_text(signed.authority),
        date=long_date(signed.time.date()),
    )


def _privacy(audit: AuditRecord) -> str:
    if audit.audited_with in ("0.1.0", "0.2.0"):
        return say("Figures that could give away a few people’s values were not withheld.")
    fewest, sentences = audit.policy.fewest_shown, []
    if fewest > 1:
        rule = Phrase(
            "A figure is withheld if it would give away the values of fewer than {fewest}."
        )
        sentences.append(rule(fewest=people(fewest)))
    if audit.ll144:
        sentences.append(
            say("The tables of Local Law 144 are the exception, as that rule demands.")
        )
    if audit.scale:
        sentences.append(say("Histograms and percentiles are in steps of five people."))
    return join_sentences(*sentences)


def _provenance(audit: AuditRecord, certificate: CertificateRecord) -> Facts:
    policy, method, rows = audit.policy, audit.method, audit.rows
    limit = band = say("no limit")
    if policy.max_distance:
        limit = say("below {limit}", limit=distance_setting(policy, policy.max_distance))
    if audit.outcome.chosen:
        band = ratio_band(policy)
    limits = Phrase("distance {order}: {limit}; impact ratio: {band}")
    software = Phrase("{program}; audited with version {version}; method {method}")
    facts = {
        say("Limits"): limits(order=order_name(policy.p), limit=limit, band=band),
        say_as("the audit’s rules", "Policy"): say(
            "risk of error {risk}; groups of {size} or more; at most {share} of values missing",
            risk=percent(policy.alpha),
            size=policy.min_group_size,
            share=percent(policy.max_missing_share),
        ),
        say("Signed policy"): _signed_policy(audit),
        say("Policy digest"): audit.signed_policy.digest if audit.signed_policy else "",
        say("Columns"): _list_settings(audit.columns.changed()),
        say("Reading options"): _list_settings(audit.reading.changed()),
        say("Model"): safe_text(certificate.model or ""),
        say("Data source"): safe_text(certificate.data_source or ""),
        size_heading(audit): say("{read} read, {used} used", read=rows.read, used=rows.used),
        say("Data digest")
        if audit.digest_of == "values"
        else say("Digest of group sizes"): audit.digest,
        say("Software"): software(
            program=safe_text(certificate.generator),
            method=method.name,
            version=audit.audited_with,
        ),
        say_as("the data behind the certificate", "Record"): say(
            "This file carries every number at full precision, as JSON. It holds no rows."
        ),
        say("Privacy"): _privacy(audit),
        say("Spreadsheet"): say(
            "The issuer, or anyone with fairreport, can make every table in full from this file."
        ),
    }
    return Facts(tuple((key, value) for key, value in facts.items() if value))


def _trim_and_log_methods(audit: AuditRecord) -> Iterator[str]:
    """Say how a trim or the log scale changes how the distance is computed."""
    if audit.policy.trim:
        yield say(
            "It is trimmed, as Munk and Czado propose: {share} of each group is left out "
            "at each end.",
            share=percent(audit.policy.trim),
        )
    if audit.policy.scale == "log":
        yield say("The gaps are averaged between logarithms, and then stated as a percentage.")
