"""Whether the recipient trusts each signer's key, and whether that key was revoked.

pyhanko-certvalidator decides whether a list covers a key: its scope, reasons, dates and deltas.
A key's entries are read here, because the library passes a key that is named only on a stale list,
on an unannounced delta or in a second entry, and it ignores invalidity dates.
"""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from asn1crypto.core import GeneralizedTime
from asn1crypto.crl import CertificateList
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from pyhanko_certvalidator import CertificateValidator, ValidationContext
from pyhanko_certvalidator.authority import CertTrustAnchor
from pyhanko_certvalidator.errors import (
    CRLValidationIndeterminateError,
    PathBuildingError,
    RevokedError,
)
from pyhanko_certvalidator.path import ValidationPath
from pyhanko_certvalidator.revinfo.constants import KNOWN_CRL_EXTENSIONS
from pyhanko_certvalidator.revinfo.validate_crl import verify_crl
from pyhanko_certvalidator.sig_validate import DefaultSignatureValidator

from fairreport.delivery.answers import Check, answer, skipped
from fairreport.delivery.keys import read_small_file
from fairreport.delivery.signatures import Signature, Signed, Stamp
from fairreport.delivery.signers import (
    as_asn1,
    extension,
    fingerprint_of,
    folded,
    is_for_timestamps,
    name_of,
    out_of_date,
    unfitness,
)
from fairreport.errors import InputError, option, quoted, visible
from fairreport.output.writing import StrPath
from fairreport.threads import finished

RevocationList = x509.CertificateRevocationList
Reason = x509.ReasonFlags
_LARGEST_LIST = 100_000_000
_EXPIRED_CERTS_ON_CRL = x509.ObjectIdentifier("2.5.29.60")
# By RFC 3161, section 4, these leave a server's earlier timestamps good. Giving no reason does not.
_RETIRED = {
    Reason.unspecified,
    Reason.affiliation_changed,
    Reason.superseded,
    Reason.cessation_of_operation,
}

Files = StrPath | Iterable[StrPath]
Chain = Sequence[x509.Certificate]


class _RefusedError(Exception):
    """The message is the rest of a sentence that starts with the key."""


def read_list(path: StrPath) -> RevocationList:
    content = read_small_file(path, _LARGEST_LIST)
    if content.count(b"-----BEGIN X509 CRL") > 1:
        raise InputError(
            f"{quoted(path)} holds several revocation lists. Give each in its own file."
        )
    try:
        load = x509.load_pem_x509_crl if b"-----BEGIN" in content else x509.load_der_x509_crl
        crl = load(content)
        # These parse lazily, and here the error can name the file.
        _ = crl.issuer.rfc4514_string(), crl.extensions
    except (ValueError, x509.InvalidVersion, x509.DuplicateExtension):
        raise InputError(
            f"{quoted(path)} is not a revocation list in PEM or DER, of at most 100 MB. "
            "Give the authority's .crl file."
        ) from None
    return crl


def revocation(
    path: Sequence[x509.Certificate],
    known: Sequence[x509.Certificate],
    lists: Sequence[RevocationList],
    moment: datetime,
    stamped: datetime | None = None,
) -> tuple[bool, str]:
    """Return whether no key in a path had been revoked by a moment, and a sentence on it.

    For a timestamp server, `stamped` is the time that it gave.
    """
    said = []
    for key in path:
        name, is_first = quoted(name_of(key)), key is path[0]
        try:
            own = [x for x in lists if _name(x.issuer) == _name(key.issuer) or _entries(x, key)]
            # A root is trusted as it is, and its lists need not cover it.
            if not is_first and _issued(key, key) and not any(_entries(crl, key) for crl in own):
                continue
            status = _status(key, known, own, moment, stamped) if own else None
        except _RefusedError as error:
            return False, f"The key of {name} {error}"
        except (ValueError, x509.DuplicateExtension):  # Entries parse lazily.
            return False, f"The key of {name} cannot be checked: its revocation list is damaged."
        if status is None:
            whose = "its authority, so it" if is_first else f"the authority of {name}, so that"
            said.append(f"None of your revocation lists is from {whose} may have been revoked.")
        elif is_first:
            said.append(status)
    return True, " ".join(said)


