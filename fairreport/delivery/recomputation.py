"""Repeating a certificate's audits on the data, under today's rules.

An audit of this version must give every figure again. One of another version must be of these
data, and if it was within, it must still be.
"""

import io
import math
import os
import sys
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import islice
from pathlib import Path
from typing import Any

from fairreport import progress
from fairreport.engine.doubts.checks import CHECKS, checked_tally
from fairreport.engine.run import Analysis
from fairreport.errors import InputError, listing, quoted
from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.findings import Verdict
from fairreport.review.recompute import recompute_review
from fairreport.review.record import Review, held_back
from fairreport.settings.base import name_key
from fairreport.settings.caveat_codes import FROM_REVIEWS
from fairreport.settings.reading import LAYOUT
from fairreport.settings.setup import Setup
from fairreport.tables.clean.outcomes import YES
from fairreport.tables.read.folders import find_parts
from fairreport.tables.tally.cells import Tally, merge_cells
from fairreport.version import __version__

_TOLERANCE = 1e-9
_MOST_NAMED = 3
_SPELLING_CAVEATS = ("merged_spellings", "unknown_values")


@dataclass(frozen=True)
class GivenData:
    """One data set that the recipient gave, and what to call it in a message."""

    name: str
    data: Any


def name_data_sets(data: Any) -> list[GivenData]:
    """Wrap one data set, or each of a list, with a name for messages."""
    given = data if isinstance(data, list | tuple) else [data]
    if not given:
        raise InputError("`data` is an empty list. Give the audited data, or leave it out.")
    return [
        _name_source(source, f"data set {number}" if len(given) > 1 else "the data")
        for number, source in enumerate(given, 1)
    ]


def _name_source(data: Any, name: str) -> GivenData:
    if isinstance(data, str) and data == "-":
        # It may be read several times, which a pipe does not allow.
        piped = sys.stdin and not sys.stdin.isatty()
        return GivenData("standard input", io.BytesIO(sys.stdin.buffer.read()) if piped else data)
    if not isinstance(data, str | os.PathLike):
        return GivenData(name, data)
    path = Path(os.path.expanduser(data))  # noqa: PTH111 (never raises)
    if not os.path.exists(path) and not find_parts(path):  # noqa: PTH110
        raise InputError(f"There is no file {quoted(data)}. Check the path.")
    return GivenData(quoted(data), data)


@progress.display("Recomputing")
def recompute(
    certificate: CertificateRecord, given: Sequence[GivenData], reading: dict[str, Any]
) -> tuple[bool, str]:
    """Check that every audit follows from one of the data sets, and say so in a sentence."""
    problems, remarks, used, unchecked = [], [], set[int](), dict[str, None]()
    for number, recorded in enumerate(certificate.audits, 1):
        review = certificate.reviews[number - 1]
        matches, faults_here = _check_audit(recorded, given, reading)
        used |= matches.keys()
        remarks_here = [
            _both_verdicts(recorded, match)
            for match in matches.values()
            if _is_of_other_version(recorded)
        ]
        if matches and review.parts and _is_of_other_version(recorded):
            remarks_here.append("Its review was not recomputed.")
        elif matches and review.parts:
            faults_here = faults_here or _check_review(
                review, [(given[index], match) for index, match in matches.items()], reading
            )
        # An earlier certificate's data need not be at hand, but if they are, they must agree.
        of_same_data = review.audits_of_the_same_data if _is_of_other_version(recorded) else ()
        for name, part in (*review.audits_of_other_data, *of_same_data):
            part_matches, part_faults = _check_audit(part, given, reading)
            used |= part_matches.keys()
            if part_matches:
                faults_here += [f"For {quoted(name)}: {fault}" for fault in part_faults]
            else:
                unchecked[name] = None
            remarks_here += [
                f"For {quoted(name)}: {_both_verdicts(part, match)}"
                for match in part_matches.values()
                if _is_of_other_version(part) and not _is_of_other_version(recorded)
            ]
        where = f"Audit {number}: " if certificate.further_audits else ""
        if faults_here:
            problems.append(where + " ".join(dict.fromkeys(faults_here)))
        if remarks_here:
            remarks.append(where + " ".join(dict.fromkeys(remarks_here)))
    unused = [index for index in range(len(given)) if index not in used]
    # Passing would suggest that a file was audited when it was not.
    problems = problems or [f"No audit was made from {given[index].name}." for index in unused]
    if problems:
        return False, " ".join(problems)
    if any(map(_is_of_other_version, certificate.audits)):
        remarks.insert(0, "These are the audited data, by the digest and the counts.")
    elif unchecked:
        remarks.insert(0, "The digest and the audit's own numbers follow from the data.")
    else:
        remarks.insert(0, "The digest and every number follow from the data.")
    if any(audit.digest_of == "sizes" for audit in certificate.audits):
        remarks.append(
            "The digest is of the groups' sizes, so values that no number shows may differ."
        )
    if unchecked:
        remarks.append(
            f"The earlier figures, of {listing(unchecked, 4)}, were not recomputed. "
            "Add their data for that."
        )
    return True, " ".join(remarks)


