"""The answer to one of a recipient's questions."""

from dataclasses import dataclass, field
from typing import Literal

from fairreport.errors import for_python


@dataclass(frozen=True)
class Check:
    """The answer to one question. It is true only if it passed."""

    status: Literal["passed", "failed", "not checked"]
    message: str
    _marked_message: str = field(repr=False, compare=False)
    """It may name an option, which each front end spells in its own way."""

    def __bool__(self) -> bool:
        return self.status == "passed"


def answer(passed: bool, sentence: str) -> Check:
    return Check("passed" if passed else "failed", for_python(sentence), sentence)


def skipped(sentence: str) -> Check:
    return Check("not checked", for_python(sentence), sentence)