def _status(
    key: x509.Certificate,
    known: Sequence[x509.Certificate],
    lists: Sequence[RevocationList],
    moment: datetime,
    stamped: datetime | None,
) -> str:
    """Return a sentence on a key that was good, given its authority's lists. Otherwise raise."""
    authority = next((other for other in known if _issued(key, other)), None)
    signed = [x for x in lists if authority and x.is_signature_valid(authority.public_key())]  # type: ignore[arg-type]
    if not (authority and signed) or any(_entries(x, key) for x in lists if x not in signed):
        raise _RefusedError(
            "cannot be checked: the revocation list is not signed by its authority, or you did "
            "not name that authority. Get both from their source."
        )
    if (usage := extension(authority, x509.KeyUsage)) and not usage.crl_sign:
        raise _RefusedError(
            "cannot be checked: the key that signed its revocation list may not sign such lists. "
            "Tell its authority."
        )
    lists = sorted((crl for crl in signed if _remembers(crl, key)), key=_age, reverse=True)
    if not lists:
        raise _RefusedError(
            f"cannot be checked: it expired on {key.not_valid_after_utc.date()}, and a list issued "
            "after that may leave it out. Get the last list from before that day."
        )
    entries = sorted(_standing_entries(key, lists), key=_since)
    for entry in entries:
        if _since(entry) <= (stamped if stamped and _reason(entry) in _RETIRED else moment):
            state = "on hold" if _reason(entry) is Reason.certificate_hold else "revoked"
            raise _RefusedError(f"is {state} as of {_since(entry).date()}.")
    issued = _covering_date(key, authority, lists, moment)
    if entries:
        return f"It was revoked later, as of {_since(entries[0]).date()}."
    if any(_entries(crl, key) for crl in lists):
        return "It was on hold, and its authority has lifted that."
    return f"It is not on the revocation list of {issued.date()}."


def _standing_entries(
    key: x509.Certificate, lists: Sequence[RevocationList]
) -> list[x509.RevokedCertificate]:
    """Return a key's entries, but for holds that a later list of the same scope has lifted."""
    clearing = [crl for crl in lists if _clears(crl, key)]
    return [
        entry
        for crl in lists
        for entry in _entries(crl, key)
        if _reason(entry) is not Reason.remove_from_crl
        if _reason(entry) is not Reason.certificate_hold
        or not any(_scope(x) == _scope(crl) and _age(x) > _age(crl) for x in clearing)
    ]


def _clears(crl: RevocationList, key: x509.Certificate) -> bool:
    """Tell whether a list shows that a key is not on hold. A delta must say so in an entry."""
    reasons = {_reason(entry) for entry in _entries(crl, key)}
    is_clear = reasons == {Reason.remove_from_crl} if reasons else not _is_delta(crl)
    return is_clear and _is_understood(crl, key)


def _covering_date(
    key: x509.Certificate,
    authority: x509.Certificate,
    newest_first: Sequence[RevocationList],
    moment: datetime,
) -> datetime:
    """Return the date of the newest complete list that covers a key. Raise if none does."""
    complete = [crl for crl in newest_first if not _is_delta(crl)]
    if not complete:
        raise _RefusedError(
            "cannot be checked: a delta list holds only the latest changes. "
            "Give its authority's complete list too."
        )
    # The library would take a list with no date for the next one as current.
    complete = [crl for crl in complete if crl.next_update_utc]
    if not complete:
        raise _RefusedError(
            "cannot be checked: its revocation list gives no date for the next one. "
            "Ask its authority for a list that does."
        )
    # It would also pass over a delta that it does not understand, and rely on the complete list.
    changes = [crl for crl in newest_first if _is_delta(crl) and _is_understood(crl, key)]
    path = ValidationPath(CertTrustAnchor(as_asn1(authority)), [], as_asn1(key))
    problems = []
    # Lists for some reasons only can cover a key together.
    for bases in (*([crl] for crl in complete), complete):
        deltas = [x for x in changes if any(_updates(x, base, moment) for base in bases)]
        crls = [_as_asn1(crl) for crl in (*bases, *deltas)]
        context = ValidationContext(
            trust_roots=[path.trust_anchor],
            crls=crls,
            moment=moment,
            retroactive_revinfo=True,
            allow_fetching=False,
        )
        # Left to find the signer itself, the library refuses an authority that is not a root.
        for crl in crls:
            context.revinfo_manager.record_crl_issuer(crl, path.first)
        try:
            finished(verify_crl(as_asn1(key), path, context))
        except RevokedError:
            # The entry does not count, but the library stopped before it added up the reasons.
            if any(scope and scope.only_some_reasons for scope in map(_scope, bases)):
                continue
        except Exception as error:  # Whatever the library cannot settle is refused.
            problems.append(error)
            continue
        return bases[-1].last_update_utc
    raise _RefusedError(f"cannot be checked: {_explained(problems)}")