def _is_of_other_version(audit: AuditRecord) -> bool:
    """Tell whether another version of fairreport made an audit."""
    return audit.audited_with != __version__


def _both_verdicts(recorded: AuditRecord, again: AuditRecord) -> str:
    """Word the verdict as it was issued beside the verdict under today's rules."""
    then, now = (audit.verdict.replace("_", " ") for audit in (recorded, again))
    doubts = {doubt.code for doubt in again.open_doubts} - {doubt.code for doubt in recorded.doubts}
    if doubts:
        now += f", with the doubt {listing(sorted(doubts))},"
    differ = (
        "Some of its figures differ. "
        if _describe_mismatch(_figures(recorded), _figures(again))
        else ""
    )
    return (
        f"The verdict was {then} as issued, and is {now} under today's rules. "
        f"{differ}{_version_advice(recorded)}"
    )


def _figures(audit: AuditRecord) -> dict[str, Any]:
    """Collect each estimate and interval, keyed by its comparison and measure."""
    return {
        name_key(
            f"{comparison.attribute} {comparison.group} {comparison.reference} {name}"
        ): value.model_dump(include={"estimate", "interval"})
        for comparison in audit.comparisons
        for name, value in comparison.estimates()
    }


def _version_advice(recorded: AuditRecord) -> str:
    return f"To recompute it exactly, use fairreport {recorded.audited_with}."


def _check_audit(
    recorded: AuditRecord, given: Sequence[GivenData], reading: dict[str, Any]
) -> tuple[dict[int, AuditRecord], list[str]]:
    """Repeat an audit on each data set.

    Return the new audits of those that have the recorded digest, by index, and the faults.
    """
    outcomes = [_repeat_audit(recorded, source, reading) for source in given]
    matches = {
        index: outcome for index, outcome in enumerate(outcomes) if isinstance(outcome, AuditRecord)
    }
    if matches:
        fault_of = {index: _audit_fault(recorded, match) for index, match in matches.items()}
        # Other data may have groups of the same sizes.
        if recorded.digest_of == "sizes" and not all(fault_of.values()):
            return {index: match for index, match in matches.items() if not fault_of[index]}, []
        return matches, list(filter(None, fault_of.values()))
    faults = [outcome for outcome in outcomes if isinstance(outcome, str)]
    if _is_of_other_version(recorded):
        faults.append(
            f"Or today's rules read the same table differently. {_version_advice(recorded)}"
        )
    return matches, faults


def _check_review(
    review: Review, matches: list[tuple[GivenData, AuditRecord]], reading: dict[str, Any]
) -> list[str]:
    """Repeat a review on the matching data sets, and return the faults.

    One that gives the whole review is enough, since another may lack its columns.
    """
    faults = []
    for source, audit in matches:
        if not (fault := _review_fault(review, source, audit, reading)):
            return []
        faults.append(fault)
    return faults


