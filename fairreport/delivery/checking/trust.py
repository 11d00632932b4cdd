"""Whether a key was named by the recipient, or is vouched for by an authority they named."""

import os
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from cryptography import x509
from pyhanko_certvalidator import CertificateValidator, ValidationContext
from pyhanko_certvalidator.authority import CertTrustAnchor
from pyhanko_certvalidator.errors import PathBuildingError

from fairreport.delivery.checking.revocation import read_list, revocation
from fairreport.delivery.signing.envelope import Signed, Stamp
from fairreport.delivery.signing.keys import read_small_file
from fairreport.delivery.signing.signers import (
    as_asn1,
    extension,
    is_for_timestamps,
    name_of,
    out_of_date,
    unfitness,
)
from fairreport.delivery.signing.threads import finished
from fairreport.errors import InputError, option, quoted, visible
from fairreport.output import StrPath

Files = StrPath | Iterable[StrPath]
Chain = Sequence[x509.Certificate]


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