def _explained(problems: Sequence[Exception]) -> str:
    unsettled = [error for error in problems if isinstance(error, CRLValidationIndeterminateError)]
    if ends := [error.suspect_stale for error in unsettled if error.suspect_stale]:
        return f"its revocation list ran out on {max(ends).date()}. Get a newer one."
    why = f" ({visible(unsettled[0].failures[0][0])})" if unsettled else ""
    fix = "Get the lists that the key's certificate names, with any current delta list."
    return f"your revocation lists from its authority do not cover it{why}. {fix}"


def _updates(delta: RevocationList, base: RevocationList, moment: datetime) -> bool:
    """Tell whether a delta list is in date, and leaves no gap after a complete list."""
    start, number = extension(delta, x509.DeltaCRLIndicator), extension(base, x509.CRLNumber)
    if not (start and number and delta.next_update_utc and _scope(delta) == _scope(base)):
        return False
    return start.crl_number <= number.crl_number and delta.next_update_utc >= moment


def _remembers(crl: RevocationList, key: x509.Certificate) -> bool:
    """Tell whether a list would still name a key, since authorities drop those that expire."""
    kept_since = crl.last_update_utc
    for item in crl.extensions:
        if item.oid == _EXPIRED_CERTS_ON_CRL:
            kept_since = min(kept_since, GeneralizedTime.load(item.value.public_bytes()).native)
    is_named = any(_reason(entry) is not Reason.remove_from_crl for entry in _entries(crl, key))
    return is_named or kept_since <= key.not_valid_after_utc


def _age(crl: RevocationList) -> tuple[datetime, int]:
    number = extension(crl, x509.CRLNumber)
    return crl.last_update_utc, number.crl_number if number else 0


def _as_asn1(crl: RevocationList) -> CertificateList:
    return CertificateList.load(crl.public_bytes(Encoding.DER))


def _scope(crl: RevocationList) -> x509.IssuingDistributionPoint | None:
    return extension(crl, x509.IssuingDistributionPoint)


def _is_delta(crl: RevocationList) -> bool:
    return extension(crl, x509.DeltaCRLIndicator) is not None


def _is_understood(crl: RevocationList, key: x509.Certificate) -> bool:
    """Tell whether all critical extensions of a list, and of a key's entries on it, are known."""
    return _as_asn1(crl).critical_extensions <= KNOWN_CRL_EXTENSIONS and not any(
        item.critical and isinstance(item.value, x509.UnrecognizedExtension)
        for entry in _entries(crl, key)
        for item in entry.extensions
    )


def _entries(crl: RevocationList, key: x509.Certificate) -> list[x509.RevokedCertificate]:
    """Return the entries of a list that have both a key's serial number and its authority."""
    if crl.get_revoked_certificate_by_serial_number(key.serial_number) is None:
        return []
    found, issuers, scope = [], [crl.issuer], _scope(crl)
    for entry in crl:
        # In an indirect list, an entry's authority holds for those after it (RFC 5280, 5.3.3).
        if scope and scope.indirect_crl and (named := extension(entry, x509.CertificateIssuer)):
            issuers = named.get_values_for_type(x509.DirectoryName) or issuers
        if entry.serial_number == key.serial_number and _name(key.issuer) in map(_name, issuers):
            found.append(entry)
    return found


def _reason(entry: x509.RevokedCertificate) -> Reason | None:
    stated = extension(entry, x509.CRLReason)
    return stated.reason if stated else None