def _review_fault(
    review: Review, source: GivenData, audit: AuditRecord, reading: dict[str, Any]
) -> str | None:
    """Repeat a review on one data set, and describe the first fault, if any."""
    for name, part in review.audits_of_the_same_data:
        if faults := _check_audit(part, [source], reading)[1]:
            return f"For {quoted(name)}: {faults[0]}"
    try:
        again = recompute_review(source.data, audit, review)
    except InputError as error:
        return f"The review cannot be repeated on {source.name}. {error.marked_message}"
    return _describe_mismatch(
        review.model_dump(mode="json"), again.model_dump(mode="json"), "review"
    )


def _repeat_audit(
    recorded: AuditRecord, source: GivenData, reading: dict[str, Any]
) -> AuditRecord | str:
    """Repeat an audit on a data set that has the recorded digest, or else say why not."""
    stored = recorded.reading.changed()
    resolved = stored | (recorded.read_as.changed() if recorded.read_as else {})
    portable = {key: value for key, value in stored.items() if key not in LAYOUT}
    attempts: list[dict[str, Any]] = []
    for options in (resolved | reading, stored | reading, portable | reading):
        if options not in attempts:
            attempts.append(options)
    errors = []
    for options in attempts:
        setup = Setup(recorded.policy).updated(recorded.columns.changed() | options)
        try:
            tally = _count(source.data, recorded, setup)
            if recorded.digest in (tally.digest, tally.safe_digest) or (
                _is_of_other_version(recorded)
                and _digest_with_recorded_groups(source.data, recorded, setup) == recorded.digest
            ):
                return _audit_tally(tally, recorded, setup)
        except InputError as error:
            errors.append(error)
    if len(errors) == len(attempts):
        return f"The audit cannot be repeated on {source.name}. {errors[-1].marked_message}"
    return f"The digest of {source.name} is not the recorded one, so other values were audited."


def _count(data: Any, recorded: AuditRecord, setup: Setup) -> Tally:
    """Count the data into a Tally, at the recorded resolution."""
    if recorded.policy.resolution is None and recorded.scale:
        # The automatic step depends on the rows, and the same people may now come as counts.
        setup = setup.updated({"resolution": recorded.scale.resolution})
    return checked_tally(data, setup)


def _digest_with_recorded_groups(data: Any, recorded: AuditRecord, setup: Setup) -> str:
    """Hash the data with the groups and categories that the record took them to have."""
    singles = (attribute for attribute in recorded.attributes if len(attribute.columns) == 1)
    names = [
        f"{attribute.name}={group.name}" for attribute in singles for group in attribute.groups
    ]
    tally = _count(data, recorded, setup.updated({"known": [*setup.policy.known, *names]}))
    return (
        tally if recorded.outcome.categories else merge_cells(tally.with_keys(category=None))
    ).digest


def _audit_tally(tally: Tally, recorded: AuditRecord, setup: Setup) -> AuditRecord:
    """Audit a Tally with the recorded settings, keeping what a copy of the data may lack."""
    # A copy of the data may lack the column that raised a doubt, and the doubt still stands.
    outside = {check.code for check in CHECKS if check.looks_at == "other columns"}
    carried = {caveat.code for caveat in recorded.caveats} & outside
    notes = [note for note in tally.notes if note.code not in carried]
    notes += (caveat for caveat in recorded.caveats if caveat.code in carried)
    # It may also lack the labels of a statistical file.
    described = {**recorded.descriptions, **tally.descriptions}
    analysis = Analysis(replace(tally, notes=tuple(notes), descriptions=described), setup)
    if _is_of_other_version(
        recorded
    ):  # Its pages state the favorable side, so that is not in doubt.
        sides = [*setup.policy.dismiss, "decision_name", "score_name"]
        return analysis.unprotected(setup.updated({"dismiss": sides}))
    # A certificate may withhold more than one audit would, for the sake of its other audits.
    again, codes = analysis.audit(setup, recorded), {doubt.code for doubt in recorded.doubts}
    return held_back(again, (code for code in FROM_REVIEWS.values() if code in codes))


