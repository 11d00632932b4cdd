"""Verifying a certificate: its signatures, record, pages, policy and numbers."""

import io
import os
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import UTC, date, datetime, timedelta
from pathlib import Path
from typing import TYPE_CHECKING, Any, Unpack

from cryptography import x509

from fairreport.delivery.checks import Check, make_check, skip_check
from fairreport.delivery.recomputation import name_data_sets, recompute
from fairreport.delivery.signatures import (
    MOST_SIGNATURES,
    BrokenSignatureError,
    CmsSignature,
    Signature,
    looks_signed,
    read_signatures,
)
from fairreport.delivery.signers import count_people, fingerprint_of, name_of
from fairreport.delivery.signing import verify_policy_signature
from fairreport.delivery.tampering import compare_pages, forbidden_addition, has_genuine_block
from fairreport.delivery.trust import Files, Signer, Trust, check_signers, describe_timestamp
from fairreport.errors import InputError, VerificationError, listing, option, quoted
from fairreport.keywords import takes_settings
from fairreport.output.inputs import Fingerprint, Input, files_read
from fairreport.output.writing import StrPath
from fairreport.records.audit import AuditRecord
from fairreport.records.certificate import CertificateRecord
from fairreport.records.consistency import first_contradiction
from fairreport.records.loading import embedded_json, parse_certificate, read_certificate_file
from fairreport.results import Certificate
from fairreport.review.completeness import unfollowed_keys
from fairreport.settings.base import name_key
from fairreport.settings.reading import Reading
from fairreport.settings.setup import Setup, read_policy_file
from fairreport.settings.signed_policy import SignedPolicy
from fairreport.tables.read.folders import find_parts

if TYPE_CHECKING:
    from fairreport.keyword_types import ReadingKeywords

_POLICY_DISCLAIMER = (
    "That does not show that nobody had seen the data, or that no other policy was signed."
)

_NAME_ATTRIBUTES = (
    x509.NameOID.COMMON_NAME,
    x509.NameOID.ORGANIZATION_NAME,
    x509.NameOID.ORGANIZATIONAL_UNIT_NAME,
)
_NO_SIGNATURE = skip_check("There is no intact signature.")
_NO_RECORD = skip_check("There is no record to rely on.")


def _check_signed_policies(
    record: CertificateRecord, trust: Trust, issued: datetime | None
) -> Check:
    """Check the signer and the timestamp of each signed policy that a record cites.

    The record must be consistent. `issued` is when a trusted timestamp proves that it existed.
    """
    cited = [audit.signed_policy for audit in record.audits if audit.signed_policy]
    if not cited:
        return skip_check("The certificate cites no signed policy.")
    outcomes = [
        _check_signed_policy(policy, trust, issued or datetime.now(UTC))
        for policy in dict.fromkeys(cited)
    ]
    for good, sentence in outcomes:
        if good is False:
            return make_check(False, sentence)
    message = " ".join(sentence for _, sentence in outcomes)
    if not all(good for good, _ in outcomes):
        return skip_check(message)
    if len(cited) < len(record.audits):
        message = (
            f"Only {len(cited)} of the {len(record.audits)} audits cite a signed policy. {message}"
        )
    return make_check(True, f"{message} {_POLICY_DISCLAIMER}")


def _check_signed_policy(
    cited: SignedPolicy, trust: Trust, moment: datetime
) -> tuple[bool | None, str]:
    """Check one signed policy, and say why. None means that too few were named to tell."""
    signed = verify_policy_signature(cited.content)
    if not (signed and signed.stamp):
        return False, "The signature or the timestamp of the policy does not hold."
    advice = _trust_advice(signed.stamp.by, "trust_timestamps")
    sentences = [
        f"The policy's date is only a claim until you name its timestamp authority. {advice}"
    ]
    if trust.timestampers:
        good, why = trust.check_timestamp(signed.stamp, moment)
        if not good:
            return False, f"The policy's timestamp cannot be relied on. {why} {advice}"
        moment = signed.stamp.time
        sentences = [
            f"The audit followed a policy that existed by {describe_timestamp(signed.stamp)}."
        ]
    signer = _trust_advice(signed, "trust_policy")
    if not trust.policy_signers:
        return None, " ".join([*sentences, "Who signed it is only a claim.", signer])
    good, why = trust.check_policy_signer(signed, moment)
    if not good:
        return False, f"The policy's signer cannot be relied on. {why} {signer}"
    return True if trust.timestampers else None, " ".join([*sentences, why])


