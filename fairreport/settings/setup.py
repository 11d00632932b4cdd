"""Everything that an audit is told, and the TOML policy file that holds it."""

import tomllib
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import tomli_w

from fairreport.decoding import to_utf8
from fairreport.errors import InputError, quoted, suggestion
from fairreport.settings.base import Settings
from fairreport.settings.columns import Columns
from fairreport.settings.measures import MEASURES
from fairreport.settings.particulars import LastingParticulars, Particulars
from fairreport.settings.policy import Policy
from fairreport.settings.reading import LAYOUT, Condition, Reading
from fairreport.settings.review import ReviewSettings
from fairreport.settings.signed_policy import (
    SignedPolicy,
    extract_policy,
    is_signed,
    read_signed_policy,
)

POLICY_VERSION = 3
_LARGEST_FILE = 1_000_000
_SECTIONS: dict[str, type[Settings]] = {
    "columns": Columns,
    "reading": Reading,
    "review": ReviewSettings,
    "certificate": LastingParticulars,
}
# The settings that mean nothing without a score column.
_SCORE_SETTINGS = (
    *("threshold", "score_range", "resolution", "own_median", "every_cutoff", "what_if_repair"),
    *("trim", "scale", "unit", "top"),
    *(measure.limit for measure in MEASURES.values() if measure.on == "scores" and measure.limit),
)


@dataclass(frozen=True)
class Setup:
    """All the settings of an audit: its policy, its columns' roles, and how to read the table."""

    policy: Policy = field(default_factory=Policy)
    columns: Columns = field(default_factory=Columns)
    reading: Reading = field(default_factory=Reading)
    signed: SignedPolicy | None = None
    """The signed file that the settings were read from. They may have been changed since."""
    review: ReviewSettings = field(default_factory=ReviewSettings)
    """What `fairreport review` adds to the audit. Nothing else runs it."""
    certificate: LastingParticulars = field(default_factory=LastingParticulars)
    """What the commands and the panel put on a certificate, unless they are told otherwise."""

    @property
    def exact_medians(self) -> bool:
        """Whether the scores are left unrounded, however many there are, unless a step is given."""
        ranked = self.policy.top or self.columns.ranked_within
        return bool(self.policy.own_median or self.policy.for_ll144 or ranked)

    def updated(self, settings: dict[str, Any]) -> "Setup":
        """Copy the setup with these settings replaced, in whichever part. None changes nothing."""
        known = [*Policy.model_fields, *Columns.model_fields, *Reading.model_fields]
        for key in settings:
            if key not in known:
                raise InputError(f"There is no setting {quoted(key)}.{suggestion(key, known)}")

        def among(fields: dict[str, Any]) -> dict[str, Any]:
            return {
                key: value for key, value in settings.items() if key in fields and value is not None
            }

        return replace(
            self,
            policy=self.policy.replace(**among(Policy.model_fields)),
            columns=self.columns.replace(**among(Columns.model_fields)),
            reading=self.reading.replace(**among(Reading.model_fields)),
        )

    def at_stage(self, name: str) -> "Setup":
        """Return the setup that audits one stage as the decision.

        Scores are audited at the first stage alone. Later they would only echo the first selection.
        """
        staged = self.updated({"decision": name})
        if self.columns.score is None or name == self.columns.audited_stages[0]:
            return staged
        unset = {key: Policy.model_fields[key].default for key in _SCORE_SETTINGS}
        columns = staged.columns.replace(score=None, relative_to=None)
        return replace(staged, policy=staged.policy.replace(**unset), columns=columns)

    def adjusted(self) -> "Setup":
        """Return the setup of a review's second audit, which holds its factors equal."""
        return self.updated(
            {
                "control": self.review.control,
                "bands": (*self.reading.bands, *self.review.bands),
                "unbanded": (*self.reading.unbanded, *self.review.unbanded),
            }
        )

    def _in_review(self, audited: "Setup") -> "Setup":
        """Return the setup of the audit in this policy's review that `audited` would be."""
        held_equal = self.review.control and audited.columns.control == self.review.control
        expected = self.adjusted() if held_equal else self
        period = audited.reading.where[len(self.reading.where) :]
        shape = [Condition.parse(condition)[:2] for condition in period]
        operators = (">=", "<") if self.review.every else ("=",)
        if shape != [(self.review.over, operator) for operator in operators]:
            return expected
        # A mark of changed settings moves from the table's digest to the period's.
        mark = self.policy.tuned_on and audited.policy.tuned_on
        return expected.updated({"where": (*self.reading.where, *period), "tuned_on": mark})

    def departures(self, signed: "Setup") -> list[str]:
        """List the settings that differ from a signed policy's, and could change a verdict.

        A recorded audit may be any of those in the policy's review. Settings that were laid over
        the signed file may not, since that would let someone pick a period or drop an audit.
        """
        if not self.signed:
            signed = signed._in_review(self)
        stage = self.columns.decision
        if stage and stage in signed.columns.stage and not signed.columns.decision:
            signed = signed.at_stage(stage)
        current, fixed = (
            dict(setup.policy) | dict(setup.columns) | dict(setup.reading)
            for setup in (self, signed)
        )
        free = (*LAYOUT, *Policy.section_settings(), "stated")
        added = set(self.policy.stated) - set(signed.policy.stated)
        return [
            name
            for name in current
            if (current[name] != fixed[name] and name not in free) or name in added
        ]

    def to_toml(self) -> str:
        """Write a policy file with every setting that differs from its default."""
        content = {"schema_version": POLICY_VERSION, **self.policy.changed()}
        for name in _SECTIONS:
            if changed := getattr(self, name).changed():
                content[name] = changed
        return tomli_w.dumps(content)


