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
from fairreport.review.recompute import repeated
from fairreport.review.record import Review
from fairreport.settings.base import name_key
from fairreport.settings.reading import LAYOUT
from fairreport.settings.setup import Setup
from fairreport.tables.clean.outcomes import YES
from fairreport.tables.read.folders import find_parts
from fairreport.tables.tally.cells import Tally, merged
from fairreport.version import __version__

_TOLERANCE = 1e-9
_MOST_NAMED = 3
_OF_SPELLING = ("merged_spellings", "unknown_values")


@dataclass(frozen=True)
class GivenData:
    name: str
    data: Any


def sources(data: Any) -> list[GivenData]:
    given = data if isinstance(data, list | tuple) else [data]
    if not given:
        raise InputError("`data` is an empty list. Give the audited data, or leave it out.")
    return [
        _source(each, f"data set {number}" if len(given) > 1 else "the data")
        for number, each in enumerate(given, 1)
    ]


def _source(data: Any, name: str) -> GivenData:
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


@progress.shown("Recomputing")
def recompute(
    certificate: CertificateRecord, given: Sequence[GivenData], reading: dict[str, Any]
) -> tuple[bool, str]:
    """Whether each audit follows from one of the sources, and a sentence that says so."""
    problems, remarks, used, unchecked = [], [], set[int](), dict[str, None]()
    for number, recorded in enumerate(certificate.audits, 1):
        review = certificate.reviews[number - 1]
        matches, found = _checked(recorded, given, reading)
        used |= matches.keys()
        said = [
            _both_verdicts(recorded, match) for match in matches.values() if _is_older(recorded)
        ]
        if matches and review.parts and _is_older(recorded):
            said.append("Its review was not recomputed.")
        elif matches and review.parts:
            found = found or _in_review(
                review, [(given[n], a) for n, a in matches.items()], reading
            )
        # An earlier certificate's data need not be at hand, but if they are, they must agree.
        others = review.audits_of_other_data
        for name, part in (*others, *review.audits_of_the_same_data * _is_older(recorded)):
            own, faults = _checked(part, given, reading)
            used |= own.keys()
            found += [f"For {quoted(name)}: {fault}" for fault in faults if own]
            unchecked |= {} if own else {name: None}
            said += [
                f"For {quoted(name)}: {_both_verdicts(part, each)}"
                for each in own.values()
                if _is_older(part) and not _is_older(recorded)
            ]
        where = f"Audit {number}: " if certificate.further_audits else ""
        problems += [where + " ".join(dict.fromkeys(found))] if found else []
        remarks += [where + " ".join(dict.fromkeys(said))] if said else []
    unused = [index for index in range(len(given)) if index not in used]
    # Passing would suggest that a file was audited when it was not.
    problems = problems or [f"No audit was made from {given[index].name}." for index in unused]
    if problems:
        return False, " ".join(problems)
    if any(map(_is_older, certificate.audits)):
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


def _is_older(audit: AuditRecord) -> bool:
    return audit.audited_with != __version__


def _both_verdicts(recorded: AuditRecord, again: AuditRecord) -> str:
    then, now = (each.verdict.replace("_", " ") for each in (recorded, again))
    doubts = {doubt.code for doubt in again.open_doubts} - {doubt.code for doubt in recorded.doubts}
    now += f", with the doubt {listing(sorted(doubts))}," * bool(doubts)
    differ = "Some of its figures differ. " * bool(_mismatch(_figures(recorded), _figures(again)))
    return (
        f"The verdict was {then} as issued, and is {now} under today's rules. "
        f"{differ}{_exactly_by(recorded)}"
    )


def _figures(audit: AuditRecord) -> dict[str, Any]:
    return {
        name_key(
            f"{comparison.attribute} {comparison.group} {comparison.reference} {name}"
        ): found.model_dump(include={"estimate", "interval"})
        for comparison in audit.comparisons
        for name, found in comparison.estimates()
    }


def _exactly_by(recorded: AuditRecord) -> str:
    return f"To recompute it exactly, use fairreport {recorded.audited_with}."


