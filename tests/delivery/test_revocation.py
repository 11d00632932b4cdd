"""Revocation lists. What each case should give is taken from RFC 5280 and RFC 3161."""

import select
import socket
from functools import cache

import pytest
from asn1crypto.crl import CertificateList
from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec

from fairreport.errors import InputError
from tests.delivery.signers import day, failures, party, time_authority, verified


def address(name):
    return [x509.UniformResourceIdentifier(f"http://127.0.0.1/{name}.crl")]


def points(name):
    return [x509.DistributionPoint(address(name), None, None, None)]


def scope(shard=None, users=False, authorities=False, reasons=None):
    reasons = reasons and frozenset(x509.ReasonFlags[name] for name in reasons)
    shard = shard and address(shard)
    return x509.IssuingDistributionPoint(shard, None, users, authorities, reasons, False, False)


def kept_since(days):
    time = day(days).strftime("%Y%m%d%H%M%SZ").encode()
    return x509.UnrecognizedExtension(x509.ObjectIdentifier("2.5.29.60"), b"\x18\x0f" + time)


ROOT = party("Root", ca=True, days=(-400, 4000))
OFFICE = party("Office", ROOT, ca=True, days=(-400, 4000))
SHARD = [x509.CRLDistributionPoints(points("one"))]
ISSUER = party("Model Risk", OFFICE, days=(-90, 400), extensions=SHARD)
EXPIRED = party("Model Risk", OFFICE, days=(-90, -10))
CLOCKS = party("Time authority", ca=True, days=(-400, 4000))
CLOCK = time_authority(CLOCKS)
STAMPED = -20
BASE = [x509.CRLNumber(5), x509.FreshestCRL(points("delta"))]
COMPROMISES = ["key_compromise", "ca_compromise", "aa_compromise"]
OTHER_REASONS = ["affiliation_changed", "superseded", "cessation_of_operation"]
OTHER_REASONS += ["certificate_hold", "privilege_withdrawn"]
CLEAN, UNCOVERED = "not on the revocation list", "do not cover it"
PARTNER = party("Partner", ROOT, ca=True, days=(-400, 4000))
INDIRECT = x509.IssuingDistributionPoint(None, None, False, False, None, True, False)
UNKNOWN = x509.UnrecognizedExtension(x509.ObjectIdentifier("2.999.1"), b"\x05\x00")


def crl(*parties, by=OFFICE, since=-25, **details):
    return lambda path: by.revokes(path, *parties, since=since, **details)


def delta(*parties, base=5, issued=-2, **details):
    extensions = [x509.CRLNumber(base + 1), x509.DeltaCRLIndicator(base)]
    return crl(*parties, issued=issued, extensions=extensions, **details)


def hold(**details):
    return crl(ISSUER, reason="certificate_hold", issued=-24, **details)


def entry(authority=None, since=-25, reason="key_compromise", critical=(), serial=None):
    """By default for the signer's serial number, which another authority may have used too."""
    made = x509.RevokedCertificateBuilder(serial or ISSUER.public.serial_number, day(since))
    if authority:
        whose = x509.CertificateIssuer([x509.DirectoryName(authority.public.subject)])
        critical = [whose, *critical]
    for extension in critical:
        made = made.add_extension(extension, critical=True)
    return made.add_extension(x509.CRLReason(x509.ReasonFlags[reason]), critical=False).build()


def listing(*entries, by=OFFICE, critical=(INDIRECT,), issued=-2):
    made = x509.CertificateRevocationListBuilder(by.public.subject, day(issued), day(7))
    for listed in entries:
        made = made.add_revoked_certificate(listed)
    for extension in critical:
        made = made.add_extension(extension, critical=not isinstance(extension, x509.CRLNumber))
    content = made.sign(by.private, hashes.SHA256()).public_bytes(serialization.Encoding.DER)

    def write(path):
        path.write_bytes(content)
        return path

    return write


def altered(write, **fields):
    """Set fields that cryptography's builder does not allow, and sign again as the office."""

    def rewrite(path):
        listed = CertificateList.load(write(path).read_bytes())
        body = listed["tbs_cert_list"]
        for name, value in fields.items():
            body[name] = value
        listed["signature"] = OFFICE.private.sign(body.dump(True), ec.ECDSA(hashes.SHA256()))
        path.write_bytes(listed.dump(True))
        return path

    return rewrite