def _trust_advice(signed: CmsSignature, setting: str) -> str:
    """Word the advice on how to trust a key in the role that `setting` names."""
    return (
        f"If you accept {quoted(name_of(signed.signer))} in that role, get their .pem file by a "
        f"route that you trust, and give it as {option(setting)}. This key has the SHA-256 "
        f"fingerprint {fingerprint_of(signed.signer)}."
    )


def _check_same_policy(record: CertificateRecord, expected: Setup) -> Check:
    """Check that every audit of a consistent record rests on the recipient's own policy.

    A signed policy must be the very file. An unsigned one must have the same settings.
    """
    for number, audit in enumerate(record.audits, 1):
        if problem := _policy_difference(audit, expected):
            subject = f"Audit {number}" if record.further_audits else "The audit"
            return make_check(False, f"{subject} {problem}.")
    if keys := unfollowed_keys(record, expected):
        return make_check(
            False, f"The certificate does not follow your policy's [review] in {listing(keys)}."
        )
    subject = "Every audit" if record.further_audits else "The audit"
    if expected.signed:
        return make_check(True, f"{subject} cites your very file, and followed it.")
    columns = (
        "" if expected.columns.changed() else " It names no columns, so those are not compared."
    )
    return make_check(True, f"{subject} has the settings of your policy.{columns}")


def _policy_difference(audit: AuditRecord, expected: Setup) -> str | None:
    """Say how an audit departs from the recipient's policy, or return None."""
    cited = audit.signed_policy
    if not expected.signed:
        expected = (
            expected if expected.columns.changed() else replace(expected, columns=audit.columns)
        )
        names = Setup(audit.policy, audit.columns, audit.reading).departures(expected)
        return f"departs from your policy in {listing(names)}" if names else None
    if cited is None:
        return "cites no signed policy, and yours is signed"
    if cited.digest != expected.signed.digest:
        return f"cites another policy, {cited.digest}. Yours is {expected.signed.digest}"
    if cited != expected.signed:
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
        """Every check, by the name of its field."""
        return {name: value for name, value in vars(self).items() if isinstance(value, Check)}

    @property
    def ok(self) -> bool:
        """The certificate is genuine and in date. Its verdict may be any."""
        required = (self.intact, self.whole_file, self.trusted, self.consistent, self.current)
        return all(required) and all(check.status != "failed" for check in self.checks.values())

    def __bool__(self) -> bool:
        return self.ok

    def __repr__(self) -> str:
        lines = (
            f"  {name}: {check.status}. {check.message}" for name, check in self.checks.items()
        )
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
    anchors = Trust.read(trust, trust_timestamps, trust_policy, crl)
    if not isinstance(policy, str | os.PathLike | None):
        raise InputError(f"{option('policy')} should be the path of a .toml or .p7m file.")
    expected = None if policy is None else read_policy_file(Path(policy).expanduser())
    if type(signers) is not int or not 1 <= signers <= MOST_SIGNATURES:
        raise InputError(
            f"{option('signers')} cannot be {quoted(signers)}. Use 1 to {MOST_SIGNATURES}."
        )
    given = None if data is None else name_data_sets(data)
    options: dict[str, Any] = {key: value for key, value in reading.items() if value is not None}
    Reading(**options)  # A wrong option is the caller's mistake, not the certificate's.

    signed = looks_signed(content)
    signatures, intact = _check_intact(content, signed)
    people = check_signers(signatures, anchors)
    whole_file = _check_whole_file(content, signatures, people)
    record, consistent = None, skip_check("The record is not read unless the signature covers it.")
    issued = content[: signatures[0].covered] if signatures else content
    if whole_file or not signed:
        record, consistent = _check_consistent(issued, place, signed)

    pages = cited = same = recomputed = _NO_RECORD
    if record and consistent:
        pages = compare_pages(content, record, signatures) if signatures else _NO_SIGNATURE
        cited = _check_signed_policies(record, anchors, people[0].time if people else None)
    if expected is None:
        same = skip_check("No policy was given.")
    elif record and consistent:
        same = _check_same_policy(record, expected)
    if given is None:
        recomputed = skip_check("No data were given.")
    elif record:
        recomputed = make_check(*recompute(record, given, options))
    inputs = path.absolute(), *(file for source in given or () for file in _data_files(source.data))
    return Verification(
        intact=intact,
        whole_file=whole_file,
        trusted=_check_trusted(people, signers),
        timestamp=people[0].timestamp if people else _NO_SIGNATURE,
        consistent=consistent,
        pages=pages,
        current=_check_current(record) if record else _NO_RECORD,
        signed_policy=cited,
        same_policy=same,
        recomputed=recomputed,
        certificate=Certificate(record, inputs, signed) if record and consistent else None,
        signers=people,
        notes=tuple(_notes(people, record)),
    )