def _since(entry: x509.RevokedCertificate) -> datetime:
    """Return when a key stopped being good, which may be well before anyone revoked it."""
    stolen, revoked = extension(entry, x509.InvalidityDate), entry.revocation_date_utc
    return min(revoked, stolen.invalidity_date_utc) if stolen else revoked


def _name(name: x509.Name) -> set[tuple[x509.ObjectIdentifier, str]]:
    return {(part.oid, folded(str(part.value))) for part in name}


def _issued(key: x509.Certificate, authority: x509.Certificate) -> bool:
    own, other = as_asn1(key), as_asn1(authority)
    try:
        DefaultSignatureValidator().validate_signature(
            own.signature, key.tbs_certificate_bytes, other.public_key, own["signature_algorithm"]
        )
    except Exception:  # It may be any certificate that came with the signature.
        return False
    return _name(key.issuer) == _name(authority.subject)


@dataclass(frozen=True)
class Trust:
    """All that the recipient named. Nothing else is trusted, and nothing is fetched."""

    signers: Chain
    clocks: Chain
    """Kept apart: a public authority that is good for the time vouches for many a stranger."""
    policy_signers: Chain
    """Kept apart too: whoever may set the limits may not, for that, issue or approve."""
    lists: Sequence[x509.CertificateRevocationList]

    @classmethod
    def read(cls, signers: Files, clocks: Files, policy_signers: Files, lists: Files) -> "Trust":
        named = read_trusted(signers)
        return cls(
            named,
            [*read_trusted(clocks), *filter(is_for_timestamps, named)],
            read_trusted(policy_signers),
            [read_list(each) for each in _paths(lists)],
        )

    def of_signer(self, signed: Signed, moment: datetime) -> tuple[bool, str]:
        """Whether the key was good at a moment, and a sentence that says why."""
        if problem := unfitness(signed.signer, moment):
            return False, f"{_key(signed)} {problem}."
        if not self.signers:
            return False, "You named no signer to trust. Ask the issuer for their .pem file."
        return self._standing(signed, self.signers, moment)

    def of_policy_signer(self, signed: Signed, moment: datetime) -> tuple[bool, str]:
        if problem := unfitness(signed.signer, moment):
            return False, f"{_key(signed)} {problem}."
        return self._standing(signed, self.policy_signers, moment)

    def of_stamp(self, stamp: Stamp, moment: datetime) -> tuple[bool, str]:
        """The authority's key must still be good at `moment`, since a stolen one can backdate."""
        key = stamp.by.signer
        if problem := unfitness(key, moment, stamping=True) or out_of_date(key, stamp.time):
            return False, f"{_key(stamp.by)} {problem}."
        if not self.clocks:
            return False, f"You named no timestamp authority with {option('trust_timestamps')}."
        return self._standing(stamp.by, self.clocks, moment, stamp.time)

    def _standing(
        self, signed: Signed, named: Chain, moment: datetime, stamped: datetime | None = None
    ) -> tuple[bool, str]:
        path, words = _path(signed, named, moment)
        if not path:
            return False, f"{_key(signed)} {words}"
        if not self.lists:
            return True, f"{_key(signed)} {words}"
        good, said = revocation(path, [*path, *named, *signed.chain], self.lists, moment, stamped)
        return good, f"{_key(signed)} {words} {said}" if good else said


def _key(signed: Signed) -> str:
    return f"The key of {quoted(name_of(signed.signer))}"


def _paths(files: Files) -> Iterable[StrPath]:
    return [files] if isinstance(files, str | os.PathLike) else files or ()


def read_trusted(files: Files) -> list[x509.Certificate]:
    return [each for path in _paths(files) for each in _certificates(path)]


def _certificates(path: StrPath) -> list[x509.Certificate]:
    content = read_small_file(path)
    try:
        if b"-----BEGIN" in content:
            found = x509.load_pem_x509_certificates(content)
        else:
            found = [x509.load_der_x509_certificate(content)]
        for each in found:
            # These parse lazily, and here the error can name the file.
            name_of(each)
            _is_authority(each)
    except (ValueError, x509.InvalidVersion, x509.DuplicateExtension):
        raise InputError(
            f"{quoted(path)} is not an X.509 certificate in PEM or DER. "
            "Give the .pem file of the signer or of their authority."
        ) from None
    return found


