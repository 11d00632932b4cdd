"""Page one: the verdict, the plot, what else was found, what was not tested, and what to do."""

from collections.abc import Iterable, Iterator
from dataclasses import replace
from typing import NamedTuple, get_args

from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.findings import Verdict
from fairreport.report.document import Banner, Bullets, Facts, Forest, Highlight, Paragraph, Summary
from fairreport.report.sections.forest_plot import forest_plot
from fairreport.report.sections.labels import label_verdicts
from fairreport.report.sections.largest_gap import has_no_limit, other_shown_gaps
from fairreport.report.sections.strata import strata_verdicts
from fairreport.report.sections.verdict import (
    ISSUERS_CHOICES,
    banner,
    choices_behind_pass,
    deciding_part,
    is_repeated_in_finest,
    limits_of_pass,
    next_step,
    verdict_line,
)
from fairreport.report.truncation import (
    LengthCap,
    by_concern,
    main_comparison,
    names_by_verdict,
    strata_by_concern,
)
from fairreport.report.wording.caveats import caveat_sentence
from fairreport.report.wording.findings import alternative, capitalized, outcome_phrase, pair_name
from fairreport.report.wording.rounding import distance_rounder, long_date, percent, ratio_rounder
from fairreport.report.wording.translation import (
    Phrase,
    Plural,
    format_integer,
    join_sentences,
    say,
    say_count,
)
from fairreport.report.wording.words import (
    badge,
    group_name,
    has_outcome,
    headline_badge,
    join_list,
    people_or_ids,
    safe_text,
    score_name,
)
from fairreport.settings.caveat_codes import LeftOutCode

# For the verdict, the lines on reviews, the notes and the next step together.
_MOST_WORDS = 185
_ON_A_SCREEN = LengthCap(40, 16)
_ON_PAPER, _BESIDE_HIGHLIGHTS = LengthCap(10, 8), LengthCap(4, 3)
_UNTESTED = (
    *get_args(LeftOutCode),
    *("no_cutoff", "no_favorable", "no_distance_limit", "one_sided", "merged_groups"),
)
# These change how any verdict is read, so they are never left to a later page.
_ESSENTIAL = (
    *ISSUERS_CHOICES,
    *("settings_corrected", "too_close", "clt_method", "side_assumed", "no_pass_mark"),
    *("no_cutoff", "rates_rounded", "intersections_untested", "unknown_group"),
)
# These only say how the figures were made, so even a pass can leave them to a later page.
_ROUTINE = (
    *("separate_rows", "counts_from_rates"),
    *("merged_spellings", "scores_rounded", "range_assumed", "near_cutoff", "sections_left_out"),
    *("threshold_unused", "unknown_values", "unmatched_reference"),
)
_AUDIT_COUNTS = {
    # Translators: this and the next three are the items of a list, and count audits.
    Verdict.OUTSIDE: Plural("{count} is outside the limit", "{count} are outside the limit"),
    Verdict.INCONCLUSIVE: Plural("{count} is inconclusive", "{count} are inconclusive"),
    Verdict.NOT_ASSESSED: Plural("{count} is not assessed", "{count} are not assessed"),
    Verdict.WITHIN: Plural("{count} is within the limit", "{count} are within the limit"),
}


class _Note(NamedTuple):
    text: str
    untested: bool = False
    """It says what was not tested, and not what was found."""
    essential: bool = True
    routine: bool = False


def summary(audit: AuditRecord, *, every_note: bool = True) -> Summary:
    """Make an audit's page one for a screen or a later page, which has room for its tables."""
    notes = list(_notes(audit)) if every_note else _that_fit(list(_notes(audit)), 0)
    tables = tuple(filter(None, [label_verdicts(audit), strata_verdicts(audit)]))
    page = _summary(audit, banner(audit), notes, next_step(audit), _ON_A_SCREEN)
    return replace(page, tables=tables)


