"""Checking keys against certificate revocation lists (CRLs).

pyhanko-certvalidator decides whether a list covers a key: its scope, reasons, dates and deltas.
A key's entries are read here, because the library passes a key that is named only on a stale list,
on an unannounced delta or in a second entry, and it ignores invalidity dates.
"""

from collections.abc import Sequence
from datetime import datetime

from asn1crypto.core import GeneralizedTime
from asn1crypto.crl import CertificateList
from cryptography import x509
from cryptography.hazmat.primitives.serialization import Encoding
from pyhanko_certvalidator import ValidationContext
from pyhanko_certvalidator.authority import CertTrustAnchor
from pyhanko_certvalidator.errors import (
    CRLValidationIndeterminateError,
    RevokedError,
)
from pyhanko_certvalidator.path import ValidationPath
from pyhanko_certvalidator.revinfo.constants import KNOWN_CRL_EXTENSIONS
from pyhanko_certvalidator.revinfo.validate_crl import verify_crl
from pyhanko_certvalidator.sig_validate import DefaultSignatureValidator

from fairreport.delivery.coroutines import run_coroutine
from fairreport.delivery.keys import read_small_file
from fairreport.delivery.signers import (
    as_asn1,
    get_extension,
    name_of,
    normalize_name,
)
from fairreport.errors import InputError, quoted, visible
from fairreport.output.writing import StrPath

RevocationList = x509.CertificateRevocationList
Reason = x509.ReasonFlags
_LARGEST_LIST = 100_000_000
_EXPIRED_CERTS_ON_CRL = x509.ObjectIdentifier("2.5.29.60")
# By RFC 3161, section 4, these leave a server's earlier timestamps good. Giving no reason does not.
_ROUTINE_REASONS = {
    Reason.unspecified,
    Reason.affiliation_changed,
    Reason.superseded,
    Reason.cessation_of_operation,
}


class _RefusedError(Exception):
    """The message is the rest of a sentence that starts with the key."""


def read_revocation_list(path: StrPath) -> RevocationList:
    """Read one certificate revocation list (CRL) from a PEM or DER file."""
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


def check_revocation(
    path: Sequence[x509.Certificate],
    known: Sequence[x509.Certificate],
    lists: Sequence[RevocationList],
    moment: datetime,
    stamped: datetime | None = None,
) -> tuple[bool, str]:
    """Tell whether no key in a path had been revoked by a moment, and say so in a sentence.

    For a timestamp server, `stamped` is the time that it gave.
    """
    sentences = []
    for key in path:
        name, is_first = quoted(name_of(key)), key is path[0]
        try:
            relevant = [
                crl
                for crl in lists
                if _comparable_name(crl.issuer) == _comparable_name(key.issuer)
                or _entries(crl, key)
            ]
            # A root is trusted as it is, and its lists need not cover it.
            if (
                not is_first
                and _is_issued_by(key, key)
                and not any(_entries(crl, key) for crl in relevant)
            ):
                continue
            status = _revocation_status(key, known, relevant, moment, stamped) if relevant else None
        except _RefusedError as error:
            return False, f"The key of {name} {error}"
        except (ValueError, x509.DuplicateExtension):  # Entries parse lazily.
            return False, f"The key of {name} cannot be checked: its revocation list is damaged."
        if status is None:
            whose = "its authority, so it" if is_first else f"the authority of {name}, so that"
            sentences.append(
                f"None of your revocation lists is from {whose} may have been revoked."
            )
        elif is_first:
            sentences.append(status)
    return True, " ".join(sentences)


def _revocation_status(
    key: x509.Certificate,
    known: Sequence[x509.Certificate],
    lists: Sequence[RevocationList],
    moment: datetime,
    stamped: datetime | None,
) -> str:
    """Check a key against its authority's lists. Return a sentence if it was good, or raise."""
    authority = next((other for other in known if _is_issued_by(key, other)), None)
    signed = [crl for crl in lists if authority and crl.is_signature_valid(authority.public_key())]  # type: ignore[arg-type]
    if not (authority and signed) or any(_entries(crl, key) for crl in lists if crl not in signed):
        raise _RefusedError(
            "cannot be checked: the revocation list is not signed by its authority, or you did "
            "not name that authority. Get both from their source."
        )
    if (usage := get_extension(authority, x509.KeyUsage)) and not usage.crl_sign:
        raise _RefusedError(
            "cannot be checked: the key that signed its revocation list may not sign such lists. "
            "Tell its authority."
        )
    lists = sorted(
        (crl for crl in signed if _would_still_list(crl, key)), key=_issue_order, reverse=True
    )
    if not lists:
        raise _RefusedError(
            f"cannot be checked: it expired on {key.not_valid_after_utc.date()}, and a list issued "
            "after that may leave it out. Get the last list from before that day."
        )
    entries = sorted(_entries_in_force(key, lists), key=_revoked_since)
    for entry in entries:
        if _revoked_since(entry) <= (
            stamped if stamped and _reason(entry) in _ROUTINE_REASONS else moment
        ):
            state = "on hold" if _reason(entry) is Reason.certificate_hold else "revoked"
            raise _RefusedError(f"is {state} as of {_revoked_since(entry).date()}.")
    issued = _covering_date(key, authority, lists, moment)
    if entries:
        return f"It was revoked later, as of {_revoked_since(entries[0]).date()}."
    if any(_entries(crl, key) for crl in lists):
        return "It was on hold, and its authority has lifted that."
    return f"It is not on the revocation list of {issued.date()}."