@cache
def signed(name):
    return {"current": ISSUER, "expired": EXPIRED}[name].signs(clock=CLOCK.clock(STAMPED))


def results(folder, lists, signer="current", trust=ROOT):
    """The order of the lists must not matter."""
    paths = [write(folder / f"{number}.crl") for number, write in enumerate(lists)]
    for order in {tuple(paths), tuple(reversed(paths))}:
        yield verified(folder, signed(signer), [trust], [CLOCKS], crl=order)


GOOD = {
    "not listed": ([crl()], CLEAN),
    "issued after the timestamp": ([crl(issued=-1)], CLEAN),
    "ran out after the timestamp": ([crl(until=-5)], CLEAN),
    "an old list and a new one": ([crl(until=-25), crl(issued=-1)], CLEAN),
    "revoked after the timestamp": ([crl(ISSUER, since=-5)], "revoked later"),
    "its own shard": ([crl(extensions=[scope("one", users=True)])], CLEAN),
    "both shards": ([crl(extensions=[scope(name)]) for name in ("one", "two")], CLEAN),
    "all reasons": (
        [crl(extensions=[scope(reasons=x)]) for x in (COMPROMISES, OTHER_REASONS)],
        CLEAN,
    ),
    "issuer in other letters": ([crl(name=" OFFICE")], CLEAN),
    "complete and delta": ([crl(extensions=BASE), delta()], CLEAN),
    "hold lifted by a later list": ([hold(), crl(issued=-2)], "lifted"),
    "hold lifted by a delta": (
        [hold(extensions=BASE), delta(ISSUER, reason="remove_from_crl")],
        "lifted",
    ),
    "hold lifted by a delta unannounced": (
        [hold(), delta(ISSUER, reason="remove_from_crl")],
        "lifted",
    ),
    "the root and the office": ([crl(), crl(by=ROOT)], CLEAN),
    "no list for the office": ([crl()], 'authority of "Office", so that may have been revoked'),
    "another authority": ([crl(ISSUER, by=party("Elsewhere", ca=True))], "None of your"),
    "only the root's": ([crl(by=ROOT, extensions=[scope(authorities=True)])], "None of your"),
    "a sibling's": ([crl(by=party("Deputy", OFFICE))], "None of your"),
    "indirect, revoked after the timestamp": ([listing(entry(OFFICE, since=-5))], "revoked later"),
    "its number under another authority": ([listing(entry(PARTNER))], CLEAN),
    "its number in another's indirect list": ([crl(), listing(entry(), by=PARTNER)], CLEAN),
    "a list that cannot be read, and one that can": ([listing(critical=[UNKNOWN]), crl()], CLEAN),
}
SAME_TIME = {"this_update": {"utc_time": day(-2)}}
BAD = {
    "revoked": ([crl(ISSUER)], "is revoked"),
    "stolen before the timestamp": ([crl(ISSUER, since=-5, stolen=-25)], "is revoked"),
    "retired before the timestamp": ([crl(ISSUER, reason="superseded")], "is revoked"),
    "office revoked": ([crl(), crl(OFFICE, by=ROOT)], '"Office" is revoked'),
    "dropped from a later list": ([crl(ISSUER), crl(issued=-1)], "is revoked"),
    "issuer in other letters": ([crl(ISSUER, name="OFFICE")], "is revoked"),
    "issuer in other spacing and form": ([crl(ISSUER, name=" O\ufb03ce ")], "is revoked"),
    "ran out": ([crl(until=-25)], "ran out"),
    "badly signed": ([crl(by=party("Office", ca=True))], "not signed by its authority"),
    "authorities only": ([crl(extensions=[scope(authorities=True)])], UNCOVERED),
    "users only, for an authority": ([crl(by=ROOT, extensions=[scope(users=True)])], UNCOVERED),
    "another shard": ([crl(extensions=[scope("two")])], UNCOVERED),
    "some reasons": ([crl(extensions=[scope(reasons=OTHER_REASONS)])], UNCOVERED),
    "delta alone": ([delta()], "complete list too"),
    "delta missing": ([crl(extensions=BASE)], UNCOVERED),
    "delta of a later list": ([crl(extensions=BASE), delta(base=9)], UNCOVERED),
    "delta ran out": ([crl(extensions=BASE), delta(issued=-28, until=-25)], UNCOVERED),
    "on the delta": ([crl(extensions=BASE), delta(ISSUER)], "is revoked"),
    "on a delta unannounced": ([crl(), delta(ISSUER)], "is revoked"),
    "on the newer delta": ([crl(extensions=BASE), delta(issued=-9), delta(ISSUER)], "is revoked"),
    "on hold": ([crl(issued=-30), hold()], "is on hold"),
    "hold and an empty delta": ([hold(extensions=BASE), delta()], "is on hold"),
    "hold and another shard": ([hold(), crl(issued=-2, extensions=[scope("two")])], "is on hold"),
    "hold and a forged list": ([hold(), crl(by=party("Office", ca=True), issued=-2)], "is on hold"),
    "revocation is not lifted": (
        [crl(ISSUER, extensions=BASE), delta(ISSUER, reason="remove_from_crl")],
        "is revoked",
    ),
    "after its number under another authority": (
        [listing(entry(PARTNER, since=-5), entry(OFFICE))],
        "is revoked",
    ),
    "after another authority's lifted hold": (
        [listing(entry(PARTNER, reason="remove_from_crl"), entry(OFFICE))],
        "is revoked",
    ),
    "named twice": ([listing(entry(since=-5), entry(), critical=())], "is revoked"),
    "named twice, first as lifted": (
        [listing(entry(reason="remove_from_crl"), entry(), critical=())],
        "is revoked",
    ),
    "on another's indirect list": ([listing(entry(OFFICE), by=PARTNER)], "not signed by its"),
    "further down another's indirect list": (
        [crl(), listing(entry(OFFICE, serial=7), entry(), by=PARTNER)],
        "not signed by its",
    ),
    "office on another's indirect list": (
        [crl(), listing(entry(ROOT, serial=OFFICE.public.serial_number), by=PARTNER)],
        '"Office" cannot be checked',
    ),
    "no date for the next list": ([altered(crl(issued=-2), next_update=None)], "no date"),
    "unknown critical extension": ([listing(critical=[UNKNOWN])], "critical extension"),
    "revoked on a list that cannot be read": (
        [crl(), listing(entry(), critical=[UNKNOWN])],
        "is revoked",
    ),
    "delta that cannot be read": (
        [
            crl(extensions=BASE),
            listing(critical=[x509.CRLNumber(6), x509.DeltaCRLIndicator(5), UNKNOWN]),
        ],
        UNCOVERED,
    ),
    "delta of a later list, for some reasons": (
        [
            crl(extensions=[scope(reasons=COMPROMISES), x509.CRLNumber(9)]),
            crl(extensions=[scope(reasons=OTHER_REASONS), *BASE]),
            listing(critical=[scope(reasons=OTHER_REASONS), x509.DeltaCRLIndicator(9)]),
        ],
        UNCOVERED,
    ),
    "hold and a list that cannot be read": ([hold(), listing(critical=[UNKNOWN])], "is on hold"),
    "hold and an entry that cannot be read": (
        [hold(), listing(entry(reason="remove_from_crl", critical=[UNKNOWN]), critical=())],
        "is on hold",
    ),
    "hold and a list of the same time": (
        [altered(hold(), **SAME_TIME), altered(crl(), **SAME_TIME)],
        "is on hold",
    ),
}


