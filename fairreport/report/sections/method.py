"""The technical appendix: every comparison's statistics, the notes, the method and provenance."""

import math
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.findings import (
    Comparison,
    Estimate,
    Finding,
    Interval,
    PaperTest,
    Verdict,
)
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
from fairreport.report.sections.details import estimate_cell, pair_cell, side_by_side
from fairreport.report.sections.front_page import audit_title
from fairreport.report.sections.largest_gap import has_no_limit
from fairreport.report.truncation import (
    Chosen,
    LengthCap,
    by_concern,
    is_full_detail,
    is_measured,
    rest_note,
    split_kept,
)
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.report.wording.findings import pair_name
from fairreport.report.wording.rounding import (
    ABSENT,
    ERROR_RATE,
    Rounder,
    distance_rounder,
    distance_setting,
    format_plain,
    format_range,
    long_date,
    percent,
    pvalue,
    ratio_band,
    ratio_rounder,
    with_unit,
)
from fairreport.report.wording.scope import reading_statement
from fairreport.report.wording.terms import (
    METHODS,
    in_printed_units,
    measure_name,
    order_name,
    setting_name,
)
from fairreport.report.wording.translation import Phrase, Plural, join_sentences, say, say_as
from fairreport.report.wording.words import (
    badge,
    has_outcome,
    join_list,
    people,
    safe_text,
    size_heading,
)
from fairreport.settings.columns import as_entries

T = TypeVar("T")
_Column = tuple[str, list[Cell]]
_ROWS_CAP = LengthCap(24, 16)
_MOST_NAMED = 50


def appendix(certificate: CertificateRecord) -> Section:
    """Make the one appendix, which says once whatever the audits share."""
    audits = _by_title(certificate)
    blocks: list[Block] = []
    for title, audit in audits.items():
        name = say("{place}: {text}", place=title, text=say("Statistics"))
        blocks += statistics_tables(
            audit, name if certificate.further_audits else say("Statistics")
        )
    for titles, notes in _shared(audits, _notes).items():
        heading = say("Notes on {subject}", subject=_quoted(titles))
        blocks.append(
            Bullets(say("Notes") if len(titles) == len(audits) else heading, tuple(notes))
        )
    blocks += [Heading(say("Method")), *_method(audits)]
    blocks += [Heading(say("Provenance")), _provenance(audits, certificate)]
    return Section(say("Technical appendix"), tuple(blocks))


def _by_title(certificate: CertificateRecord) -> dict[str, AuditRecord]:
    """Key the audits by their titles, with their numbers if two titles are the same."""
    titles = [audit_title(audit, title) for title, audit in certificate.titled_audits]
    if len(set(titles)) < len(titles):
        titles = [f"{number}. {title}" for number, title in enumerate(titles, 1)]
    return dict(zip(titles, certificate.audits, strict=True))


def _shared(
    audits: dict[str, AuditRecord], items_of: Callable[[AuditRecord], Iterable[T]]
) -> dict[tuple[str, ...], list[T]]:
    """Group the audits' items by the titles of the audits that have them, the commonest first."""
    owners = defaultdict(list)
    for title, audit in audits.items():
        for item in dict.fromkeys(items_of(audit)):
            owners[item].append(title)
    groups = defaultdict(list)
    for item, titles in sorted(owners.items(), key=lambda entry: -len(entry[1])):
        groups[tuple(titles)].append(item)
    return groups


def _quoted(titles: Sequence[str]) -> str:
    return join_list((say("“{text}”", text=title) for title in titles), len(titles))


def _notes(audit: AuditRecord) -> Iterator[str]:
    yield from (caveat_sentence(audit, caveat, _MOST_NAMED) for caveat in audit.caveats)
    yield from filter(None, [_proof_sentence(audit)])


def all_caveats(audit: AuditRecord) -> Bullets:
    return Bullets(say("Notes"), tuple(_notes(audit)))


