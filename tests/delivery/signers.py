"""Keys as an organization would issue them, and a small certificate to sign with them."""

from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from functools import cache

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.hazmat.primitives.serialization import pkcs12
from pyhanko.sign.timestamps import DummyTimeStamper

import fairreport as fr
from fairreport.delivery.keys import SigningKey
from fairreport.delivery.signing import add_signature
from tests.cases import audit_of, scores_by_group

DATA = scores_by_group(["Women", "Men"], [300, 400], [-1, 0])
STAMPING = x509.ExtendedKeyUsageOID.TIME_STAMPING


@cache
def certificate():
    return fr.certify(audit_of(DATA), system="Credit model 4.2", issuer="Model Risk")


@cache
def unsigned():
    return certificate().to_pdf()


def rsa_key(bits=2048):
    return rsa.generate_private_key(65537, bits)


@dataclass
class Party:
    private: object
    public: x509.Certificate
    chain: tuple

    def pem(self, path):
        path.write_bytes(self.public.public_bytes(serialization.Encoding.PEM))
        return path

    def p12(self, path, password=None):
        encryption = serialization.NoEncryption()
        if password:
            encryption = serialization.BestAvailableEncryption(password.encode())
        parts = self.private, self.public, self.chain
        path.write_bytes(pkcs12.serialize_key_and_certificates(b"key", *parts, encryption))
        return path

    @property
    def signer(self):
        return SigningKey(self.private, self.public, self.chain).as_signer()

    def signs(self, pdf=None, role=None, clock=None):
        """Without the checks of `sign`, as on a day when the key was still good."""
        return add_signature(pdf or unsigned(), self.signer, role, clock)

    def clock(self, days=0):
        """As a timestamp server whose clock is so many days off. The key must be RSA."""
        own = self.signer
        return DummyTimeStamper(own.signing_cert, own.signing_key, own.cert_registry, day(days))

    def revokes(
        self, path, *parties, since=-1, stolen=None, reason=None, issued=-30, until=7, **more
    ):
        """`name` replaces the issuer's, and `extensions` are the list's own."""
        issuer = named(more["name"]) if "name" in more else self.public.subject
        builder = x509.CertificateRevocationListBuilder(issuer, day(issued), day(until))
        for party in parties:
            entry = x509.RevokedCertificateBuilder(party.public.serial_number, day(since))
            if stolen is not None:
                entry = entry.add_extension(x509.InvalidityDate(day(stolen)), critical=False)
            if reason:
                entry = entry.add_extension(x509.CRLReason(x509.ReasonFlags[reason]), False)
            builder = builder.add_revoked_certificate(entry.build())
        for extension in more.get("extensions", ()):
            critical = isinstance(extension, x509.IssuingDistributionPoint | x509.DeltaCRLIndicator)
            builder = builder.add_extension(extension, critical)
        listed = builder.sign(self.private, hashes.SHA256())
        path.write_bytes(listed.public_bytes(serialization.Encoding.DER))
        return path


def named(name):
    return x509.Name([x509.NameAttribute(x509.NameOID.COMMON_NAME, name)])


def day(offset):
    return (datetime.now(UTC) + timedelta(days=offset)).replace(microsecond=0)


def party(
    name,
    by=None,
    *,
    ca=False,
    depth=None,
    days=(-1, 400),
    private=None,
    purpose=None,
    identified=False,
    extensions=(),
):
    private = private or ec.generate_private_key(ec.SECP256R1())
    subject = named(name) if isinstance(name, str) else name
    start, end = (datetime.now(UTC) + timedelta(days=offset) for offset in days)
    issuer = by.public.subject if by else subject
    builder = x509.CertificateBuilder(
        issuer, subject, private.public_key(), x509.random_serial_number(), start, end
    ).add_extension(x509.BasicConstraints(ca, depth), critical=True)
    if purpose:
        builder = builder.add_extension(
            x509.ExtendedKeyUsage([purpose]), critical=purpose == STAMPING
        )
    if identified:
        identifier = x509.SubjectKeyIdentifier.from_public_key(private.public_key())
        builder = builder.add_extension(identifier, critical=False)
    for extension in extensions:
        builder = builder.add_extension(extension, critical=False)
    public = builder.sign(by.private if by else private, hashes.SHA256())
    return Party(private, public, (by.public, *by.chain) if by else ())


def time_authority(by=None, days=(-400, 4000), name="Clock"):
    return party(name, by, days=days, private=rsa_key(), purpose=STAMPING)


def verified(folder, content, trust, clocks=(), setters=(), **options):
    (folder / "received.pdf").write_bytes(content)
    trust, clocks, setters = (
        [party.pem(folder / f"{kind}-{number}.pem") for number, party in enumerate(parties)]
        for kind, parties in (("signer", trust), ("clock", clocks), ("setter", setters))
    )
    return fr.delivery.verify(
        folder / "received.pdf",
        trust=trust,
        trust_timestamps=clocks,
        trust_policy=setters,
        **options,
    )


def failures(result):
    assert bool(result) is result.ok
    failed = {name for name, check in result.checks.items() if check.status == "failed"}
    assert result.ok == (not failed)
    return failed