@pytest.mark.parametrize("case", GOOD)
def test_a_good_key(case, tmp_path):
    lists, words = GOOD[case]
    for result in results(tmp_path, lists):
        assert result.ok and words in result.trusted.message, result
        assert words != "None of your" or CLEAN not in result.trusted.message


@pytest.mark.parametrize("case", BAD)
@pytest.mark.slow
def test_a_key_that_is_revoked_or_not_covered(case, tmp_path):
    lists, words = BAD[case]
    for result in results(tmp_path, lists):
        assert failures(result) == {"trusted"} and words in result.trusted.message, result


@pytest.mark.parametrize(
    ("lists", "good", "words"),
    [
        ([crl(issued=-2)], False, "a list issued after that may leave it out"),
        ([crl(issued=-2, extensions=[kept_since(-5)])], False, "may leave it out"),
        ([crl(issued=-2, extensions=[kept_since(-50)])], True, CLEAN),
        ([crl(issued=-2), crl(issued=-12)], True, f"{CLEAN} of {day(-12).date()}"),
        ([crl(issued=-2), crl(EXPIRED, reason="certificate_hold")], False, "is on hold"),
        ([crl(EXPIRED, issued=-2), crl(issued=-12)], False, "is revoked"),
        ([crl(EXPIRED, issued=-2, since=-15)], True, "revoked later"),
    ],
)
def test_a_key_that_has_expired(lists, good, words, tmp_path):
    for result in results(tmp_path, lists, "expired"):
        assert result.ok == good and words in result.trusted.message, result


