"""A PKCS#11 token named Risk, played by SoftHSM."""

import subprocess
from contextlib import contextmanager
from pathlib import Path

import pytest
from cryptography.hazmat.primitives.serialization import Encoding, NoEncryption, PrivateFormat

from tests.tools import program

PIN = "271828"


@contextmanager
def soft_token(folder, keys, authorities=()):
    """Gives the library's path. `keys` maps labels to parties."""
    import pkcs11
    from pkcs11.util.x509 import decode_x509_certificate

    tool = program("softhsm2-util")
    library = next(Path(tool).parents[1].glob("lib*/softhsm/libsofthsm2.so"))
    (folder / "tokens").mkdir()
    (folder / "settings").write_text(f"directories.tokendir = {folder / 'tokens'}\n")

    def run(*words):
        subprocess.run([tool, *words, "--pin", PIN], check=True, capture_output=True)

    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("SOFTHSM2_CONF", str(folder / "settings"))
        run("--init-token", "--free", "--label", "Risk", "--so-pin", "314159")
        for number, (label, party) in enumerate(keys.items(), 1):
            private = party.private.private_bytes(Encoding.PEM, PrivateFormat.PKCS8, NoEncryption())
            (folder / "key").write_bytes(private)
            run(
                "--import",
                folder / "key",
                "--token",
                "Risk",
                "--label",
                label,
                "--id",
                f"0{number}",
            )
        module = pkcs11.lib(str(library))
        # It reads its settings once, and this process may have had another token.
        module.reinitialize()
        with module.get_token(token_label="Risk").open(rw=True, user_pin=PIN) as session:
            for number, party in enumerate([*keys.values(), *authorities], 1):
                fields = decode_x509_certificate(party.public.public_bytes(Encoding.DER))
                place = {pkcs11.Attribute.TOKEN: True, pkcs11.Attribute.ID: bytes([number])}
                session.create_object(fields | place)
        yield library