def _data_files(data: Any) -> list[Input]:
    """Return the files behind some data, which a saved copy must not replace."""
    if isinstance(data, io.BytesIO):
        return [Fingerprint.of(data.getvalue())]
    if not isinstance(data, str | os.PathLike):
        return []
    path = Path(data).expanduser().absolute()
    return list(files_read((), data, [path, *(part.path for part in find_parts(path) or ())]))


def _check_intact(content: bytes, signed: bool) -> tuple[list[Signature], Check]:
    """Read the signatures, and check that no signed byte has changed."""
    if not signed:
        advice = "Its issuer can sign it with fairreport sign."
        return [], make_check(
            False, f"The file is not signed, so anyone could have written it. {advice}"
        )
    try:
        return read_signatures(content), make_check(True, "No signed byte has changed.")
    except BrokenSignatureError as error:
        return [], make_check(False, str(error))


def _check_whole_file(
    content: bytes, signatures: list[Signature], people: Sequence[Signer]
) -> Check:
    """Check that nothing but signatures and their data was added after signing."""
    if not signatures:
        return _NO_SIGNATURE
    trusted = [person._covered for person in people if person.trusted]
    # Anyone may approve, so a stranger's block is allowed if it says only who signed.
    may_show = trusted + [
        signature.covered
        for signature in signatures[1:]
        if signature.covered not in trusted and has_genuine_block(content, signatures, signature)
    ]
    if problem := forbidden_addition(content, signatures, may_show):
        return make_check(False, problem)
    if signatures[0].covered == len(content):
        return make_check(True, "The signature covers the whole file.")
    return make_check(
        True, "Only signatures, timestamps or validation data were added after signing."
    )


def _check_trusted(people: Sequence[Signer], required: int) -> Check:
    """Check that the first signer is trusted, and that enough different people are."""
    if not people:
        return _NO_SIGNATURE
    if required == 1 or not people[0].trusted:
        return people[0].trusted
    count = count_people(person._signed.signer for person in people if person.trusted)
    sentence = f"You require {required} different signers whom you trust, and it has {count}."
    return make_check(count >= required, sentence)


def _notes(people: Sequence[Signer], record: CertificateRecord | None) -> Iterator[str]:
    """Yield remarks on the signers that fail no check."""
    if people and people[0].name and record and record.issuer:
        subject = people[0]._signed.signer.subject
        if name_key(record.issuer) not in {
            name_key(str(attribute.value))
            for attribute in subject
            if attribute.oid in _NAME_ATTRIBUTES
        }:
            yield (
                f"The certificate names {quoted(record.issuer)} as its issuer, but "
                f"{quoted(people[0].name)} signed it. Check that they may sign for the issuer."
            )
    for number, person in enumerate(people[1:], 2):
        if not person.trusted:
            yield f"Signature {number} counts for nothing. {person.trusted.message}"


def _check_consistent(
    content: bytes, place: str, signed: bool
) -> tuple[CertificateRecord | None, Check]:
    """Read the record from a file, and check that it is consistent."""
    try:
        record = parse_certificate(embedded_json(content, place), place)
    except InputError as error:
        if not signed:
            raise VerificationError(error.marked_message) from None
        return None, make_check(False, error.marked_message)
    if problem := first_contradiction(record):
        return record, make_check(False, f"The record has been altered: {problem}.")
    return record, make_check(True, "The record is valid, and its numbers and verdicts agree.")


def _check_current(record: CertificateRecord) -> Check:
    """Check that today is within the certificate's period of validity."""
    today = date.today()
    if today > record.valid_until:
        return make_check(False, f"The certificate lapsed after {record.valid_until}.")
    # It may already be tomorrow where the issuer is.
    if record.issued_at > today + timedelta(days=1):
        return make_check(False, f"The certificate is dated {record.issued_at}, in the future.")
    return make_check(True, f"The certificate is valid through {record.valid_until}.")
