"""Several signers, and timestamps."""

import io
from itertools import permutations

import pytest
from cryptography import x509
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import signers

from fairreport.delivery.signers import count_people
from fairreport.errors import InputError
from tests.delivery.signers import day, failures, party, rsa_key, time_authority, unsigned, verified

ROOT = party("Root", ca=True, days=(-400, 4000))
OFFICE = party("Office", ROOT, ca=True, days=(-400, 4000))
ISSUER, APPROVER = party("Model Risk", OFFICE, days=(-90, 400)), party("Board", ROOT)
EXPIRED = party("Model Risk", ROOT, days=(-90, -10))
CLOCKS = party("Time authority", ca=True, days=(-400, 4000))
CLOCK = time_authority(CLOCKS)


def stamped(content, clock):
    writer = IncrementalPdfFileWriter(io.BytesIO(content))
    return signers.PdfTimeStamper(clock).timestamp_pdf(writer, "sha256").getvalue()


def test_every_signer_is_listed_and_only_trusted_ones_count(tmp_path):
    content = APPROVER.signs(ISSUER.signs(), "Approver")
    both = verified(tmp_path, content, [ROOT], signers=2)
    assert both.ok and not both.notes and both.signer == "Model Risk"
    assert [(signer.name, signer.role) for signer in both.signers] == [
        ("Model Risk", None),
        ("Board", "Approver"),
    ]
    one = verified(tmp_path, content, [ISSUER])
    assert one.ok and not one.signers[1].trusted and "counts for nothing" in one.notes[0]
    for trust, count in (([ISSUER], 2), ([APPROVER], 1), ([ROOT], 3)):
        assert failures(verified(tmp_path, content, trust, signers=count)) == {"trusted"}
    with pytest.raises(InputError, match="Use 1 to"):
        verified(tmp_path, content, [ROOT], signers=0)


@pytest.mark.slow
def test_one_person_is_not_two_signers(tmp_path):
    for again in (party("Board", ROOT, private=ISSUER.private), party("MODEL RISK", ROOT)):
        result = verified(tmp_path, again.signs(ISSUER.signs()), [ROOT], signers=2)
        assert failures(result) == {"trusted"} and "it has 1" in result.trusted.message


@pytest.mark.parametrize(
    ("one", "other", "people"),
    [
        ("Jane Doe", "JANE DOE", 1),
        ("Jane Doe", " Jane\u00a0 Doe ", 1),
        ("Jane Doe", "JaneDoe.", 1),
        ("Jane Doe", "Ja\u200bne Do\u00ade\ufe0f", 1),
        ("Jane Doe", "\uff2aane Doe", 1),
        ("Contr\u00f4le", "CONTRO\u0302LE", 1),
        ("Außenprüfung", "AUSSENPRÜFUNG", 1),
        ("Risk Sınırı", "RİSK SINIRI", 1),
        ("Jane Doe", "John Doe", 2),
        ("Board 1", "Board 2", 2),
        ("风险部", "审计部", 2),
        ("जोखिम", "जोखम", 2),
    ],
)
def test_spellings_of_one_name_are_one_signer(one, other, people):
    assert count_people([party(one).public, party(other).public]) == people


def test_a_name_is_one_signer_whatever_else_its_certificates_state():
    names = ("CN=Board,OU=Europe", "OU=Europe,CN=Board", "CN=Board,O=Bank", "CN=Board")
    assert count_people(party(x509.Name.from_rfc4514_string(x)).public for x in names) == 1


def test_one_signers_name_on_anothers_key_links_them_in_any_order():
    link = party("Board", private=ISSUER.private)
    for order in permutations([ISSUER.public, APPROVER.public, link.public]):
        assert count_people(order) == 1


def test_a_signer_who_is_not_the_issuer_is_noted(tmp_path):
    result = verified(tmp_path, APPROVER.signs(), [ROOT])
    assert result.ok and '"Model Risk" as its issuer, but "Board" signed' in str(result)


def test_a_timestamp_lets_a_signature_outlive_its_key(tmp_path):
    clock = CLOCK.clock(-20)
    for content in (EXPIRED.signs(clock=clock), stamped(EXPIRED.signs(), clock)):
        result = verified(tmp_path, content, [ROOT], [CLOCKS])
        assert result.ok and result.signers[0].time == clock.fixed_dt
    assert verified(tmp_path, content, [ROOT, CLOCK])
    # An authority that is trusted for one thing is not trusted for the other.
    for trust, clocks in (([ROOT], []), ([ROOT, CLOCKS], []), ([], [ROOT, CLOCKS])):
        assert failures(verified(tmp_path, content, trust, clocks)) == {"trusted"}


@pytest.mark.slow
def test_a_timestamp_that_proves_nothing_does_not_help(tmp_path):
    lapsed = time_authority(CLOCKS, days=(-400, -5))
    for clock in (
        CLOCK.clock(-5),
        time_authority().clock(-20),
        party("Clock", CLOCKS, days=(-400, 400), private=rsa_key()).clock(-20),
        lapsed.clock(-20),
    ):
        content = EXPIRED.signs(clock=clock)
        result = verified(tmp_path, content, [ROOT], [CLOCKS])
        assert failures(result) == {"trusted"} and "expired" in result.trusted.message
    renewed = verified(tmp_path, stamped(content, CLOCK.clock(-7)), [ROOT], [CLOCKS])
    assert renewed.ok and renewed.signers[0].time < day(-19)


def test_a_timestamp_is_no_signature_and_does_not_cover_what_follows(tmp_path):
    assert (
        "nobody signed"
        in verified(tmp_path, stamped(unsigned(), CLOCK.clock()), [CLOCK]).intact.message
    )
    late = EXPIRED.signs(stamped(unsigned(), CLOCK.clock(-20)))
    assert failures(verified(tmp_path, late, [ROOT], [CLOCKS])) == {"trusted"}