def _proof_sentence(audit: AuditRecord) -> str:
    """Say whether a pass on the distance also holds by the proved bound."""
    limit, parts = audit.policy.max_distance, (audit, *(stratum.audit for stratum in audit.strata))
    if not (limit and audit.scale and audit.verdict is Verdict.WITHIN):
        return ""
    if audit.method.name == "proved":
        return say("The bounds on the distance are proved for every distribution in the range.")
    judged = [c.distance for part in parts for c in part.comparisons if c.verdict is Verdict.WITHIN]
    if all(distance and (distance.proved_bound or math.inf) < limit for distance in judged):
        return say(
            "Each group’s distance from its reference is also within the limit by a bound that is "
            "proved for every distribution in the range."
        )
    return say(
        "The pass on the distance rests on the method “{method}”. The stricter bound that is "
        "proved for every distribution does not confirm it.",
        method=audit.method.name,
    )


def statistics_tables(audit: AuditRecord, title: str) -> list[TableBlock]:
    """Tabulate the estimates and tests of an audit's comparisons, and of those in its strata."""
    by = safe_text(audit.columns.by or "")
    parts = [("", audit), *((f"{by}: {safe_text(s.name)}", s.audit) for s in audit.strata)]
    measured = [
        _Row(where, part, comparison)
        for where, part in parts
        for comparison in part.all_comparisons
        if is_measured(comparison) or comparison.verdict is Verdict.OUTSIDE
    ]
    # A stratum's comparisons get rows only after those of everyone together.
    rank = {
        id(c): place
        for _, part in parts
        for place, c in enumerate(by_concern(part, part.all_comparisons))
    }
    ranked = sorted(
        measured,
        key=lambda row: (
            row.comparison.verdict is not Verdict.OUTSIDE,
            bool(row.where),
            rank[id(row.comparison)],
        ),
    )
    chosen = split_kept(measured, ranked[: _ROWS_CAP.size(audit, len(ranked))])
    if not chosen.shown:
        return []
    names = say("Comparison"), [row.name_cell() for row in chosen.shown]
    pairs = [row.comparison for row in chosen.shown]
    note = _rest_by_name(chosen.rest)
    tables = side_by_side(title, names, list(_main_columns(audit, pairs)), note, most=7)
    further = list(_further_columns(audit, pairs)) if is_full_detail() else []
    return tables + side_by_side(say("{title}, continued", title=title), names, further)


class _Row(NamedTuple):
    where: str
    """Its stratum, if it is in one."""
    part: AuditRecord
    comparison: Comparison

    def name_cell(self) -> Cell:
        cell = pair_cell(self.part, self.comparison)
        outside = badge(Verdict.OUTSIDE) if self.comparison.verdict is Verdict.OUTSIDE else None
        return Cell(cell.text, "\n".join(filter(None, [cell.detail, self.where])), outside)

    def name(self) -> str:
        return pair_name(self.part, self.comparison) + f" ({self.where})" * bool(self.where)


def _rest_by_name(rest: Sequence[_Row]) -> str:
    """Count the comparisons that have no row, and name those that are outside."""
    outside = [row.name() for row in rest if row.comparison.verdict is Verdict.OUTSIDE]
    named = say("Outside the limit: {names}.", names=join_list(outside, _MOST_NAMED))
    counted = rest_note(Chosen((), tuple(row.comparison for row in rest)))
    return join_sentences(counted, named * bool(outside))


def _two_sided(estimate: Estimate | None, rounder: Rounder) -> Cell:
    """Show an estimate over its two-sided interval, without the verdict that may not rest on it."""
    if isinstance(estimate, Finding):
        estimate = estimate.model_copy(update={"limit": None})
    return estimate_cell(estimate, rounder)


def _paper_cell(paper: PaperTest | None, rounder: Rounder, alpha: float) -> Cell:
    return (
        Cell(pvalue(paper.pvalue, alpha), rounder.span(paper.interval)) if paper else Cell(ABSENT)
    )


def _error_rate(pair: Comparison) -> Estimate:
    """Return the BER of guessing the group from the result, using every category that it has."""
    variation = pair.variation
    if not (variation and variation.estimate is not None and variation.interval):
        return pair.balanced_error_rate
    low, high = variation.interval.low or 0, variation.interval.high
    interval = Interval(low=0 if high is None else (1 - high) / 2, high=(1 - low) / 2)
    return Estimate(estimate=(1 - variation.estimate) / 2, interval=interval)


