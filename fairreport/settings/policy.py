"""The Policy: limits and conventions, fixed before anyone looks at the data."""

import csv
import re
from collections.abc import Iterable, Mapping, Sequence, Set
from decimal import Decimal
from typing import TYPE_CHECKING, Annotated, Any, Literal, Self, Unpack

from pydantic import BeforeValidator, Field, ValidationInfo, field_validator, model_validator

from fairreport.errors import InputError, option, quoted, suggestion
from fairreport.keywords import FIELD_DEFAULT, Accepts, takes_settings
from fairreport.settings.base import Record, Settings, as_text, name_key
from fairreport.settings.caveat_codes import DOUBTS, CaveatCode
from fairreport.settings.top import parse_top

if TYPE_CHECKING:
    from fairreport.keyword_types import PolicyKeywords

Merges = dict[str, dict[str, tuple[str, ...]]]
"""By attribute, each new name with the groups that it takes in."""

MethodName = Literal["guarded", "clt", "proved"]
# Marks a setting that only adds a section, and so can never change a verdict.
_SECTION = object()
# These fields record how the other settings came about. Nobody sets them by hand.
PROVENANCE_FIELDS = ("tuned_on", "tuned", "corrected", "stated")
# Giving one of these answers a doubt, even if the value is its default.
_ANSWERING = ("lower_is_better", "max_missing_share", "max_unknown_share")
# For a doubt, the setting that accepts its risk if it is stated.
_ACCEPTED_BY = {"unknown_decide": "max_unknown_share", "blanks_decide": "max_missing_share"}
_ACCEPTED_BY |= {"versions_absent": "max_missing_share"}
FEWEST_SHOWN = 5
LEAST_REFERENCE_SHARE = 0.02
"""A group with less of the people is not picked as the reference for its rate."""
_DISTANCE_LIMITS = ("max_distance", "max_label_distance", "max_paired_gap")
_PERCENT = re.compile(r"\s*(\d*[.,]?\d+)\s*%\s*")
_OR_PERCENTAGE = Accepts(float | str | None)
_VALUES = Accepts(str | float | Iterable[str | float] | None)
_VALUES_BY_COLUMN = Accepts(str | float | Iterable[str | float] | Mapping[str, Any] | None)
_NAMES = Accepts(str | Iterable[str])
_ENTRIES = Accepts(str | Sequence[Any] | Mapping[str, Any])


class Exclusion(Record):
    """A group that is left out of the verdict, and why."""

    attribute: str
    group: str
    reason: str


def parse_exclusions(value: Any) -> list[Exclusion]:
    """Parse the setting `exclude`, given as text, a list or a mapping."""
    if isinstance(value, Mapping):
        return [entry for item in value.items() for entry in _keyed_exclusions(*item)]
    entries = [value] if isinstance(value, str) else value or ()
    if not isinstance(entries, list | tuple):
        raise _malformed_exclusion(value)
    return [_one_exclusion(entry) for entry in entries]


def _keyed_exclusions(key: Any, value: Any) -> list[Exclusion]:
    """Parse an item of {"race": {"Other": "too mixed"}} or of {"race=Other": "too mixed"}."""
    if isinstance(value, Mapping):
        return [_exclusion(key, key, group, reason) for group, reason in value.items()]
    attribute, _, group = str(key).partition("=")
    return [_exclusion(key, attribute, group, value)]


def _one_exclusion(entry: Any) -> Exclusion:
    if isinstance(entry, str):
        attribute, _, rest = entry.partition("=")
        group, _, reason = rest.partition(": " if ": " in rest else ":")
        return _exclusion(entry, attribute, group, reason)
    fields = dict(entry) if isinstance(entry, Mapping | Exclusion) else {}
    if set(fields) != set(Exclusion.model_fields):
        raise _malformed_exclusion(entry)
    return _exclusion(entry, fields["attribute"], fields["group"], fields["reason"])


