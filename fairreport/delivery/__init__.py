"""Signing, sending and verifying certificates."""

from typing import TYPE_CHECKING

from fairreport.lazy import lazy_names

if TYPE_CHECKING:
    from fairreport.delivery.keys import keygen
    from fairreport.delivery.mail import draft, send
    from fairreport.delivery.signing import sign
    from fairreport.delivery.verification import Verification, verify

__all__ = ["Verification", "draft", "keygen", "send", "sign", "verify"]

__getattr__ = lazy_names(
    __name__,
    {
        "keys": ("keygen",),
        "mail": ("draft", "send"),
        "signing": ("sign",),
        "verification": ("Verification", "verify"),
    },
)