def _summary(
    audit: AuditRecord, verdict: Banner, notes: list[_Note], step: str, cap: LengthCap
) -> Summary:
    return Summary(
        scope=_scope(audit),
        banner=verdict,
        forest=_plot(audit, cap),
        also_found=Bullets(say("Also found"), tuple(n.text for n in notes if not n.untested)),
        not_tested=Bullets(say("Not tested"), tuple(n.text for n in notes if n.untested)),
        next_step=Paragraph(step, say("What to do next.")),
    )


def leading_audit(certificate: CertificateRecord) -> int:
    """Return the index of the first audit that has the certificate's verdict."""
    return [audit.verdict for audit in certificate.audits].index(certificate.verdict)


def front_page(certificate: CertificateRecord, highlights: tuple[Highlight, ...]) -> Summary:
    """Make a certificate's page one, from the audit that gives it its verdict."""
    lead = leading_audit(certificate)
    title, audit = certificate.titled_audits[lead]
    cap = _BESIDE_HIGHLIGHTS if highlights else _ON_PAPER
    verdict, step = banner(audit), next_step(audit, certificate.audits)
    answers = (Paragraph(line.text, f"{line.title}.") for line in highlights if line.leads)
    verdict = replace(verdict, paragraphs=(*answers, *verdict.paragraphs))
    highlights = tuple(line for line in highlights if not line.leads)
    texts: list[Paragraph | Highlight] = [*verdict.paragraphs, *highlights]
    room = _MOST_WORDS - _words([verdict.sentence, step, *(part.text for part in texts)])
    notes = _that_fit([*_notes(audit), *_notes_of_other_audits(certificate, lead)], room)
    if certificate.further_audits:
        which = say("The figures here are for “{title}”.", title=audit_title(audit, title))
        whole = Paragraph(join_sentences(_count_of_verdicts(certificate), which), quiet=True)
        verdict = replace(verdict, paragraphs=(*verdict.paragraphs, whole))
    return replace(_summary(audit, verdict, notes, step, cap), highlights=highlights)


def _words(texts: Iterable[str]) -> int:
    return sum(len(text.split()) for text in texts)


def _that_fit(notes: list[_Note], room: int) -> list[_Note]:
    """Keep the essential notes, then others in order while there is room, and count the rest."""
    room -= _words(note.text for note in notes if note.essential)
    kept, cut = [], 0
    for note in (note for note in notes if not note.routine):
        room -= 0 if note.essential else _words([note.text])
        if note.essential or room >= 0:
            kept.append(note)
        else:
            cut += 1
    rest = Plural("The appendix has {count} more note.", "The appendix has {count} more notes.")
    return [*kept, _Note(rest(cut))] if cut else kept


def _notes(audit: AuditRecord) -> Iterator[_Note]:
    """Yield all that qualifies an audit's verdict besides the open doubts, the weightiest first."""
    yield from map(_Note, (*_other_verdicts(audit), *_unadjusted(audit), *_estimated_groups(audit)))
    yield from (_Note(text, essential=False) for text in other_shown_gaps(audit))
    for caveat in audit.caveats:
        said = caveat.code == "no_distance_limit" and has_no_limit(audit)
        said |= caveat.code in ISSUERS_CHOICES and audit.verdict is Verdict.WITHIN
        if not (said or caveat in audit.open_doubts or is_repeated_in_finest(audit, caveat)):
            routine = caveat.code in _ROUTINE
            essential = caveat.code in _ESSENTIAL or caveat in audit.doubts
            essential |= audit.verdict is Verdict.WITHIN and not routine
            text = caveat_sentence(audit, caveat)
            yield _Note(text, caveat.code in _UNTESTED, essential, routine)
    yield from (_Note(text, untested=True) for text in _skipped_rows(audit))
    if audit.columns.control:
        yield _Note(say("Whether the factors held equal are legitimate."), untested=True)
    never = say("Other groups, the model’s errors, why groups differ, or whether that is lawful.")
    if any(finding.limit and finding.kind.needs_labels for finding in audit.findings):
        never = say("Other groups, why groups differ, or whether that is lawful.")
    yield _Note(never, untested=True)


