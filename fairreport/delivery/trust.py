"""Deciding whether the recipient trusts the key of each signer and timestamp authority."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from datetime import UTC, datetime

from cryptography import x509
from pyhanko_certvalidator import CertificateValidator, ValidationContext
from pyhanko_certvalidator.authority import CertTrustAnchor
from pyhanko_certvalidator.errors import (
    PathBuildingError,
)

from fairreport.delivery.checks import Check, make_check, skip_check
from fairreport.delivery.coroutines import run_coroutine
from fairreport.delivery.keys import read_small_file
from fairreport.delivery.revocation import check_revocation, read_revocation_list
from fairreport.delivery.signatures import CmsSignature, Signature, Timestamp
from fairreport.delivery.signers import (
    as_asn1,
    fingerprint_of,
    get_extension,
    is_for_timestamps,
    key_problem,
    name_of,
    validity_problem,
)
from fairreport.errors import InputError, option, quoted, visible
from fairreport.output.writing import StrPath

Files = StrPath | Iterable[StrPath]
Chain = Sequence[x509.Certificate]


@dataclass(frozen=True)
class Trust:
    """The certificates and revocation lists that the recipient named.

    Nothing else is trusted, and nothing is fetched.
    """

    signers: Chain
    timestampers: Chain
    """Apart from signers, as a public authority that is trusted for the time certifies anyone."""
    policy_signers: Chain
    """Apart too, as the right to set the limits is no right to issue or approve."""
    lists: Sequence[x509.CertificateRevocationList]

    @classmethod
    def read(
        cls, signers: Files, timestampers: Files, policy_signers: Files, lists: Files
    ) -> "Trust":
        """Read the files that were given to `verify`."""
        named = read_trusted(signers)
        return cls(
            named,
            [*read_trusted(timestampers), *filter(is_for_timestamps, named)],
            read_trusted(policy_signers),
            [read_revocation_list(path) for path in _paths(lists)],
        )

    def check_signer(self, signed: CmsSignature, moment: datetime) -> tuple[bool, str]:
        """Tell whether a signer's key was trusted at a moment, and say why."""
        if problem := key_problem(signed.signer, moment):
            return False, f"{_name_key_owner(signed)} {problem}."
        if not self.signers:
            return False, "You named no signer to trust. Ask the issuer for their .pem file."
        return self._check_key(signed, self.signers, moment)

    def check_policy_signer(self, signed: CmsSignature, moment: datetime) -> tuple[bool, str]:
        """Tell whether the key that signed a policy was trusted at a moment, and say why."""
        if problem := key_problem(signed.signer, moment):
            return False, f"{_name_key_owner(signed)} {problem}."
        return self._check_key(signed, self.policy_signers, moment)

    def check_timestamp(self, stamp: Timestamp, moment: datetime) -> tuple[bool, str]:
        """Tell whether a timestamp is trusted, and say why.

        The authority's key must still be good at `moment`, since a stolen one can backdate.
        """
        key = stamp.by.signer
        if problem := key_problem(key, moment, stamping=True) or validity_problem(key, stamp.time):
            return False, f"{_name_key_owner(stamp.by)} {problem}."
        if not self.timestampers:
            return False, f"You named no timestamp authority with {option('trust_timestamps')}."
        return self._check_key(stamp.by, self.timestampers, moment, stamp.time)

    def _check_key(
        self, signed: CmsSignature, named: Chain, moment: datetime, stamped: datetime | None = None
    ) -> tuple[bool, str]:
        """Tell whether a key leads to a named certificate and was not revoked, and say why."""
        path, words = _certification_path(signed, named, moment)
        if not path:
            return False, f"{_name_key_owner(signed)} {words}"
        if not self.lists:
            return True, f"{_name_key_owner(signed)} {words}"
        good, sentence = check_revocation(
            path, [*path, *named, *signed.chain], self.lists, moment, stamped
        )
        return good, f"{_name_key_owner(signed)} {words} {sentence}" if good else sentence


def _name_key_owner(signed: CmsSignature) -> str:
    return f"The key of {quoted(name_of(signed.signer))}"


def _paths(files: Files) -> Iterable[StrPath]:
    return [files] if isinstance(files, str | os.PathLike) else files or ()


def read_trusted(files: Files) -> list[x509.Certificate]:
    """Read all X.509 certificates from one PEM or DER file, or from several."""
    return [certificate for path in _paths(files) for certificate in _read_certificates(path)]


