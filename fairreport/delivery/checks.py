"""The result of one check of `verify`: passed, failed or not checked."""

from dataclasses import dataclass, field
from typing import Literal

from fairreport.errors import for_python

CHECK_LABELS = {
    "intact": "Intact",
    "whole_file": "Whole file signed",
    "trusted": "Signer trusted",
    "timestamp": "Timestamp",
    "consistent": "Record consistent",
    "pages": "Pages match",
    "current": "In date",
    "signed_policy": "Signed policy",
    "same_policy": "Your policy",
    "recomputed": "Numbers recompute",
}


@dataclass(frozen=True)
class Check:
    """The result of one check. It is true only if it passed."""

    status: Literal["passed", "failed", "not checked"]
    message: str
    _marked_message: str = field(repr=False, compare=False)
    """It may name an option, which each front end spells in its own way."""

    def __bool__(self) -> bool:
        return self.status == "passed"


def make_check(passed: bool, sentence: str) -> Check:
    """Make a Check that passed or failed, with the sentence that explains it."""
    return Check("passed" if passed else "failed", for_python(sentence), sentence)


def skip_check(sentence: str) -> Check:
    """Make a Check that was not run, with the sentence that says why."""
    return Check("not checked", for_python(sentence), sentence)