def _checked(
    recorded: AuditRecord, given: Sequence[GivenData], reading: dict[str, Any]
) -> tuple[dict[int, AuditRecord], list[str]]:
    """The audit of each source that has the recorded digest, and what is wrong."""
    outcomes = [_repeated(recorded, source, reading) for source in given]
    matches = {n: each for n, each in enumerate(outcomes) if isinstance(each, AuditRecord)}
    if matches:
        found = {n: _fault(recorded, each) for n, each in matches.items()}
        # Other data may have groups of the same sizes.
        if recorded.digest_of == "sizes" and not all(found.values()):
            return {n: each for n, each in matches.items() if not found[n]}, []
        return matches, list(filter(None, found.values()))
    faults = [outcome for outcome in outcomes if isinstance(outcome, str)]
    if _is_older(recorded):
        faults.append(f"Or today's rules read the same table differently. {_exactly_by(recorded)}")
    return matches, faults


def _in_review(
    review: Review, matches: list[tuple[GivenData, AuditRecord]], reading: dict[str, Any]
) -> list[str]:
    """One source that gives the whole review is enough, since another may lack its columns."""
    faults = []
    for source, audit in matches:
        if not (fault := _review_fault(review, source, audit, reading)):
            return []
        faults.append(fault)
    return faults


def _review_fault(
    review: Review, source: GivenData, audit: AuditRecord, reading: dict[str, Any]
) -> str | None:
    for name, each in review.audits_of_the_same_data:
        if found := _checked(each, [source], reading)[1]:
            return f"For {quoted(name)}: {found[0]}"
    try:
        again = repeated(source.data, audit, review)
    except InputError as error:
        return f"The review cannot be repeated on {source.name}. {error.marked_message}"
    return _mismatch(review.model_dump(mode="json"), again.model_dump(mode="json"), "review")


def _repeated(
    recorded: AuditRecord, source: GivenData, reading: dict[str, Any]
) -> AuditRecord | str:
    """The audit of a source with the recorded digest, or else why there is none."""
    stored = recorded.reading.changed()
    resolved = stored | (recorded.read_as.changed() if recorded.read_as else {})
    portable = {key: value for key, value in stored.items() if key not in LAYOUT}
    attempts: list[dict[str, Any]] = []
    for options in (resolved | reading, stored | reading, portable | reading):
        attempts += [options] * (options not in attempts)
    errors = []
    for options in attempts:
        setup = Setup(recorded.policy).updated(recorded.columns.changed() | options)
        try:
            tally = _counted(source.data, recorded, setup)
            if recorded.digest in (tally.digest, tally.safe_digest):
                return _audited(tally, recorded, setup)
            if (
                _is_older(recorded)
                and _digest_then(source.data, recorded, setup) == recorded.digest
            ):
                return _audited(tally, recorded, setup)
        except InputError as error:
            errors.append(error)
    if len(errors) == len(attempts):
        return f"The audit cannot be repeated on {source.name}. {errors[-1].marked_message}"
    return f"The digest of {source.name} is not the recorded one, so other values were audited."


def _counted(data: Any, recorded: AuditRecord, setup: Setup) -> Tally:
    if recorded.policy.resolution is None and recorded.scale:
        # The automatic step depends on the rows, and the same people may now come as counts.
        setup = setup.updated({"resolution": recorded.scale.resolution})
    return checked_tally(data, setup)


def _digest_then(data: Any, recorded: AuditRecord, setup: Setup) -> str:
    """Hash the data with the groups and categories that the record took them to have."""
    singles = (attribute for attribute in recorded.attributes if len(attribute.columns) == 1)
    names = [f"{each.name}={group.name}" for each in singles for group in each.groups]
    tally = _counted(data, recorded, setup.updated({"known": [*setup.policy.known, *names]}))
    return (tally if recorded.outcome.categories else merged(tally.with_keys(category=None))).digest