def _exclusion(given: Any, *parts: Any) -> Exclusion:
    attribute, group, reason = ("" if part is None else as_text(part).strip() for part in parts)
    if not (attribute and group and reason):
        raise _malformed_exclusion(given)
    return Exclusion(attribute=attribute, group=group, reason=reason)


def _malformed_exclusion(given: Any) -> InputError:
    return InputError(
        f"The exclusion {quoted(given)} needs an attribute, a group and a reason, as in "
        f"{option('exclude', 'race=Other:too mixed to assess')}."
    )


def parse_merges(value: Any) -> Merges:
    """Parse the setting `merge`, given as text, a list or a mapping."""
    if isinstance(value, Mapping):
        if not all(isinstance(new_groups, Mapping) for new_groups in value.values()):
            raise _malformed_merge(value)
        entries = [(key, *item) for key, new_groups in value.items() for item in new_groups.items()]
    elif isinstance(value, str | list | tuple | None):
        entries = list(map(_split_merge_entry, [value] if isinstance(value, str) else value or ()))
    else:
        raise _malformed_merge(value)
    parsed: Merges = {}
    for attribute, name, groups in entries:
        listed = groups if isinstance(groups, list | tuple) else ()
        attribute, name, *groups = (as_text(part).strip() for part in (attribute, name, *listed))
        if not (attribute and name and all(groups) and len(set(map(name_key, groups))) > 1):
            raise _malformed_merge(value)
        by_name = parsed.setdefault(attribute, {})
        by_name[name] = tuple(dict.fromkeys((*by_name.get(name, ()), *groups)))
    return parsed


def _split_merge_entry(entry: object) -> tuple[str, str, list[str]]:
    """Split race=Asian,Other:Smaller into the attribute, the new name and the groups."""
    attribute, _, rest = str(entry).partition("=")
    groups, _, name = rest.rpartition(":")
    return attribute, name, next(csv.reader([" ".join(groups.split())], skipinitialspace=True))


def _malformed_merge(given: Any) -> InputError:
    return InputError(
        f"{option('merge')} cannot take {quoted(given)}. It needs an attribute, two groups or more "
        f"and their new name, as in {option('merge', 'race=Asian,Other:Smaller groups')}. Put a "
        "name that has a comma in double quotes."
    )