def _path(signed: Signed, named: Chain, moment: datetime) -> tuple[Chain, str]:
    """From the key up to one that was named, or else empty. The words say which."""
    if signed.signer in named:
        return [signed.signer], "is one that you trust."
    refusal = "is not one that you trust. Anyone can make a key with that name."
    # The path validator treats any anchor as an authority, so pass it only real authorities.
    for authority in filter(_is_authority, named):
        path, problem = finished(_vouches(authority, signed, moment))
        name = quoted(name_of(authority))
        if path and (lapse := out_of_date(authority, moment)):
            refusal = f"comes from {name}, whose own certificate {lapse}."
        elif path:
            return path, f"is vouched for by {name}, which you trust."
        elif problem:
            refusal = f"claims to come from {name}, but its chain does not hold ({problem})."
    return [], refusal


def _is_authority(certificate: x509.Certificate) -> bool:
    limits = extension(certificate, x509.BasicConstraints)
    usage = extension(certificate, x509.KeyUsage)
    return bool(limits and limits.ca and (usage is None or usage.key_cert_sign))


async def _vouches(
    authority: x509.Certificate, signed: Signed, moment: datetime
) -> tuple[Chain, str | None]:
    root, signer, *chain = map(as_asn1, (authority, signed.signer, *signed.chain))
    try:
        # The authority's own limits on names and path length bind too.
        anchor = CertTrustAnchor(root, derive_default_quals_from_cert=True)
        context = ValidationContext(trust_roots=[anchor], allow_fetching=False, moment=moment)
        found = await CertificateValidator(signer, chain, context).async_validate_path()
        path = [x509.load_der_x509_certificate(each.dump()) for each in found.iter_certs(True)]
    except PathBuildingError:
        return [], None
    except Exception as error:  # The chain is untrusted input, so any error means not trusted.
        return [], None if signer.self_issued else visible(str(error)).rstrip(".")
    return path[::-1], None


@dataclass(frozen=True)
class Signer:
    """One who signed. Unless `trusted`, the name is only a claim."""

    name: str | None
    """None if neither the signature nor anyone whom you trust stands behind it."""
    fingerprint: str | None
    """The SHA-256 of their X.509 certificate."""
    role: str | None
    """In their own words."""
    time: datetime | None
    """When the signature existed at the latest, by a timestamp that you trust."""
    trusted: Check
    timestamp: Check
    _signed: Signed = field(repr=False, compare=False)
    _covered: int = field(repr=False, compare=False)


def signatories(signatures: Sequence[Signature], trust: Trust) -> tuple[Signer, ...]:
    """A timestamp proves the age of all before it, earlier timestamps included."""
    found, moment, proven = [], datetime.now(UTC), False
    dated = skipped("There is no timestamp, so the key must be good today.")
    for signature in reversed(signatures):
        if signature.stamp:
            good, why = trust.of_stamp(signature.stamp, moment)
            if good and not (proven and signature.stamp.time > moment):
                moment, proven = signature.stamp.time, True
                dated = answer(True, f"The signature existed by {stated(signature.stamp)}.")
            elif not proven:
                dated = skipped(f"A timestamp is not relied on. {why}")
        if not signature.signed:
            continue
        good, why = trust.of_signer(signature.signed, moment)
        is_named = good or signature.signed.bound
        if not is_named:
            why = "The key is not trusted, and the signature does not cover its owner's name."
        found.append(
            Signer(
                name=name_of(signature.signed.signer) if is_named else None,
                fingerprint=fingerprint_of(signature.signed.signer) if is_named else None,
                role=signature.role,
                time=moment if proven else None,
                trusted=answer(good, why),
                timestamp=dated,
                _signed=signature.signed,
                _covered=signature.covered,
            )
        )
    return tuple(reversed(found))


def stated(stamp: Stamp) -> str:
    return f"{stamp.time:%Y-%m-%d %H:%M:%S} UTC, says {quoted(name_of(stamp.by.signer))}"