def _audit_fault(recorded: AuditRecord, again: AuditRecord) -> str | None:
    """Describe how a repeated audit contradicts the recorded one, if it does."""
    if not _is_of_other_version(recorded):
        return _describe_mismatch(_comparable_fields(recorded), _comparable_fields(again))
    if recorded.verdict is Verdict.WITHIN and again.verdict is not Verdict.WITHIN:
        return f"Its pass no longer holds. {_both_verdicts(recorded, again)}"
    strata = {name_key(stratum.name): stratum.audit for stratum in again.strata}
    for stratum in recorded.strata:
        if (part := strata.get(name_key(stratum.name))) and (
            fault := _audit_fault(stratum.audit, part)
        ):
            return f"In {quoted(stratum.name)}: {fault}"
    then, now = _counts(recorded), _counts(again)
    shared = [key for key in then if key in now]
    fault = _describe_mismatch(
        {key: then[key] for key in shared}, {key: now[key] for key in shared}
    )
    return fault and f"{fault} {_version_advice(recorded)}"


def _counts(audit: AuditRecord) -> dict[str, int]:
    """Collect the counts that no version's rules affect, keyed by what they count."""
    if audit.design:
        return {"rows": audit.design.rows}
    fields = ["people", "scored"] + ([] if audit.outcome.source == "median" else ["favorable"])
    return {"rows.read": audit.rows.read} | {
        name_key(f"{attribute.name}, {group.name}: {field}"): count
        for attribute in audit.attributes
        for group in attribute.groups
        for field in fields
        if (count := getattr(group, field)) is not None
    }


def _describe_mismatch(
    recorded: dict[str, Any], again: dict[str, Any], place: str = ""
) -> str | None:
    """Word the first few differences between two JSON objects, if there are any."""
    differences = _differences(recorded, again, place)
    named = list(islice(differences, _MOST_NAMED))
    if not named:
        return None
    more = sum(1 for _ in differences)
    rest = f"; and {more:,} more" if more else ""
    return f"The digest matches, but the findings do not: {'; '.join(named)}{rest}."


def _comparable_fields(audit: AuditRecord) -> dict[str, Any]:
    """Dump an audit as JSON, without the fields on how its file was written or signed."""
    of_the_file = {"reading", "read_as", "rows_of_counts", "descriptions", "signed_policy"}
    fields = audit.model_dump(mode="json", exclude=of_the_file)
    for stratum, written in zip(audit.strata, fields["strata"], strict=True):
        written["audit"] = _comparable_fields(stratum.audit)
    fields["caveats"] = [
        caveat for caveat in fields["caveats"] if caveat["code"] not in _SPELLING_CAVEATS
    ]
    if name_key(audit.outcome.favorable or "") in YES:
        fields["outcome"]["favorable"] = "yes"
    return fields


def _differences(recorded: Any, again: Any, place: str) -> Iterator[str]:
    """Yield a phrase for each place where two JSON values differ."""
    if isinstance(recorded, dict) and isinstance(again, dict):
        for key in recorded | again:
            inner = f"{place}.{key}" if place else key
            yield from _differences(recorded.get(key), again.get(key), inner)
    elif isinstance(recorded, list) and isinstance(again, list):
        if len(recorded) != len(again):
            yield f"{quoted(place)} lists {len(recorded)}, and the data give {len(again)}"
            return
        for index, pair in enumerate(zip(recorded, again, strict=True)):
            yield from _differences(pair[0], pair[1], f"{place}[{index}]")
    elif not _is_same(recorded, again):
        then, now = _format_value(recorded), _format_value(again)
        yield f"{quoted(place)} is {then}, and the data give {now}"


def _is_same(recorded: Any, again: Any) -> bool:
    if isinstance(recorded, float) and isinstance(again, float):
        return math.isclose(recorded, again, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    if isinstance(recorded, str) and isinstance(again, str):
        # The digest ignores the case and spacing of names too.
        return name_key(recorded) == name_key(again)
    return bool(recorded == again)


def _format_value(value: Any) -> str:
    if value is None:
        return "nothing"
    return str(value) if isinstance(value, int | float) else quoted(value)
