"""Signing, sending and verifying certificates."""

import logging
import warnings

import lazy_loader
from cryptography.utils import CryptographyDeprecationWarning

with warnings.catch_warnings():
    # pyHanko imports algorithms that cryptography is retiring. None of them is used here.
    warnings.simplefilter("ignore", CryptographyDeprecationWarning)
    import pyhanko.sign.validation  # noqa: F401

# Without a handler, Python would print a traceback for each fault that is reported here anyway.
for _name in ("pyhanko", "pyhanko_certvalidator", "pypdf"):
    logging.getLogger(_name).addHandler(logging.NullHandler())

# The public names are listed in __init__.pyi, and each is imported on first use.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
