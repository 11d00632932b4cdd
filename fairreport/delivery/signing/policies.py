"""A policy file inside a timestamped CAdES signature, to show when its limits were set."""

from pathlib import Path

from fairreport.delivery.signing.envelope import Signed, checked_signature
from fairreport.delivery.signing.keys import opened_key
from fairreport.delivery.signing.threads import finished
from fairreport.delivery.signing.timestamps import TimestampServer, require_fit
from fairreport.errors import InputError, OutputError, quoted
from fairreport.keywords import checks_keywords
from fairreport.output import StrPath, check_targets, write_files
from fairreport.records.settings.setup import parse_policy, policy_bytes
from fairreport.records.settings.signed_policy import is_signed, unwrapped


@checks_keywords
def sign_policy(
    policy: StrPath,
    key: StrPath,
    *,
    timestamp: str,
    password: str | None = None,
    output: StrPath | None = None,
    overwrite: bool = False,
) -> bytes:
    """Sign and timestamp a policy file.

    An audit that is given that file as its policy can change nothing in it that bears on a verdict,
    and its certificate states who signed the policy and when. That shows that the policy existed
    by then. It does not show that nobody had seen the data, or that no other policy was signed.

    Parameters
    ----------
    policy : path
        The TOML policy file.
    key : path or str
        A PKCS#12 file or a PKCS#11 URI.
    timestamp : str
        The address of an RFC 3161 server.
    password : str, optional
        The key's passphrase or PIN. By default, FAIRREPORT_KEY_PASSWORD or FAIRREPORT_KEY_PIN.
    output : path, optional
        A .p7m file to write the result to.
    overwrite : bool, default False
        Replace a file that fairreport did not write, or that is changed, signed or read-only. An
        input is never replaced.

    Returns
    -------
    bytes
        The signed policy.

    Examples
    --------
    >>> server = "https://timestamp.example.org"
    >>> sign_policy("policy.toml", "signer.p12", timestamp=server, output="policy.p7m")
    ... # doctest: +SKIP
    """
    content, server = to_sign(policy), TimestampServer(timestamp)
    targets = [] if output is None else [Path(output).expanduser()]
    inputs = [Path(each).expanduser() for each in (policy, key)]
    check_targets(targets, inputs, (".p7m",), overwrite=overwrite)
    with opened_key(key, password) as signer:
        signing = signer.async_sign_general_data(
            content, "sha256", detached=False, use_cades=True, timestamper=server
        )
        envelope: bytes = finished(signing).dump()
    signed = checked_policy(envelope)
    if not (signed and signed.stamp):
        raise OutputError(
            "The new signature or its timestamp does not hold. Use another key or timestamp server."
        )
    require_fit(signed.stamp, signed)
    write_files(dict.fromkeys(targets, envelope), inputs, overwrite=overwrite)
    return envelope


def to_sign(policy: StrPath) -> bytes:
    place = f"The policy file {quoted(policy)}"
    content = policy_bytes(Path(policy).expanduser(), place)
    if is_signed(content):
        raise InputError(f"{place} is signed already. Give the .toml file.")
    setup = parse_policy(content, place)
    if not (setup.columns.group or setup.columns.group_probabilities):
        raise InputError(
            f"{place} names no group column. Which columns are compared is part of what is fixed "
            "in advance, so name them all under [columns]."
        )
    if setup.policy.tuned_on:
        raise InputError(
            f"{place} has tuned_on, so it was changed after a verdict was seen. If it is meant "
            "for data that are still to come, remove that line."
        )
    return content


def checked_policy(envelope: bytes) -> Signed | None:
    """Its signature, if that and its timestamp hold."""
    try:
        signed = checked_signature(envelope, unwrapped(envelope))
    except Exception:  # Damaged ASN.1 can raise nearly anything.
        return None
    return signed if signed.stamp else None