def read_policy_file(path: Path) -> Setup:
    place = f"The policy file {quoted(path)}"
    return parse_policy(policy_bytes(path, place), place)


def policy_bytes(path: Path, place: str) -> bytes:
    """Read a policy file of up to 1 MB. `place` names it in an error."""
    try:
        if path.stat().st_size > _LARGEST_FILE:
            raise InputError(f"{place} is over 1 MB. Is it the data file?")
        return path.read_bytes()
    except OSError as error:
        raise InputError(f"{place} cannot be read: {error.strerror}. Check the path.") from None


def parse_policy(content: bytes, place: str) -> Setup:
    """Parse the content of a policy file, signed or not. `place` names it in an error."""
    signed = read_signed_policy(content, place) if is_signed(content) else None
    try:
        encoded, _ = to_utf8(extract_policy(content) if signed else content)
        # Text copied from a web page has no-break spaces, which names are matched without.
        text = encoded.decode().replace("\xa0", " ")
        return replace(_setup_from_toml(tomllib.loads(text), place), signed=signed)
    except UnicodeError:
        raise InputError(f"{place} is not UTF-8 text. Save it as UTF-8.") from None
    except (tomllib.TOMLDecodeError, RecursionError) as error:
        raise InputError(
            f"{place} is not valid TOML: {error}. Write lines such as max_distance = 0.05 "
            'and reference = "Male".'
        ) from None


def _setup_from_toml(content: dict[str, Any], place: str) -> Setup:
    version = str(content.pop("schema_version", 1)).removesuffix(".0")
    if version not in map(str, range(1, POLICY_VERSION + 1)):
        raise InputError(
            f"{place} has schema_version {quoted(version)}, and this fairreport reads 1 to "
            f"{POLICY_VERSION}. Upgrade fairreport."
        )
    try:
        sections = {name: content.pop(name, {}) for name in _SECTIONS}
        _check_headings(content, sections)
        columns, reading = Columns(**sections["columns"]), Reading(**sections["reading"])
        review, named = _review(sections["review"]), LastingParticulars(**sections["certificate"])
        return Setup(Policy(**content), columns, reading, review=review, certificate=named)
    except InputError as error:
        # A key in a file is spelled as in Python, also for someone at a shell.
        raise InputError(f"{place}: {error}") from None


def _review(table: dict[str, Any]) -> ReviewSettings:
    try:
        return ReviewSettings(**table)
    except InputError as error:
        raise InputError(f"Under [review]: {error}") from None


def _check_headings(top: dict[str, Any], sections: dict[str, Any]) -> None:
    """Catch a real key under the wrong heading, where a spelling hint would mislead."""
    for name, values in sections.items():
        if not isinstance(values, dict):
            raise InputError(f"{name} should be a section that starts with the line [{name}].")
        if misplaced := top.keys() & _SECTIONS[name].model_fields.keys():
            raise InputError(f"{quoted(min(misplaced))} belongs under the heading [{name}].")
        if misplaced := values.keys() & Policy.model_fields.keys():
            key = min(misplaced)
            raise InputError(f"{quoted(key)} belongs at the top, above the heading [{name}].")
    for name, values in sections.items():
        foreign = values.keys() - _SECTIONS[name].model_fields.keys()
        for home, record in _SECTIONS.items():
            if misplaced := foreign & record.model_fields.keys():
                raise InputError(f"{quoted(min(misplaced))} belongs under the heading [{home}].")
    for key in (*top, *(name for values in sections.values() for name in values)):
        if key in Particulars.model_fields.keys() - LastingParticulars.model_fields.keys():
            raise InputError(
                f"{quoted(key)} is a setting of the certificate, and not of the audit. Take it "
                f"out, and pass it to certify, or as --{key.replace('_', '-')} at a shell."
            )
    for key in top:
        if key not in Policy.model_fields and (
            hint := suggestion(key, [*Policy.model_fields, *sections])
        ):
            raise InputError(f"There is no setting {quoted(key)}.{hint}")