class Policy(Settings):
    """The limits and conventions of an audit.

    >>> Policy(max_distance=0.05, threshold=0.5, reference="Male").min_impact_ratio
    0.8
    """

    max_distance: Annotated[float | None, _OR_PERCENTAGE] = Field(None, gt=0, le=1e100)
    """The limit on the distance between two groups' scores: in score units, or on a log scale a
    percentage such as 5%."""
    p: float = Field(1.0, ge=1, le=1000)
    """The order of the distance that decides: 1 is the average gap, 2 stresses large gaps."""
    alpha: float = Field(0.05, ge=1e-4, lt=0.5)
    """The accepted risk of a wrong verdict: 0.05 means 95% confidence."""
    method: MethodName = "guarded"
    """How the distance is bounded: guarded, proved for wider bounds with a proof, or clt for the
    published large-sample test."""
    trim: Annotated[float, Accepts(float | str)] = Field(0, ge=0, le=0.45)
    """The share of ranks that the distance leaves out at each end. It then needs no score range."""
    scale: Literal["linear", "log"] = "linear"
    """On a log scale the distance is the percentage by which the higher score exceeds the lower."""
    unit: str | None = Field(None, max_length=12)
    """The scores' unit, such as €, to print beside them."""
    min_impact_ratio: float = Field(0.8, ge=0.001, lt=1)
    """The ratio of favorable rates must lie between this and its reciprocal."""
    max_adverse_ratio: float | None = Field(None, gt=1, le=1000)
    """Neither group may get the unfavorable outcome more than this many times as often."""
    one_sided: bool = False
    """Limit the ratio from below only, so that a group may be favored more than the reference."""
    min_ber: float | None = Field(None, gt=0, lt=0.5)
    """The error of guessing the group from the outcome must lie between this and 1 minus this."""
    max_total_variation: float | None = Field(None, gt=0, lt=1)
    """The limit on the distance between two groups' shares of the decision's categories."""
    threshold: float | Literal["median"] | None = None
    """A score at or beyond this is favorable; median means better than the pooled median."""
    top: Annotated[int | str | None, BeforeValidator(parse_top)] = None
    """In place of a cutoff, the best so many are favorable, such as 5 or 10%: overall, or on each
    list. All who are tied for the last place count."""
    own_median: bool = False
    """Split the scores of each job, or other value of `by`, at its own median."""
    lower_is_better: bool = False
    """Low scores are the favorable ones, as with risk scores."""
    favorable: Annotated[str | tuple[str, ...] | None, _VALUES] = None
    """The favorable value or values of the decision column, unless it is 1, true or yes."""
    favorable_label: Annotated[str | tuple[str, ...] | None, _VALUES] = None
    """The favorable value or values of the label column, unless it is 1, true or yes."""
    reference: Annotated[
        str | dict[str, str] | None, Accepts(str | float | Mapping[str, str | float] | None)
    ] = None
    """The group that the others are compared with. Name a large one in advance."""
    reference_rule: Literal["highest", "largest"] = "highest"
    """Where no reference is named: the highest favorable rate among the groups with at least 2% of
    the people, or the largest group."""
    score_range: Annotated[tuple[float, float] | None, Accepts(Sequence[float] | None)] = None
    """The lowest and highest score that the model can give."""
    min_group_size: int = Field(10, ge=1)
    """Smaller groups are listed and not assessed. Under 5, fewer figures are withheld too."""
    max_missing_share: float = Field(0.05, ge=0, le=1)
    """A finding cannot be within its limit if more of either group's values are missing."""
    intersections: bool = True
    """With several attributes, compare each two of them combined, and all of them combined."""
    exclude: Annotated[tuple[Exclusion, ...], BeforeValidator(parse_exclusions), _ENTRIES] = ()
    """Groups left out of the verdict, each with a reason that is printed."""
    merge: Annotated[Merges, BeforeValidator(parse_merges), _ENTRIES] = {}  # noqa: RUF012
    """Groups that are audited as one, with their new name: race=Asian,Other:Smaller groups."""
    resolution: float | None = Field(None, ge=0, le=1e100)
    """Round scores to this step before counting. Automatic above 2 million rows, unless 0."""
    max_error_gap: float | None = Field(None, gt=0, lt=1)
    """With labels, the limit on the gaps in the rates of wrong denials and of wrong approvals."""
    max_error_ratio: float | None = Field(None, gt=1, le=1000)
    """With labels, neither group's rate of wrong denials or of wrong approvals may be more than
    this many times the other's."""
    max_auc_gap: float | None = Field(None, gt=0, lt=1)
    """With labels, the limit on the gap in AUC, which is how well the score ranks the outcomes."""
    max_bias_gap: float | None = Field(None, gt=0, le=1e100)
    """With a label of amounts, the limit on the gap in mean error, in score units."""
    max_absolute_error_gap: float | None = Field(None, gt=0, le=1e100)
    """With a label of amounts, the limit on the gap in mean absolute error, in score units."""
    max_precision_gap: float | None = Field(None, gt=0, lt=1)
    """With labels, the limit on the gap in precision."""
    max_calibration_gap: float | None = Field(None, gt=0, lt=1)
    """With labels, the limit on the gap in the favorable label's rate, in each band of scores."""
    max_label_distance: Annotated[float | None, _OR_PERCENTAGE] = Field(None, gt=0, le=1e100)
    """With labels, the limit on the distance among people of the same label."""
    max_paired_gap: Annotated[float | None, _OR_PERCENTAGE] = Field(None, gt=0, le=1e100)
    """With matched cases as `person`, the limit on the mean size of a case's change in score."""
    max_flip_rate: float | None = Field(None, gt=0, lt=1)
    """With matched cases, the limit on the share of decisions that change with the group."""
    selection_tests: Annotated[bool, _SECTION] = False
    """Add Fisher's exact test, Z, the shortfall and the standardized mean difference."""
    every_cutoff: Annotated[bool, _SECTION] = False
    """Add the impact ratio at every cutoff, with a simultaneous band."""
    profile: Annotated[Literal["nyc-ll144", "eu-ai-act", "ny-dfs"] | None, _SECTION] = None
    """nyc-ll144 adds the tables of New York City's Local Law 144. eu-ai-act adds an annex on the
    EU's AI Act, and ny-dfs one on New York's Insurance Circular Letter No. 7 of 2024."""
    sex_column: str | None = None
    """For Local Law 144, the attribute that is sex, if its name and values do not say."""
    race_column: Annotated[tuple[str, ...], _NAMES] = ()
    """Likewise for race/ethnicity. Give two where Hispanic origin has a column of its own."""
    what_if_repair: Annotated[bool, _SECTION] = False
    """Add what repair would do, as a hypothetical. Repair uses the protected attribute at decision
    time, which some laws forbid (for US employment tests, 42 U.S.C. 2000e-2(l))."""
    tuned_on: str | None = Field(None, pattern="^sha256:[0-9a-f]{64}$")
    """The digest of data whose verdict was seen before this policy was final. The panel sets it."""
    tuned: Annotated[tuple[str, ...], _NAMES] = ()
    """With tuned_on, the settings that were then changed and could steer the result."""
    corrected: Annotated[tuple[str, ...], _NAMES] = ()
    """With tuned_on, those that were then changed and only say what the table means."""
    unknown: Annotated[tuple[str, ...], _VALUES_BY_COLUMN] = ()
    """A value that means "not known", in every column or in one: Exempt or age=8888."""
    known: Annotated[tuple[str, ...], _VALUES_BY_COLUMN] = ()
    """A value that is real although it looks unknown, in every column or in one: None."""
    max_unknown_share: float = Field(0.25, ge=0, le=1)
    """The audit cannot be within if more of the people are of unknown group."""
    proxy_allowance: float = Field(0.25, ge=0, lt=1)
    """The share of a gap that group probabilities may hide. The bounds are widened by it."""
    dismiss: Annotated[tuple[str, ...], _NAMES] = ()
    """A doubt about the table that you have checked, by its code. The certificate says so."""
    stated: tuple[str, ...] = ()
    """The settings that were given their default value on purpose, which answers a doubt."""

    def __init__(self, /, **settings: "Unpack[PolicyKeywords]") -> None:
        """Check the settings, and hold them unchangeably. A wrong one raises InputError."""
        super().__init__(**settings)

    def is_stated(self, name: str) -> bool:
        """Tell whether a setting was changed, or given its default to answer a doubt."""
        return name in self.stated or getattr(self, name) != Policy.model_fields[name].default

    def dismisses(self, code: str) -> bool:
        """Tell whether an audit can be within despite this doubt."""
        return code in self.dismiss or (code in _ACCEPTED_BY and self.is_stated(_ACCEPTED_BY[code]))

    def replace(self, **changes: "Unpack[PolicyKeywords]") -> Self:  # type: ignore[override]
        """Copy the policy with some settings changed.

        Parameters
        ----------
        **changes
            Any of the settings of `Policy`.

        Returns
        -------
        Policy
            The checked copy.

        Examples
        --------
        >>> Policy(max_distance=0.05).replace(alpha=0.01).changed()
        {'max_distance': 0.05, 'alpha': 0.01}
        """
        return super().replace(**{"stated": (*self.stated, *changes), **changes})

    def changed(self) -> dict[str, Any]:
        """List the settings that were changed or stated.

        Returns
        -------
        dict
            Plain values by name, from which `Policy(**values)` makes the same policy.

        Examples
        --------
        >>> Policy(threshold=0.5).changed()
        {'threshold': 0.5}
        """
        fields = super().changed()
        return fields | {name: getattr(self, name) for name in fields.pop("stated", ())}

    @classmethod
    def section_settings(cls) -> list[str]:
        """Name the settings that only add a section, and so never change a verdict."""
        return [name for name, field in cls.model_fields.items() if _SECTION in field.metadata]

    @property
    def for_ll144(self) -> bool:
        """Whether the profile is that of Local Law 144."""
        return self.profile == "nyc-ll144"

    @property
    def fewest_shown(self) -> int:
        """The fewest people whose values a figure may give away."""
        return min(self.min_group_size, FEWEST_SHOWN)

    def changes_after_verdict(self, *digests: str) -> dict[CaveatCode, tuple[str, ...]]:
        """Return the caveats, each with its settings, for data on which this policy was tuned."""
        caveats: dict[CaveatCode, tuple[str, ...]] = {}
        if self.tuned or not self.corrected:
            caveats["policy_changed"] = self.tuned
        if self.corrected:
            caveats["settings_corrected"] = self.corrected
        return caveats if self.tuned_on in digests else {}

    def deciding(self) -> Self:
        """Copy the policy without the settings that cannot change a verdict."""
        names = *self.section_settings(), "unit"
        return self.replace(**{name: Policy.model_fields[name].default for name in names})

    def distance_across(self, span: tuple[float, float]) -> float:
        """Return the widest gap that scores in this range could have."""
        return span[1] / span[0] - 1 if self.scale == "log" else span[1] - span[0]

    @model_validator(mode="before")
    @classmethod
    def _parse_percentages(cls, given: Any) -> Any:
        if not isinstance(given, dict):
            return given
        given = dict(given)
        for name in ("trim", *_DISTANCE_LIMITS):
            if isinstance(text := given.get(name), str) and (match := _PERCENT.fullmatch(text)):
                if name != "trim" and given.get("scale") != "log":
                    raise InputError(
                        f"{option(name)} is {quoted(text)}. For a gap as a percentage of the "
                        f"scores, pass {option('scale', 'log')}. Otherwise give it in score units: "
                        "5 points in 100 of a probability is 0.05."
                    )
                given[name] = float(Decimal(match[1].replace(",", ".")) / 100)
        return given

    @model_validator(mode="before")
    @classmethod
    def _note_given_settings(cls, given: Any) -> Any:
        return {"stated": tuple(given), **given} if isinstance(given, dict) else given

    @field_validator("stated")
    @classmethod
    def _keep_stated_defaults(cls, names: tuple[str, ...], info: ValidationInfo) -> tuple[str, ...]:
        given = (name for name in _ANSWERING if name in names)
        return tuple(n for n in given if info.data.get(n) == Policy.model_fields[n].default)

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        if self.method == "proved" and (self.p != 1 or self.trim):
            raise InputError(
                f"{option('method', 'proved')} covers only the untrimmed distance of order 1. "
                f"Leave out {option('trim' if self.trim else 'p')}."
            )
        for name in ("threshold", "own_median", "resolution", "what_if_repair"):
            if self.top and (getattr(self, name) or (name == "threshold" and self.threshold == 0)):
                raise InputError(
                    f"{option('top')} selects by the ranks of the exact scores, with no cutoff. "
                    f"Leave out {option(name)}."
                )
        if self.scale == "log":
            self._check_log_scale()
        return self

    def _check_log_scale(self) -> None:
        log = option("scale", "log")
        for name in _DISTANCE_LIMITS:
            if (getattr(self, name) or 0) >= 1:
                raise InputError(
                    f"With {log}, {option(name)} is a share and must be under 100%. "
                    "Write 5% or 0.05."
                )
        if self.score_range and self.score_range[0] <= 0:
            raise InputError(
                f"With {log}, {option('score_range')} must start above 0. If the scores have no "
                f"such bounds, leave it out and pass {option('trim', 0.05)}."
            )
        if self.resolution:
            raise InputError(f"{log} needs exact scores. Leave out {option('resolution')}.")

    @field_validator("unit")
    @classmethod
    def _check_unit(cls, value: str | None) -> str | None:
        if value and not value.isprintable():
            raise ValueError("it should be a short word or sign, such as € or days")
        return (value or "").strip() or None

    @field_validator("profile")
    @classmethod
    def _require_intersections(cls, value: str | None, info: ValidationInfo) -> str | None:
        if value == "nyc-ll144" and not info.data.get("intersections", True):
            raise ValueError("that rule requires the intersections, so do not turn them off")
        return value

    @field_validator("threshold", mode="wrap")
    @classmethod
    def _number_or_median(cls, value: Any, check: Any) -> Any:
        try:
            return check(_shortest_decimal(value))
        except ValueError:
            raise ValueError('it should be a number such as 0.5, or "median"') from None

    @field_validator("favorable", "favorable_label", mode="before")
    @classmethod
    def _value_as_text(cls, value: Any) -> Any:
        texts = _texts(value)
        return texts if len(texts) > 1 else next(iter(texts), None)

    @field_validator("unknown", "known", mode="before")
    @classmethod
    def _values_by_column(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            return tuple(
                f"{name}={text}" for name, values in value.items() for text in _texts(values)
            )
        return _texts(value)

    @field_validator("race_column", "tuned", "corrected", mode="before")
    @classmethod
    def _one_or_several(cls, value: Any) -> Any:
        return _texts(value)

    @field_validator("dismiss", mode="before")
    @classmethod
    def _check_doubt_codes(cls, value: Any) -> Any:
        codes = tuple(text.strip().lower().replace("-", "_") for text in _texts(value))
        if wrong := [code for code in codes if code not in DOUBTS]:
            hint = suggestion(wrong[0], DOUBTS) or f" The doubts are {', '.join(DOUBTS)}."
            raise InputError(
                f"{option('dismiss')} names {quoted(wrong[0])}, which is no doubt.{hint}"
            )
        return codes

    @field_validator("reference", mode="before")
    @classmethod
    def _names_as_text(cls, value: Any) -> Any:
        if isinstance(value, Mapping):
            return {str(attribute): as_text(name) for attribute, name in value.items()}
        if isinstance(value, list | tuple | set):
            raise ValueError('it should be a name, or one for each attribute: {"sex": "Male"}')
        return None if value is None else as_text(value)

    @field_validator("score_range", mode="wrap")
    @classmethod
    def _low_then_high(cls, value: Any, check: Any) -> Any:
        if value is None:
            return None
        problem = ValueError("it should be two numbers, the lowest score and then the highest")
        try:
            low, high = check([_shortest_decimal(end) for end in value])
        except (ValueError, TypeError):
            raise problem from None
        if isinstance(value, str) or low >= high:
            raise problem
        return low, high


# The fields exist only now. The settings are listed once in `help`, and not again for `replace`.
Policy.__init__ = takes_settings(Policy, default=FIELD_DEFAULT)(Policy.__init__)  # type: ignore[method-assign]
Policy.replace = takes_settings(Policy, default=..., documented=False)(Policy.replace)  # type: ignore[method-assign]


def _shortest_decimal(value: Any) -> Any:
    """Convert a NumPy number to text, so that a float32 0.7 means 0.7, as it does in the data."""
    return str(value) if hasattr(value, "dtype") else value


def _texts(value: Any) -> tuple[str, ...]:
    """Convert one value, several or None to a tuple of distinct texts."""
    if isinstance(value, Set):
        return tuple(sorted(map(as_text, value)))
    several = isinstance(value, Iterable) and not isinstance(value, str)
    return tuple(dict.fromkeys(map(as_text, value if several else [value] * (value is not None))))
