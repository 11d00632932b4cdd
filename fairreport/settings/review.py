"""The [review] table of a policy file: what `fairreport review` adds to the audit."""

from typing import Any, Literal, Self

from pydantic import Field, field_validator, model_validator

from fairreport.errors import InputError, option, quoted
from fairreport.settings.base import Settings
from fairreport.settings.columns import OneColumn, SeveralColumns
from fairreport.settings.reading import Reading

# Each key that means nothing alone, with the key that it needs and an example of that.
_NEEDS = {
    **dict.fromkeys(("bands", "unbanded"), ("control", '["income"]')),
    **dict.fromkeys(("max_auc_loss", "equal_rates", "model_threshold"), ("scores", '["b", "c"]')),
    "context": ("scan", "true"),
    "every": ("over", '"decided_on"'),
}


class ReviewSettings(Settings):
    """The parts of a review. Each is optional."""

    control: SeveralColumns = ()
    """The factors that a second audit holds equal."""
    bands: tuple[str, ...] = ()
    """The edges at which to divide a numeric one of those factors."""
    unbanded: SeveralColumns = ()
    """The numeric factors to hold equal value by value."""
    contributions: SeveralColumns | dict[str, str] = ()
    """The features' columns, a pattern such as shap_*, or a mapping from features to columns."""
    scores: SeveralColumns = ()
    """The columns of the models to compare with the audited score."""
    max_auc_loss: float = Field(0.01, ge=0, lt=0.5)
    """The most AUC that a recommended model may lose."""
    equal_rates: bool = False
    """Set each candidate's cutoff to select as many people as the audited score's does."""
    model_threshold: dict[str, float] = {}  # noqa: RUF012
    """The candidates' own cutoffs. The others have the policy's threshold."""
    scan: bool = False
    """Search the audit's groups for subgroups that are treated worse."""
    context: SeveralColumns = ()
    """The columns within whose values that search is repeated."""
    over: OneColumn = None
    """The column that holds each row's period or date."""
    every: Literal["day", "week", "month", "quarter", "year"] | None = None
    """Gather that column's dates into periods."""

    @field_validator("bands", mode="before")
    @classmethod
    def _canonical_bands(cls, value: Any) -> Any:
        return Reading(bands=value).bands

    @field_validator(
        "control", "unbanded", "contributions", "scores", "context", "over", mode="wrap"
    )
    @classmethod
    def _column_names(cls, value: Any, check: Any) -> Any:
        try:
            names = check(value)
        except ValueError:
            names = ""
        if "" in (names if isinstance(names, tuple) else [names]):
            raise ValueError('it should name columns in quotes: "a", or ["a", "b"] for several')
        return names

    @field_validator("model_threshold", mode="wrap")
    @classmethod
    def _cutoffs_by_column(cls, value: Any, check: Any) -> Any:
        try:
            return check(value)
        except ValueError:
            raise ValueError("it should give each column's cutoff, as in { b = 0.55 }") from None

    @model_validator(mode="after")
    def _check_combinations(self) -> Self:
        for key, (needed, example) in _NEEDS.items():
            if key in self.changed() and not getattr(self, needed):
                raise InputError(
                    f"{option(key)} needs {option(needed)}. Add a line such as "
                    f"{needed} = {example}, or take {option(key)} out."
                )
        if self.equal_rates and self.model_threshold:
            raise InputError(
                f"{option('equal_rates')} and {option('model_threshold')} both set the "
                "candidates' cutoffs. Take one out."
            )
        if stray := self.model_threshold.keys() - set(self.scores):
            raise InputError(
                f"{option('model_threshold')} names {quoted(min(stray))}, which is not among the "
                f"{option('scores')}. Add it there, or take it out."
            )
        return self

    def candidates(self, score: str | None) -> list[str]:
        """List the models to compare with `score`, which `scores` may list too."""
        return [name for name in self.scores if name != score]

    @property
    def names(self) -> list[str]:
        """The columns that it names, apart from patterns."""
        given = self.contributions
        features = given.values() if isinstance(given, dict) else given
        named = (*self.control, *features, *self.scores, *self.context, self.over)
        return [name for name in named if name and "*" not in name]