def _main_columns(audit: AuditRecord, pairs: Sequence[Comparison]) -> Iterator[_Column]:
    alpha, rounder = audit.policy.alpha, distance_rounder(audit)
    if audit.scale:
        order, distances = order_name(audit.policy.p), [pair.distance for pair in pairs]
        yield order, [_two_sided(distance, rounder) for distance in distances]
        if audit.policy.max_distance:
            head = say("p-value ({measure})", measure=order)
            yield head, [Cell(pvalue(d.pvalue if d else None, alpha)) for d in distances]
        if any(papers := [d.paper if d else None for d in distances]):
            # Translators: "paper" marks the published large-sample test.
            yield say("p-value (paper)"), [_paper_cell(paper, rounder, alpha) for paper in papers]
    if has_outcome(audit):
        yield "DI", [_two_sided(pair.impact_ratio, ratio_rounder(audit)) for pair in pairs]
        if audit.outcome.chosen:
            head = say("p-value ({measure})", measure="DI")
            yield head, [Cell(pvalue(pair.impact_ratio.pvalue, alpha)) for pair in pairs]
        yield "BER", [estimate_cell(_error_rate(pair), ERROR_RATE) for pair in pairs]
    others = [{finding.measure: finding for finding in pair.other_findings} for pair in pairs]
    for measure, first in others[0].items():
        if first.limit is not None or first.kind.needs_categories:
            cells = [
                estimate_cell(*in_printed_units(audit, row[measure]))
                if measure in row
                else Cell(ABSENT)
                for row in others
            ]
            yield measure_name(audit, first), cells


def _further_columns(audit: AuditRecord, pairs: Sequence[Comparison]) -> Iterator[_Column]:
    """Yield the columns that only full detail has, as far as they hold anything."""
    rounder = distance_rounder(audit)
    distances = [pair.distance for pair in pairs]
    columns = {
        "W₁": [
            estimate_cell(d.w1 if d else None, rounder) for d in distances if audit.policy.p != 1
        ],
        "W₂": [
            estimate_cell(d.w2 if d else None, rounder) for d in distances if audit.policy.p != 2
        ],
        say("W₁ against + in favor"): [
            Cell(" + ".join(rounder.point(part) for _, part in pair.split or ()) or ABSENT)
            for pair in pairs
        ],
        say("Proved upper bound"): [
            Cell(rounder.high(d.proved_bound) if d and d.proved_bound is not None else ABSENT)
            for d in distances
        ],
        say("BER at the best cutoff"): [
            estimate_cell(pair.best_cutoff_error_rate, ERROR_RATE) for pair in pairs
        ],
        say("BER of the best rule"): [
            Cell(
                ERROR_RATE.point(pair.any_rule_error_rate), ERROR_RATE.span(pair.any_rule_interval)
            )
            for pair in pairs
        ],
    }
    yield from (item for item in columns.items() if any(cell.text != ABSENT for cell in item[1]))
    # Strata have their own bands of scores, so they could not share these columns.
    if not audit.strata:
        for findings in zip(*(pair.limited_findings for pair in pairs), strict=True):
            cells = [_two_sided(*in_printed_units(audit, finding)) for finding in findings]
            yield measure_name(audit, findings[0]), cells


def _method(audits: dict[str, AuditRecord]) -> Iterator[Paragraph]:
    """Write each paragraph that applies to any audit, with each of its sentences once."""
    topics: dict[str, Callable[[AuditRecord], Iterable[str]]] = {
        say("Verdicts."): _on_verdicts,
        say("Scores."): _on_scores,
        say("Outcomes."): _on_outcomes,
        say("Errors."): _on_errors,
        say("Evidence."): _on_design,
    }
    for lead, sentences_of in topics.items():
        sentences = dict.fromkeys(s for audit in audits.values() for s in sentences_of(audit))
        if sentences:
            yield Paragraph(join_sentences(*sentences), lead)
    sample = say(
        "The data are taken to be a random sample of the people whom the system scores. Nothing "
        "is shown about any one person, or about other groups, periods or cutoffs."
    )
    several = say(
        "Each audit’s risk of error is its own, and the issuer chose which audits to include."
    )
    yield Paragraph(join_sentences(sample, several * (len(audits) > 1)), say("Scope."))