def _audited(tally: Tally, recorded: AuditRecord, setup: Setup) -> AuditRecord:
    # A copy of the data may lack the column that raised a doubt, and the doubt still stands.
    outside = {check.code for check in CHECKS if check.looks_at == "other columns"}
    carried = {caveat.code for caveat in recorded.caveats} & outside
    notes = [note for note in tally.notes if note.code not in carried]
    notes += (caveat for caveat in recorded.caveats if caveat.code in carried)
    # It may also lack the labels of a statistical file.
    described = {**recorded.descriptions, **tally.descriptions}
    analysis = Analysis(replace(tally, notes=tuple(notes), descriptions=described), setup)
    if _is_older(recorded):  # Its pages say which side is favorable, and its pass is for that.
        sides = [*setup.policy.dismiss, "decision_name", "score_name"]
        return analysis.unprotected(setup.updated({"dismiss": sides}))
    # A certificate may withhold more than one audit would, for the sake of its other audits.
    return analysis.audit(setup, recorded)


def _fault(recorded: AuditRecord, again: AuditRecord) -> str | None:
    if not _is_older(recorded):
        return _mismatch(_comparable(recorded), _comparable(again))
    if recorded.verdict is Verdict.WITHIN and again.verdict is not Verdict.WITHIN:
        return f"Its pass no longer holds. {_both_verdicts(recorded, again)}"
    strata = {name_key(stratum.name): stratum.audit for stratum in again.strata}
    for stratum in recorded.strata:
        if (part := strata.get(name_key(stratum.name))) and (fault := _fault(stratum.audit, part)):
            return f"In {quoted(stratum.name)}: {fault}"
    then, now = _counts(recorded), _counts(again)
    shared = [key for key in then if key in now]
    fault = _mismatch({key: then[key] for key in shared}, {key: now[key] for key in shared})
    return fault and f"{fault} {_exactly_by(recorded)}"


def _counts(audit: AuditRecord) -> dict[str, int]:
    """The numbers that no rule decides, each after what it counts."""
    if audit.design:
        return {"rows": audit.design.rows}
    fields = ["people", "scored", *["favorable"] * (audit.outcome.source != "median")]
    return {"rows.read": audit.rows.read} | {
        name_key(f"{attribute.name}, {group.name}: {field}"): count
        for attribute in audit.attributes
        for group in attribute.groups
        for field in fields
        if (count := getattr(group, field)) is not None
    }


def _mismatch(recorded: dict[str, Any], again: dict[str, Any], place: str = "") -> str | None:
    differences = _differences(recorded, again, place)
    named = list(islice(differences, _MOST_NAMED))
    if not named:
        return None
    more = sum(1 for _ in differences)
    rest = f"; and {more:,} more" if more else ""
    return f"The digest matches, but the findings do not: {'; '.join(named)}{rest}."


def _comparable(audit: AuditRecord) -> dict[str, Any]:
    """Every field, but for those that only tell how a file was written or signed."""
    of_the_file = {"reading", "read_as", "rows_of_counts", "descriptions", "signed_policy"}
    fields = audit.model_dump(mode="json", exclude=of_the_file)
    for stratum, written in zip(audit.strata, fields["strata"], strict=True):
        written["audit"] = _comparable(stratum.audit)
    fields["caveats"] = [each for each in fields["caveats"] if each["code"] not in _OF_SPELLING]
    if name_key(audit.outcome.favorable or "") in YES:
        fields["outcome"]["favorable"] = "yes"
    return fields


def _differences(recorded: Any, again: Any, place: str) -> Iterator[str]:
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
    elif not _same(recorded, again):
        yield f"{quoted(place)} is {_shown(recorded)}, and the data give {_shown(again)}"


def _same(recorded: Any, again: Any) -> bool:
    if isinstance(recorded, float) and isinstance(again, float):
        return math.isclose(recorded, again, rel_tol=_TOLERANCE, abs_tol=_TOLERANCE)
    if isinstance(recorded, str) and isinstance(again, str):
        # The digest ignores the case and spacing of names too.
        return name_key(recorded) == name_key(again)
    return bool(recorded == again)


def _shown(value: Any) -> str:
    if value is None:
        return "nothing"
    return str(value) if isinstance(value, int | float) else quoted(value)