def _notes_of_other_audits(certificate: CertificateRecord, lead: int) -> Iterator[_Note]:
    """Yield what qualifies the other audits of a pass, since the pass rests on them too."""
    if certificate.verdict is not Verdict.WITHIN:
        return
    leading = certificate.audits[lead]
    said = {*(note.text for note in _notes(leading)), *choices_behind_pass(leading), ""}
    for index, (title, audit) in enumerate(certificate.titled_audits):
        limits = map(_Note, (join_sentences(*limits_of_pass(audit)), *choices_behind_pass(audit)))
        for note in (*limits, *_notes(audit)) if index != lead else ():
            if note.essential and note.text not in said:
                said.add(note.text)
                text = say("{place}: {text}", place=audit_title(audit, title), text=note.text)
                yield note._replace(text=text)


def _other_verdicts(audit: AuditRecord) -> Iterator[str]:
    """Say which other comparisons are outside, and which strata have which verdict."""
    part, stratum = deciding_part(audit)
    main = main_comparison(part)
    names = [
        group_name(part, comparison.attribute, comparison.group)
        if comparison in part.comparisons
        else pair_name(part, comparison)
        for comparison in by_concern(part, part.all_comparisons)
        if comparison.verdict is Verdict.OUTSIDE and comparison is not main
    ]
    if names:
        yield say_count(
            "{count} other comparison is outside too: {names}.",
            "{count} other comparisons are outside too: {names}.",
            len(names),
            names=join_list(names, 4),
        )
    if not audit.strata or audit.verdict is Verdict.WITHIN or has_no_limit(audit):
        return
    ranked = [(safe_text(s.name), s.audit.verdict) for s in strata_by_concern(audit)]
    column = safe_text(audit.columns.by or "")
    yield say("By {column}: {verdicts}.", column=column, verdicts=names_by_verdict(ranked, most=3))
    if stratum:
        yield say("Everyone together: {verdict}.", verdict=badge(audit.pooled.verdict).word)


def _unadjusted(audit: AuditRecord) -> Iterator[str]:
    """State the widest gap with nothing held equal, which adjusted figures put out of sight."""
    raw = [(pair, found) for pair in audit.comparisons if (found := alternative(pair, "raw"))]
    ratios = [(found.impact_ratio.estimate, pair) for pair, found in raw if has_outcome(audit)]
    gaps = [(found.distance.estimate, pair) for pair, found in raw if found.distance]
    if known := [(ratio, pair) for ratio, pair in ratios if ratio is not None]:
        ratio, pair = min(known, key=lambda item: min(item[0], 1 / (item[0] or 1)))
        yield say(
            "With nothing held equal, the ratio is {figure} for {pair}.",
            figure=ratio_rounder(audit).point(ratio),
            pair=pair_name(audit, pair),
        )
    elif known := [(gap, pair) for gap, pair in gaps if gap is not None]:
        gap, pair = max(known, key=lambda item: item[0])
        yield say(
            "With nothing held equal, the gap is {figure} for {pair}.",
            figure=distance_rounder(audit).point(gap),
            pair=pair_name(audit, pair),
        )


def _estimated_groups(audit: AuditRecord) -> Iterator[str]:
    if audit.design and audit.columns.group_probabilities:
        assumption = say(
            "Groups by {attribute} are not known, but estimated from probabilities.",
            attribute=join_list(map(safe_text, audit.columns.group_probabilities)),
        )
        allowance = say(
            "The verdict assumes that this hides at most {share} of a gap.",
            share=percent(audit.design.allowance or 0),
        )
        yield join_sentences(assumption, allowance * (audit.design.allowance is not None))