def _on_verdicts(audit: AuditRecord) -> Iterator[str]:
    yield say(
        "Each equivalence test assumes that the gap is at or beyond the limit, so too little data "
        "gives inconclusive, never within. A finding is within only if its p-value is below the "
        "risk of error, which puts its one-sided bounds inside the limit. It is outside if a bound "
        "is beyond the limit with that risk divided among the tests. These bounds are the likely "
        "range of a verdict. The other ranges, such as those of the main statistics above, are "
        "two-sided intervals, and decide nothing."
    )
    yield say("The audit is outside if any finding is, and within only if all are.")
    if any(a.reference_picked and len(a.groups) > 2 for a in audit.attributes):
        yield say("Where the data picked the comparison group, every pair counts as a test.")


def _on_errors(audit: AuditRecord) -> Iterator[str]:
    if audit.amounts or audit.policy.max_auc_gap:
        yield say(
            "Mean errors and the AUC are bounded from each person’s influence on them, with one "
            "more person of the least convenient value in each group. The risk of error is known "
            "from simulation, not from a proof."
        )


def _on_scores(audit: AuditRecord) -> Iterator[str]:
    if not audit.scale:
        return
    yield say(
        "The gap is the Wasserstein distance: both groups are lined up from lowest score to "
        "highest, and W₁ averages the differences. Higher orders, such as W₂, give large "
        "differences more weight."
    )
    if is_full_detail():
        yield say("W₁ is split by whether the group scores worse or better at a rank.")
    yield from _trim_and_log_methods(audit)
    yield METHODS[audit.method.name]()
    if any(pair.distance and pair.distance.paper for pair in audit.comparisons):
        yield say(
            "“Paper” marks the p-value and interval of del Barrio, Gordaliza and Loubes (2019), "
            "arXiv:1807.06796."
        )


def _on_outcomes(audit: AuditRecord) -> Iterator[str]:
    if has_outcome(audit):
        yield say(
            "The ratio is the disparate impact (DI): the group’s favorable rate divided by the "
            "comparison group’s."
        )
    if has_outcome(audit) or is_full_detail():
        yield say(
            "The balanced error rate (BER) is the error of guessing a person’s group from their "
            "result. At 0.5 nothing is revealed. It is not the model’s accuracy."
        )
    if has_outcome(audit) and not audit.design:
        yield say("Counts have the exact melded intervals of Fay, Proschan and Brittain (2015).")
    if audit.outcome.categories:
        yield say("The gap between categories is the total variation distance.")


def _on_design(audit: AuditRecord) -> Iterator[str]:
    columns = audit.columns
    if columns.control:
        yield say(
            "To hold factors equal, the comparison group is weighted to the group’s mix of them."
        )
    if columns.weight or columns.person or columns.control:
        yield say(
            "With weights, IDs or factors held equal, the bounds come from each person’s influence "
            "on the estimate, and allow for one more heavy person in each group. Their error rates "
            "are known from simulation."
        )
    if columns.ranked_within:
        yield say(
            "The comparison group is weighted to the group’s mix of lists. The bounds come from "
            "each list’s influence on the estimate, and from that of anyone on several lists. They "
            "allow for one more list that goes wholly one way. Their error rates are known from "
            "simulation. The exposure of a rank is 1 / log₂(1 + rank)."
        )
    if columns.group_probabilities:
        yield say(
            "Weighting people by their probabilities is right if the score depends on the "
            "probabilities and not on the group. The linear estimate, a regression on them, is "
            "right in the opposite case. Findings and plots show the first, with bounds that span "
            "both. Their error rates are known from simulation."
        )


