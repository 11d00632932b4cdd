"""Answering, one at a time, the questions that a certificate's recipient has."""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from cryptography import x509

from fairreport.delivery.answers import Check, answer, skipped
from fairreport.delivery.recomputation import recompute, sources
from fairreport.delivery.signatures import (
    MOST_SIGNATURES,
    BrokenError,
    Signature,
    Signed,
    looks_signed,
    read_signatures,
)
from fairreport.delivery.signers import different_people, fingerprint_of, name_of
from fairreport.delivery.signing import checked_policy
from fairreport.delivery.tampering import compare_pages, forbidden_addition
from fairreport.delivery.trust import Files, Signer, Trust, signatories, stated
from fairreport.errors import InputError, VerificationError, listing, option, quoted
from fairreport.keywords import takes_settings
from fairreport.output.inputs import Fingerprint, Input, files_read
from fairreport.output.writing import StrPath
from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.consistency import first_contradiction
from fairreport.records.loading import embedded_json, parse_certificate, read_certificate_file
from fairreport.results import Certificate
from fairreport.settings.base import name_key
from fairreport.settings.reading import Reading
from fairreport.settings.setup import Setup, read_policy_file
from fairreport.settings.signed_policy import SignedPolicy
from fairreport.tables.read.folders import find_parts

if TYPE_CHECKING:
    from fairreport.keyword_types import ReadingKeywords

_LIMITS = "That does not show that nobody had seen the data, or that no other policy was signed."

_NAMES = (
    x509.NameOID.COMMON_NAME,
    x509.NameOID.ORGANIZATION_NAME,
    x509.NameOID.ORGANIZATIONAL_UNIT_NAME,
)
_NO_SIGNATURE = skipped("There is no intact signature.")
_NO_RECORD = skipped("There is no record to rely on.")


def check_policies(record: CertificateRecord, trust: Trust, issued: datetime | None) -> Check:
    """For a consistent record. `issued` is when a trusted timestamp proves that it existed."""
    cited = [audit.signed_policy for audit in record.audits if audit.signed_policy]
    if not cited:
        return skipped("The certificate cites no signed policy.")
    found = [_standing(each, trust, issued or datetime.now(UTC)) for each in dict.fromkeys(cited)]
    for good, sentence in found:
        if good is False:
            return answer(False, sentence)
    said = " ".join(sentence for _, sentence in found)
    if not all(good for good, _ in found):
        return skipped(said)
    if len(cited) < len(record.audits):
        said = f"Only {len(cited)} of the {len(record.audits)} audits cite a signed policy. {said}"
    return answer(True, f"{said} {_LIMITS}")


def _standing(cited: SignedPolicy, trust: Trust, moment: datetime) -> tuple[bool | None, str]:
    signed = checked_policy(cited.content)
    if not (signed and signed.stamp):
        return False, "The signature or the timestamp of the policy does not hold."
    clock = _to_trust(signed.stamp.by, "trust_timestamps")
    said = [f"The policy's date is only a claim until you name its timestamp authority. {clock}"]
    if trust.clocks:
        good, why = trust.of_stamp(signed.stamp, moment)
        if not good:
            return False, f"The policy's timestamp cannot be relied on. {why} {clock}"
        moment = signed.stamp.time
        said = [f"The audit followed a policy that existed by {stated(signed.stamp)}."]
    signer = _to_trust(signed, "trust_policy")
    if not trust.policy_signers:
        return None, " ".join([*said, "Who signed it is only a claim.", signer])
    good, why = trust.of_policy_signer(signed, moment)
    if not good:
        return False, f"The policy's signer cannot be relied on. {why} {signer}"
    return True if trust.clocks else None, " ".join([*said, why])


def _to_trust(signed: Signed, setting: str) -> str:
    return (
        f"If you accept {quoted(name_of(signed.signer))} in that role, get their .pem file by a "
        f"route that you trust, and give it as {option(setting)}. This key has the SHA-256 "
        f"fingerprint {fingerprint_of(signed.signer)}."
    )


def compare_policy(record: CertificateRecord, held: Setup) -> Check:
    """For a consistent record. A signed policy must be the very file, and a bare one be obeyed."""
    for number, audit in enumerate(record.audits, 1):
        if problem := _difference(audit, held):
            subject = f"Audit {number}" if record.further_audits else "The audit"
            return answer(False, f"{subject} {problem}.")
    subject = "Every audit" if record.further_audits else "The audit"
    if held.signed:
        return answer(True, f"{subject} cites your very file, and followed it.")
    columns = "" if held.columns.changed() else " It names no columns, so those are not compared."
    return answer(True, f"{subject} has the settings of your policy.{columns}")