def _read_certificates(path: StrPath) -> list[x509.Certificate]:
    content = read_small_file(path)
    try:
        if b"-----BEGIN" in content:
            certificates = x509.load_pem_x509_certificates(content)
        else:
            certificates = [x509.load_der_x509_certificate(content)]
        for certificate in certificates:
            # These parse lazily, and here the error can name the file.
            name_of(certificate)
            _may_issue_certificates(certificate)
    except (ValueError, x509.InvalidVersion, x509.DuplicateExtension):
        raise InputError(
            f"{quoted(path)} is not an X.509 certificate in PEM or DER. "
            "Give the .pem file of the signer or of their authority."
        ) from None
    return certificates


def _certification_path(signed: CmsSignature, named: Chain, moment: datetime) -> tuple[Chain, str]:
    """Build the certification path from a key up to a named certificate.

    The path is empty if there is none. With it comes the rest of a sentence on the key.
    """
    if signed.signer in named:
        return [signed.signer], "is one that you trust."
    refusal = "is not one that you trust. Anyone can make a key with that name."
    # The path validator treats any anchor as an authority, so pass it only real authorities.
    for authority in filter(_may_issue_certificates, named):
        path, problem = run_coroutine(_validate_path(authority, signed, moment))
        name = quoted(name_of(authority))
        if path and (lapse := validity_problem(authority, moment)):
            refusal = f"comes from {name}, whose own certificate {lapse}."
        elif path:
            return path, f"is vouched for by {name}, which you trust."
        elif problem:
            refusal = f"claims to come from {name}, but its chain does not hold ({problem})."
    return [], refusal


def _may_issue_certificates(certificate: x509.Certificate) -> bool:
    limits = get_extension(certificate, x509.BasicConstraints)
    usage = get_extension(certificate, x509.KeyUsage)
    return bool(limits and limits.ca and (usage is None or usage.key_cert_sign))


async def _validate_path(
    authority: x509.Certificate, signed: CmsSignature, moment: datetime
) -> tuple[Chain, str | None]:
    """Validate the path from a key up to one authority. Return it, or else any error's text."""
    root, signer, *chain = map(as_asn1, (authority, signed.signer, *signed.chain))
    try:
        # The authority's own limits on names and path length bind too.
        anchor = CertTrustAnchor(root, derive_default_quals_from_cert=True)
        context = ValidationContext(trust_roots=[anchor], allow_fetching=False, moment=moment)
        validated = await CertificateValidator(signer, chain, context).async_validate_path()
        path = [x509.load_der_x509_certificate(link.dump()) for link in validated.iter_certs(True)]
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
    _signed: CmsSignature = field(repr=False, compare=False)
    _covered: int = field(repr=False, compare=False)


def check_signers(signatures: Sequence[Signature], trust: Trust) -> tuple[Signer, ...]:
    """Decide for each signature whether its signer is trusted, and when it existed.

    This works from the last to the first, as a timestamp proves the age of all before it, earlier
    timestamps included.
    """
    signers, moment, proven = [], datetime.now(UTC), False
    dated = skip_check("There is no timestamp, so the key must be good today.")
    for signature in reversed(signatures):
        if signature.stamp:
            good, why = trust.check_timestamp(signature.stamp, moment)
            if good and not (proven and signature.stamp.time > moment):
                moment, proven = signature.stamp.time, True
                dated = make_check(
                    True, f"The signature existed by {describe_timestamp(signature.stamp)}."
                )
            elif not proven:
                dated = skip_check(f"A timestamp is not relied on. {why}")
        if not signature.signed:
            continue
        good, why = trust.check_signer(signature.signed, moment)
        is_named = good or signature.signed.bound
        if not is_named:
            why = "The key is not trusted, and the signature does not cover its owner's name."
        signers.append(
            Signer(
                name=name_of(signature.signed.signer) if is_named else None,
                fingerprint=fingerprint_of(signature.signed.signer) if is_named else None,
                role=signature.role,
                time=moment if proven else None,
                trusted=make_check(good, why),
                timestamp=dated,
                _signed=signature.signed,
                _covered=signature.covered,
            )
        )
    return tuple(reversed(signers))


def describe_timestamp(stamp: Timestamp) -> str:
    """Word a timestamp's time and authority."""
    return f"{stamp.time:%Y-%m-%d %H:%M:%S} UTC, says {quoted(name_of(stamp.by.signer))}"