@pytest.mark.parametrize(
    ("details", "relied_on"),
    [
        ({"reason": "cessation_of_operation"}, True),
        ({"reason": "superseded"}, True),
        ({"reason": "affiliation_changed"}, True),
        ({"reason": "unspecified"}, True),
        ({"reason": "cessation_of_operation", "since": -25}, False),
        ({"reason": "cessation_of_operation", "stolen": -25}, False),
        ({"reason": "cessation_of_operation", "until": -2}, False),
        ({"reason": "key_compromise"}, False),
        ({"reason": "certificate_hold"}, False),
        ({}, False),
    ],
)
def test_only_a_retired_timestamp_server_keeps_its_earlier_stamps(details, relied_on, tmp_path):
    (result,) = results(tmp_path, [crl(CLOCK, by=CLOCKS, **{"since": -5, **details})], "expired")
    assert result.ok == bool(result.timestamp) == relied_on, result


@pytest.mark.parametrize("trust", [ISSUER, OFFICE])
def test_lists_apply_to_a_key_that_is_trusted_by_name(trust, tmp_path):
    assert all(CLEAN in x.trusted.message for x in results(tmp_path, [crl()], trust=trust))
    for lists in ([crl(ISSUER)], [crl(extensions=[scope("two")])], [crl(trust, by=ROOT), delta()]):
        assert not any(results(tmp_path, lists, trust=trust))


def test_an_authority_must_be_allowed_to_sign_lists(tmp_path):
    only_certificates = x509.KeyUsage(*[False] * 5, True, *[False] * 3)
    root = party("Root", ca=True, extensions=[only_certificates])
    listed = root.revokes(tmp_path / "list.crl")
    result = verified(tmp_path, party("Model Risk", root).signs(), [root], crl=listed)
    assert failures(result) == {"trusted"} and "may not sign" in result.trusted.message


def test_a_key_without_a_timestamp_is_revoked_whenever_it_signed(tmp_path):
    listed = OFFICE.revokes(tmp_path / "list.crl", ISSUER)
    for trust in ([ROOT], [ISSUER]):
        assert failures(verified(tmp_path, ISSUER.signs(), trust, crl=listed)) == {"trusted"}
    with pytest.raises(InputError, match="not a revocation list"):
        verified(tmp_path, ISSUER.signs(), [ROOT], crl=ROOT.pem(tmp_path / "root.pem"))


def test_no_list_or_authority_is_fetched(tmp_path):
    with socket.create_server(("127.0.0.1", 0)) as server:
        here = x509.UniformResourceIdentifier(f"http://127.0.0.1:{server.getsockname()[1]}/")
        methods = x509.AuthorityInformationAccessOID
        access = [x509.AccessDescription(x, here) for x in (methods.OCSP, methods.CA_ISSUERS)]
        where = [x509.DistributionPoint([here], None, None, None)]
        extensions = [x509.CRLDistributionPoints(where), x509.AuthorityInformationAccess(access)]
        signer = party("Model Risk", OFFICE, extensions=extensions)
        stale = OFFICE.revokes(tmp_path / "list.crl", until=-5)
        assert "ran out" in verified(tmp_path, signer.signs(), [ROOT], crl=stale).trusted.message
        signer.chain = ()
        assert failures(verified(tmp_path, signer.signs(), [ROOT])) == {"trusted"}
        assert not select.select([server], [], [], 0)[0]