def _entries_in_force(
    key: x509.Certificate, lists: Sequence[RevocationList]
) -> list[x509.RevokedCertificate]:
    """Return a key's entries, but for holds that a later list of the same scope has lifted."""
    clearing = [crl for crl in lists if _lifts_hold(crl, key)]
    return [
        entry
        for crl in lists
        for entry in _entries(crl, key)
        if _reason(entry) is not Reason.remove_from_crl
        if _reason(entry) is not Reason.certificate_hold
        or not any(
            _scope(later) == _scope(crl) and _issue_order(later) > _issue_order(crl)
            for later in clearing
        )
    ]


def _lifts_hold(crl: RevocationList, key: x509.Certificate) -> bool:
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
        deltas = [
            delta
            for delta in changes
            if any(_is_current_delta(delta, base, moment) for base in bases)
        ]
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
            run_coroutine(verify_crl(as_asn1(key), path, context))
        except RevokedError:
            # The entry does not count, but the library stopped before it added up the reasons.
            if any(scope and scope.only_some_reasons for scope in map(_scope, bases)):
                continue
        except Exception as error:  # Whatever the library cannot settle is refused.
            problems.append(error)
            continue
        return bases[-1].last_update_utc
    raise _RefusedError(f"cannot be checked: {_explain_no_coverage(problems)}")


def _explain_no_coverage(problems: Sequence[Exception]) -> str:
    """Word the library's reasons for finding that no list covers a key."""
    unsettled = [error for error in problems if isinstance(error, CRLValidationIndeterminateError)]
    if ends := [error.suspect_stale for error in unsettled if error.suspect_stale]:
        return f"its revocation list ran out on {max(ends).date()}. Get a newer one."
    why = f" ({visible(unsettled[0].failures[0][0])})" if unsettled else ""
    fix = "Get the lists that the key's certificate names, with any current delta list."
    return f"your revocation lists from its authority do not cover it{why}. {fix}"


def _is_current_delta(delta: RevocationList, base: RevocationList, moment: datetime) -> bool:
    """Tell whether a delta list is in date, and leaves no gap after a complete list."""
    start, number = (
        get_extension(delta, x509.DeltaCRLIndicator),
        get_extension(base, x509.CRLNumber),
    )
    if not (start and number and delta.next_update_utc and _scope(delta) == _scope(base)):
        return False
    return start.crl_number <= number.crl_number and delta.next_update_utc >= moment


def _would_still_list(crl: RevocationList, key: x509.Certificate) -> bool:
    """Tell whether a list would still name a key, since authorities drop those that expire."""
    kept_since = crl.last_update_utc
    for item in crl.extensions:
        if item.oid == _EXPIRED_CERTS_ON_CRL:
            kept_since = min(kept_since, GeneralizedTime.load(item.value.public_bytes()).native)
    is_named = any(_reason(entry) is not Reason.remove_from_crl for entry in _entries(crl, key))
    return is_named or kept_since <= key.not_valid_after_utc


def _issue_order(crl: RevocationList) -> tuple[datetime, int]:
    """Return a sort key that puts older lists first."""
    number = get_extension(crl, x509.CRLNumber)
    return crl.last_update_utc, number.crl_number if number else 0


def _as_asn1(crl: RevocationList) -> CertificateList:
    return CertificateList.load(crl.public_bytes(Encoding.DER))


def _scope(crl: RevocationList) -> x509.IssuingDistributionPoint | None:
    """Return the extension that says which keys and reasons a list covers."""
    return get_extension(crl, x509.IssuingDistributionPoint)


def _is_delta(crl: RevocationList) -> bool:
    return get_extension(crl, x509.DeltaCRLIndicator) is not None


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
    entries, issuers, scope = [], [crl.issuer], _scope(crl)
    for entry in crl:
        # In an indirect list, an entry's authority holds for those after it (RFC 5280, 5.3.3).
        if scope and scope.indirect_crl and (named := get_extension(entry, x509.CertificateIssuer)):
            issuers = named.get_values_for_type(x509.DirectoryName) or issuers
        if entry.serial_number == key.serial_number and _comparable_name(key.issuer) in map(
            _comparable_name, issuers
        ):
            entries.append(entry)
    return entries


def _reason(entry: x509.RevokedCertificate) -> Reason | None:
    stated = get_extension(entry, x509.CRLReason)
    return stated.reason if stated else None


def _revoked_since(entry: x509.RevokedCertificate) -> datetime:
    """Return when a key stopped being good, which may be well before anyone revoked it."""
    invalidity, revoked = get_extension(entry, x509.InvalidityDate), entry.revocation_date_utc
    return min(revoked, invalidity.invalidity_date_utc) if invalidity else revoked


def _comparable_name(name: x509.Name) -> set[tuple[x509.ObjectIdentifier, str]]:
    """Reduce an X.509 name to a form in which case, spacing and order do not matter."""
    return {(part.oid, normalize_name(str(part.value))) for part in name}


def _is_issued_by(key: x509.Certificate, authority: x509.Certificate) -> bool:
    """Tell whether an authority signed a key's certificate, and is named as its issuer."""
    subject, issuer = as_asn1(key), as_asn1(authority)
    try:
        DefaultSignatureValidator().validate_signature(
            subject.signature,
            key.tbs_certificate_bytes,
            issuer.public_key,
            subject["signature_algorithm"],
        )
    except Exception:  # It may be any certificate that came with the signature.
        return False
    return _comparable_name(key.issuer) == _comparable_name(authority.subject)