def _skipped_rows(audit: AuditRecord) -> list[str]:
    """Word the rows that were never read, which may be units, totals or people."""
    first = Plural(
        "Anyone in the {count} row that was skipped at the start of each table.",
        "Anyone in the {count} rows that were skipped at the start of each table.",
    )
    last = Plural(
        "Anyone in the {count} row that was skipped at the end of each table.",
        "Anyone in the {count} rows that were skipped at the end of each table.",
    )
    ends = (first, audit.reading.skip_first), (last, audit.reading.skip_last)
    return [sentence(count) for sentence, count in ends if count]


def _plot(audit: AuditRecord, cap: LengthCap) -> Forest:
    part, stratum = deciding_part(audit)
    plot = forest_plot(part, cap)
    if not audit.strata:
        return plot
    whom = stratum or say("everyone together")
    return replace(plot, title=say("{place}: {text}", place=plot.title, text=whom))


def _scope(audit: AuditRecord) -> Facts:
    rows = audit.rows
    used, lines = people_or_ids(audit, rows.used), audit.rows_of_counts
    part = Plural("{used} of {count} person", "{used} of {count} people")
    if audit.columns.person and audit.design:
        part, lines = Plural("{used} of {count} ID", "{used} of {count} IDs"), audit.design.rows
    if rows.used != rows.read:
        used = part(rows.read, used=rows.used)
    if lines:
        used = say_count(
            "{people}, from {count} row", "{people}, from {count} rows", lines, people=used
        )
    facts = [(say("Data"), used)]
    if audit.columns.weight:
        facts.append((say("Weighted by"), safe_text(audit.columns.weight)))
    if audit.scale:
        sense = Phrase("Higher {score}"), Phrase("Lower {score}")
        better = sense[audit.policy.lower_is_better](score=score_name(audit))
        facts.append((say("Better for a person"), better))
    if has_outcome(audit):
        facts.append((say("Favorable outcome"), capitalized(outcome_phrase(audit))))
    if audit.design and audit.columns.ranked_within:
        column = safe_text(audit.columns.ranked_within)
        lists = say("{count}, by {column}", count=format_integer(audit.design.lists), column=column)
        facts.append((say("Lists"), lists))
    if audit.signed_policy:
        facts.append((say("Policy timestamped"), long_date(audit.signed_policy.time.date())))
    return Facts(tuple(facts))


def certificate_line(certificate: CertificateRecord) -> str:
    """State the verdict of the whole certificate in one line."""
    if not certificate.further_audits:
        return verdict_line(certificate.audit)
    word = headline_badge(certificate.verdict).word
    notes = (
        say("{place}: {text}", place=audit_title(audit, title), text=text)
        for title, audit in certificate.titled_audits
        if certificate.verdict is Verdict.WITHIN
        and (text := join_sentences(*limits_of_pass(audit), *choices_behind_pass(audit)))
    )
    return join_sentences(f"{word}.", _count_of_verdicts(certificate), *notes)


def audit_title(audit: AuditRecord, title: str | None) -> str:
    """Return an audit's stated title, or make one from its columns."""
    if stated := safe_text(title or ""):
        return stated
    columns = dict.fromkeys(
        column for attribute in audit.attributes for column in attribute.columns
    )
    subject = Phrase("Scores by {columns}") if audit.scale else Phrase("Decisions by {columns}")
    names = join_list(map(safe_text, columns))
    if controls := join_list(map(safe_text, audit.columns.control)):
        return say("With {controls} held equal", controls=controls)
    return subject(columns=names)


def _count_of_verdicts(certificate: CertificateRecord) -> str:
    verdicts = [audit.verdict for audit in certificate.audits]
    parts = (
        part(verdicts.count(verdict))
        for verdict, part in _AUDIT_COUNTS.items()
        if verdict in verdicts
    )
    return say_count(
        "The verdict is the worst of {count} audit: {verdicts}.",
        "The verdict is the worst of {count} audits: {verdicts}.",
        len(verdicts),
        verdicts=join_list(parts),
    )
