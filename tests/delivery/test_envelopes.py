"""Changes inside a signature's own envelope, much of which no signature covers."""

import io
from contextlib import suppress

import pytest
from pyhanko.pdf_utils.incremental_writer import IncrementalPdfFileWriter
from pyhanko.sign import signers

from fairreport.delivery import verify
from fairreport.delivery.signatures import BrokenSignatureError, read_signatures
from fairreport.delivery.trust import Trust, check_signers
from tests.delivery.edits import changed, digit_changes
from tests.delivery.signers import failures, party, rsa_key, time_authority, unsigned, verified
from tests.tools import FIXTURES

OLD, OLD_SIGNER = FIXTURES / "certificate-v1-signed.pdf", FIXTURES / "signer-v1.pem"
ROOT = party("Root", ca=True, days=(-400, 4000))
ISSUER = party("Model Risk", party("Office", ROOT, ca=True))
steps = pytest.mark.parametrize("step", [29, pytest.param(1, marks=pytest.mark.slow)])


def by_pyhanko(by, **details):
    writer = IncrementalPdfFileWriter(io.BytesIO(unsigned()))
    return signers.sign_pdf(writer, signers.PdfSignatureMetadata("S", **details), by).getvalue()


def test_a_file_of_version_1_verifies_and_takes_a_second_signature(tmp_path):
    result = verify(OLD, trust=OLD_SIGNER)
    assert result.ok and result.pages.status == "not checked"
    assert "fairreport 0.1.0" in result.pages.message
    approver, content = party("Board"), OLD.read_bytes()
    trust = [OLD_SIGNER, approver.pem(tmp_path / "board.pem")]
    (tmp_path / "c.pdf").write_bytes(approver.signs(content))
    assert verify(tmp_path / "c.pdf", trust=trust, signers=2).ok
    (tmp_path / "c.pdf").write_bytes(changed(content, 5000))
    assert failures(verify(tmp_path / "c.pdf", trust=trust)) == {"intact"}


@steps
def test_no_digit_changes_a_name_role_time_or_the_bytes_covered(step):
    """All that one can do is to break the signature, or the chain that vouches for it."""
    content = ISSUER.signs(role="Author", clock=time_authority(ROOT).clock())
    trust = Trust([ROOT.public], [ROOT.public], [], [])

    def reported(pdf):
        (signature,) = read_signatures(pdf)
        (signer,) = check_signers([signature], trust)
        stamp = signature.stamp
        assert signer.time in (None, stamp.time)
        return (
            signer.name,
            signer.fingerprint,
            signer.role,
            stamp.time,
            stamp.by.signer,
            signature.covered,
        )

    genuine, outcomes = reported(content), set()
    for damaged in digit_changes(content, step=step):
        try:
            assert reported(damaged) == genuine
            outcomes.add("the same")
        except BrokenSignatureError:
            outcomes.add("refused")
    assert outcomes == {"the same", "refused"}


@pytest.mark.slow
def test_other_strong_algorithms_are_accepted_and_weak_ones_named(tmp_path):
    own = party("Model Risk", private=rsa_key())
    padded = own.signer
    padded.prefer_pss = True
    assert verified(tmp_path, by_pyhanko(padded, md_algorithm="sha512"), [own])
    weak = verified(tmp_path, by_pyhanko(own.signer, md_algorithm="sha1"), [own])
    assert failures(weak) == {"intact"} and "sha1" in weak.intact.message


@pytest.mark.slow
def test_a_name_that_the_signature_does_not_cover_is_shown_only_if_trusted():
    older = ISSUER.signer
    usual = older._signed_attr_providers
    older._signed_attr_providers = lambda *given, **named: (
        provider
        for provider in usual(*given, **named)
        if "signing_certificate" not in provider.attribute_type
    )
    content, trust = by_pyhanko(older), Trust([ROOT.public], [], [], [])
    assert not read_signatures(content)[0].signed.bound
    (genuine,), seen = check_signers(read_signatures(content), trust), set()
    for damaged in digit_changes(content, step=2):
        with suppress(BrokenSignatureError):
            (signer,) = check_signers(read_signatures(damaged), trust)
            seen.add((signer.name, signer.fingerprint))
    assert seen == {("Model Risk", genuine.fingerprint), (None, None)}