def _list_settings(settings: dict[str, Any]) -> list[str]:
    def written(value: Any) -> str:
        if isinstance(value, bool):
            return say_as("a setting", "yes") if value else say_as("a setting", "no")
        value = as_entries(value) if isinstance(value, dict) else value
        return safe_text(", ".join(value) if isinstance(value, list) else str(value))

    return [
        say("{place}: {text}", place=setting_name(key), text=written(value))
        for key, value in settings.items()
    ]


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


def _range_of_scores(audit: AuditRecord) -> str:
    if not audit.scale:
        return ""
    if not audit.scale.range:
        return say("Not stated")
    ends = (with_unit(format_plain(end), audit.policy.unit) for end in audit.scale.range)
    span = format_range(*ends)
    return span if audit.scale.range_source == "declared" else say("{range} (assumed)", range=span)


def _limits(audit: AuditRecord) -> Iterator[str]:
    policy = audit.policy
    if policy.max_distance and audit.scale:
        limit = say("below {limit}", limit=distance_setting(policy, policy.max_distance))
        yield say("{place}: {text}", place=order_name(policy.p), text=limit)
    if audit.outcome.chosen:
        yield say("{place}: {text}", place="DI", text=ratio_band(policy))
    yield say(
        "risk of error {risk}; groups of {size} or more; at most {share} of values missing",
        risk=percent(policy.alpha),
        size=policy.min_group_size,
        share=percent(policy.max_missing_share),
    )


def _facts(audit: AuditRecord, generator: str) -> Iterator[tuple[str, str]]:
    """Yield an audit's provenance in small pieces, so that other audits can share some."""
    tests = Plural(
        "{count} test, so the risk for outside is divided by {divisor}",
        "{count} tests, so the risk for outside is divided by {divisor}",
    )
    if has_no_limit(audit):
        tests = Plural(
            "{count} test, so the risk of showing a gap by chance is divided by {divisor}",
            "{count} tests, so the risk of showing a gap by chance is divided by {divisor}",
        )
    software = Phrase("{program}; audited with version {version}; method {method}")
    digest = say("Data digest") if audit.digest_of == "values" else say("Digest of group sizes")
    facts = {
        say("How it was read"): [reading_statement(audit)],
        say("Range of scores"): [_range_of_scores(audit)],
        say_as("the audit’s rules", "Policy"): [
            *_limits(audit),
            tests(audit.tests, divisor=max(2, audit.tests)) * bool(audit.tests),
        ],
        say("Signed policy"): [_signed_policy(audit)],
        say("Policy digest"): [audit.signed_policy.digest if audit.signed_policy else ""],
        say("Columns"): _list_settings(audit.columns.changed()),
        say("Reading options"): _list_settings(audit.reading.changed()),
        size_heading(audit): [
            say("{read} read, {used} used", read=audit.rows.read, used=audit.rows.used)
        ],
        digest: [audit.digest],
        say("Software"): [
            software(program=generator, method=audit.method.name, version=audit.audited_with)
        ],
        say("Privacy"): [_privacy(audit)],
    }
    return ((key, value) for key, values in facts.items() for value in values if value)


def _provenance(audits: dict[str, AuditRecord], certificate: CertificateRecord) -> Facts:
    """List what all audits share, and then what differs under the titles of those it is for."""
    common: list[tuple[str, str]] = []
    differing: list[tuple[str, str]] = []
    generator = safe_text(certificate.generator)
    for titles, pieces in _shared(audits, lambda audit: _facts(audit, generator)).items():
        keys = dict.fromkeys(key for key, _ in pieces)
        facts = [(key, "; ".join(text for k, text in pieces if k == key)) for key in keys]
        if len(titles) == len(audits):
            common = facts
        else:
            texts = (say("{place}: {text}", place=k, text=v.removesuffix(".")) for k, v in facts)
            differing.append((_quoted(titles), ". ".join(texts)))
    whole = {
        say("Model"): safe_text(certificate.model or ""),
        say("Data source"): safe_text(certificate.data_source or ""),
        say_as("the data behind the certificate", "Record"): say(
            "This file carries every figure as JSON, from which fairreport makes the full "
            "spreadsheet. It holds no rows."
        ),
    }
    return Facts((*common, *(fact for fact in whole.items() if fact[1]), *differing))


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