def _difference(audit: AuditRecord, held: Setup) -> str | None:
    cited = audit.signed_policy
    if not held.signed:
        held = held if held.columns.changed() else replace(held, columns=audit.columns)
        names = Setup(audit.policy, audit.columns, audit.reading).departures(held)
        return f"departs from your policy in {listing(names)}" if names else None
    if cited is None:
        return "cites no signed policy, and yours is signed"
    if cited.digest != held.signed.digest:
        return f"cites another policy, {cited.digest}. Yours is {held.signed.digest}"
    if cited != held.signed:
        return "cites the text of your policy, but under another signature or timestamp"
    return None


@dataclass(frozen=True, repr=False)
class Verification:
    """The result of `verify`. Unless `ok`, the certificate and the signers are only claims."""

    intact: Check
    """The file is signed, and every signature and timestamp holds."""
    whole_file: Check
    """Nothing was added after signing but signatures, timestamps and validation data."""
    trusted: Check
    """The first signer is trusted, and so are as many signers in all as were required."""
    timestamp: Check
    """A timestamp that you trust shows when the first signature existed. It never fails."""
    consistent: Check
    """The record is valid, and its numbers and verdicts agree."""
    pages: Check
    """Every page equals a fresh drawing of the record. Not checked where that cannot be told."""
    current: Check
    """The certificate is not past its validity date."""
    signed_policy: Check
    """The cited policy existed by the stated time, and you trust its signer."""
    same_policy: Check
    """Every audit rests on the policy that you hold. Not checked without one."""
    recomputed: Check
    """The digest and every number follow from the data. Not checked without data."""
    certificate: Certificate | None
    """None when the file was changed after signing, or its record is not consistent.
    If `ok`, its `save` writes an unsigned copy that is drawn from the verified record."""
    signers: tuple[Signer, ...]
    """In the order of signing. A later one who is not trusted counts for nothing."""
    notes: tuple[str, ...]
    """What fails no check, and should still be read."""

    @property
    def signer(self) -> str | None:
        """The name of the first signer."""
        return self.signers[0].name if self.signers else None

    @property
    def fingerprint(self) -> str | None:
        """The SHA-256 of the first signer's X.509 certificate."""
        return self.signers[0].fingerprint if self.signers else None

    @property
    def checks(self) -> dict[str, Check]:
        return {name: each for name, each in vars(self).items() if isinstance(each, Check)}

    @property
    def ok(self) -> bool:
        """The certificate is genuine and in date. Its verdict may be any."""
        required = (self.intact, self.whole_file, self.trusted, self.consistent, self.current)
        return all(required) and all(check.status != "failed" for check in self.checks.values())

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = (f"  {name}: {each.status}. {each.message}" for name, each in self.checks.items())
        notes = (f"  Note: {note}" for note in self.notes)
        return "\n".join(["Verified" if self.ok else "NOT VERIFIED", *lines, *notes])


@takes_settings(Reading)
def verify(
    file: StrPath,
    *,
    trust: Files = (),
    trust_timestamps: Files = (),
    trust_policy: Files = (),
    crl: Files = (),
    signers: int = 1,
    policy: StrPath | None = None,
    data: Any = None,
    **reading: "Unpack[ReadingKeywords]",
) -> Verification:
    """Check who signed a certificate, that it is unchanged and, given `data`, its numbers.

    Nobody is trusted but those whom you name, and the network is not used.

    Parameters
    ----------
    file : path
        The certificate.
    trust : path or paths, optional
        PEM or DER files, each a signer's or an authority's.
    trust_timestamps : path or paths, optional
        Likewise for timestamp servers.
    trust_policy : path or paths, optional
        Likewise for whoever signed the policy.
    crl : path or paths, optional
        Revocation lists.
    signers : int, default 1
        How many trusted people must have signed.
    policy : path, optional
        Your own copy of the policy file, signed or not, on which every audit must rest.
    data : path or table, optional
        What `fairreport.audit` takes, or a list of such for several audits.
    **reading
        Reading options, such as `sheet`, which override the recorded ones.

    Returns
    -------
    Verification
        A failed check does not raise, so test its `ok`.

    Raises
    ------
    VerificationError
        For a file with neither a signature nor a certificate in it.

    Examples
    --------
    >>> verify("signed.pdf", trust="signer.pem").ok  # doctest: +SKIP
    True
    """
    path, place = Path(file).expanduser(), quoted(file)
    content = read_certificate_file(path)
    named = Trust.read(trust, trust_timestamps, trust_policy, crl)
    if not isinstance(policy, str | os.PathLike | None):
        raise InputError(f"{option('policy')} should be the path of a .toml or .p7m file.")
    held = None if policy is None else read_policy_file(Path(policy).expanduser())
    if type(signers) is not int or not 1 <= signers <= MOST_SIGNATURES:
        raise InputError(
            f"{option('signers')} cannot be {quoted(signers)}. Use 1 to {MOST_SIGNATURES}."
        )
    given = None if data is None else sources(data)
    options: dict[str, Any] = {key: value for key, value in reading.items() if value is not None}
    Reading(**options)  # A wrong option is the caller's mistake, not the certificate's.

    signed = looks_signed(content)
    signatures, intact = _signatures(content, signed)
    people = signatories(signatures, named)
    whole_file = _coverage(content, signatures, people)
    record, consistent = None, skipped("The record is not read unless the signature covers it.")
    issued = content[: signatures[0].covered] if signatures else content
    if whole_file or not signed:
        record, consistent = _record(issued, place, signed)

    pages = cited = same = recomputed = _NO_RECORD
    if record and consistent:
        pages = compare_pages(content, record) if signatures else _NO_SIGNATURE
        cited = check_policies(record, named, people[0].time if people else None)
    if held is None:
        same = skipped("No policy was given.")
    elif record and consistent:
        same = compare_policy(record, held)
    if given is None:
        recomputed = skipped("No data were given.")
    elif record:
        recomputed = answer(*recompute(record, given, options))
    inputs = path.absolute(), *(file for source in given or () for file in _files(source.data))
    return Verification(
        intact=intact,
        whole_file=whole_file,
        trusted=_quorum(people, signers),
        timestamp=people[0].timestamp if people else _NO_SIGNATURE,
        consistent=consistent,
        pages=pages,
        current=_validity(record) if record else _NO_RECORD,
        signed_policy=cited,
        same_policy=same,
        recomputed=recomputed,
        certificate=Certificate(record, inputs, signed) if record and consistent else None,
        signers=people,
        notes=tuple(_notes(people, record)),
    )


