"""A policy file inside a timestamped CMS envelope, and what that envelope states.

Damage is caught here. Whether the signatures hold, and whose they are, is for `delivery`.
"""

import base64
import hashlib
from datetime import UTC
from typing import Any

from pydantic import AwareDatetime, Field

from fairreport.errors import InputError, visible
from fairreport.settings.base import Record

_SIGNED_DATA = bytes.fromhex("06092a864886f70d010702")


class SignedPolicy(Record):
    """The policy was signed and timestamped. That shows no more than that it existed by then."""

    signer: str
    time: AwareDatetime
    authority: str
    """Who gave the timestamp."""
    envelope: str = Field(max_length=1_400_000, pattern="^[A-Za-z0-9+/]+=*$")
    """The signed file, in base64: the policy's TOML inside CMS signed data."""

    @property
    def content(self) -> bytes:
        return base64.b64decode(self.envelope)

    @property
    def digest(self) -> str:
        """The SHA-256 of the policy file as it was before signing."""
        return f"sha256:{hashlib.sha256(extract_policy(self.content)).hexdigest()}"


def is_signed(content: bytes) -> bool:
    """Tell whether a file starts as CMS signed data does."""
    return content.startswith(b"\x30") and _SIGNED_DATA in content[:20]


def extract_policy(envelope: bytes) -> bytes:
    """Extract the policy's TOML from its signed envelope."""
    return bytes(_signed_data(envelope)["encap_content_info"]["content"].native)


def read_signed_policy(envelope: bytes, place: str) -> SignedPolicy:
    """Read who signed a policy and when, and refuse one that was changed or has no timestamp."""
    try:
        data = _signed_data(envelope)
        (info,) = data["signer_infos"]
        token = _attribute(info["unsigned_attrs"], "signature_time_stamp_token")["content"]
        stamp = token["encap_content_info"]["content"].parsed
        imprint, digest = (
            stamp["message_imprint"],
            _attribute(info["signed_attrs"], "message_digest"),
        )
        if (
            _digest(info["digest_algorithm"], extract_policy(envelope)) == digest.native
            and _digest(imprint["hash_algorithm"], info["signature"].native)
            == imprint["hashed_message"].native
        ):
            return SignedPolicy(
                signer=_signer_name(data),
                time=stamp["gen_time"].native.astimezone(UTC),
                authority=_signer_name(token),
                envelope=base64.b64encode(envelope).decode(),
            )
    except Exception:  # Damaged ASN.1 can raise nearly anything.
        pass
    raise InputError(
        f"{place} was changed after it was signed, or has no timestamp. Use the file that "
        "fairreport sign wrote."
    )


def _signed_data(envelope: bytes) -> Any:
    # Importing tsp teaches the parser about timestamps.
    from asn1crypto import cms, tsp  # noqa: F401

    return cms.ContentInfo.load(envelope, strict=True)["content"]


def _attribute(attributes: Any, kind: str) -> Any:
    ((value,),) = (
        attribute["values"] for attribute in attributes if attribute["type"].native == kind
    )
    return value


def _digest(algorithm: Any, content: bytes) -> bytes:
    return hashlib.new(str(algorithm["algorithm"].native), content).digest()


def _signer_name(data: Any) -> str:
    """Return the common name in the certificate of whoever signed CMS data."""
    named = data["signer_infos"][0]["sid"].native
    (subject,) = (
        certificate.subject
        for certificate in (choice.chosen for choice in data["certificates"])
        if named
        in (
            certificate.key_identifier,
            {"issuer": certificate.issuer.native, "serial_number": certificate.serial_number},
        )
    )
    common = subject.native.get("common_name") or subject.human_friendly
    return visible(common if isinstance(common, str) else common[-1])
