from .keys import keygen
from .mail import draft, send
from .signing import countersign, sign, sign_policy
from .tracking import log_to_mlflow
from .verification import Verification, verify

__all__ = [
    "Verification",
    "countersign",
    "draft",
    "keygen",
    "log_to_mlflow",
    "send",
    "sign",
    "sign_policy",
    "verify",
]