def _files(data: Any) -> list[Input]:
    """Return the files behind some data, which a saved copy must not replace."""
    if isinstance(data, io.BytesIO):
        return [Fingerprint.of(data.getvalue())]
    if not isinstance(data, str | os.PathLike):
        return []
    path = Path(data).expanduser().absolute()
    return list(files_read((), data, [path, *(part.path for part in find_parts(path) or ())]))


def _signatures(content: bytes, signed: bool) -> tuple[list[Signature], Check]:
    if not signed:
        return [], answer(False, "The file is not signed, so anyone could have written it.")
    try:
        return read_signatures(content), answer(True, "No signed byte has changed.")
    except BrokenError as error:
        return [], answer(False, str(error))


def _coverage(content: bytes, signatures: list[Signature], people: Sequence[Signer]) -> Check:
    if not signatures:
        return _NO_SIGNATURE
    trusted = [each._covered for each in people if each.trusted]
    if problem := forbidden_addition(content, signatures, trusted):
        return answer(False, problem)
    if signatures[0].covered == len(content):
        return answer(True, "The signature covers the whole file.")
    return answer(True, "Only signatures, timestamps or validation data were added after signing.")


def _quorum(people: Sequence[Signer], required: int) -> Check:
    if not people:
        return _NO_SIGNATURE
    if required == 1 or not people[0].trusted:
        return people[0].trusted
    count = different_people(each._signed.signer for each in people if each.trusted)
    sentence = f"You require {required} different signers whom you trust, and it has {count}."
    return answer(count >= required, sentence)


def _notes(people: Sequence[Signer], record: CertificateRecord | None) -> Iterator[str]:
    if people and people[0].name and record and record.issuer:
        subject = people[0]._signed.signer.subject
        if name_key(record.issuer) not in {
            name_key(str(each.value)) for each in subject if each.oid in _NAMES
        }:
            yield (
                f"The certificate names {quoted(record.issuer)} as its issuer, but "
                f"{quoted(people[0].name)} signed it. Check that they may sign for the issuer."
            )
    for number, each in enumerate(people[1:], 2):
        if not each.trusted:
            yield f"Signature {number} counts for nothing. {each.trusted.message}"


def _record(content: bytes, place: str, signed: bool) -> tuple[CertificateRecord | None, Check]:
    try:
        record = parse_certificate(embedded_json(content, place), place)
    except InputError as error:
        if not signed:
            raise VerificationError(error.marked_message) from None
        return None, answer(False, error.marked_message)
    if problem := first_contradiction(record):
        return record, answer(False, f"The record has been altered: {problem}.")
    return record, answer(True, "The record is valid, and its numbers and verdicts agree.")


def _validity(record: CertificateRecord) -> Check:
    today = date.today()
    if today > record.valid_until:
        return answer(False, f"The certificate lapsed after {record.valid_until}.")
    # It may already be tomorrow where the issuer is.
    if record.issued_at > today + timedelta(days=1):
        return answer(False, f"The certificate is dated {record.issued_at}, in the future.")
    return answer(True, f"The certificate is valid through {record.valid_until}.")
