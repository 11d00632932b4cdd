"""A scikit-learn scorer of the worst gap."""

from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NoReturn, Unpack

import numpy as np

from fairreport.engine.doubts.checks import checked_tally
from fairreport.engine.run import Analysis
from fairreport.errors import InputError, needs_extra, option, quoted
from fairreport.keywords import takes_settings
from fairreport.settings.policy import Policy
from fairreport.settings.setup import Setup
from fairreport.tables.estimators import favorable_scores

if TYPE_CHECKING:
    from fairreport.keyword_types import PolicyKeywords

_MEASURES = ("distance", "impact_ratio")


class _NoScoreFunctionError(InputError, AttributeError):
    """An InputError that is also an AttributeError, so that `hasattr` gives False."""


@dataclass(frozen=True)
class GapScorer:
    """A scikit-learn scorer that returns the worst gap between groups, as `scorer` makes it."""

    measure: str
    policy: Policy

    def __call__(
        self,
        estimator: Any,
        X: Any,
        y: Any = None,
        *,
        group: Any = None,
        sample_weight: Any = None,
    ) -> float:
        if group is None:
            raise InputError(
                "The scorer was given no groups. Call sklearn.set_config(enable_metadata_routing="
                "True), and pass them as in search.fit(X, y, group=data['sex'])."
            )
        columns = _columns(group)
        scores = favorable_scores(estimator, X, Setup(self.policy))
        data = {**columns, "fairreport score": scores}
        weight = None if sample_weight is None else "fairreport weight"
        if weight:
            data[weight] = np.asarray(sample_weight)
        policy = self.policy.replace(favorable_label=None)
        roles = {"score": "fairreport score", "group": [*columns], "weight": weight}
        setup = Setup(policy).updated(roles)
        # The worst gap may be one that a certificate would withhold.
        audit = Analysis(checked_tally(data, setup), setup).unprotected(setup)
        findings = (getattr(comparison, self.measure) for comparison in audit.all_comparisons)
        measured = [
            finding.estimate
            for finding in findings
            if finding.interval and finding.reason != "excluded"
        ]
        if not measured:
            raise InputError(
                f"No two groups of this fold have the {option('min_group_size')} of "
                f"{self.policy.min_group_size} people. Use fewer folds, or more data."
            )
        if self.measure == "distance":
            return -float(max(measured))
        return float(min(min(ratio, 1 / ratio) if ratio else 0 for ratio in measured))

    @property
    def _score_func(self) -> NoReturn:
        """Refuse TunedThresholdClassifierCV, which asks a scorer for this."""
        raise _NoScoreFunctionError(
            "fairreport.scorer cannot be used in TunedThresholdClassifierCV: a cutoff that favors "
            "everyone has no gap, and would always win. Tune the cutoff on another score, and "
            f"audit it as the {option('threshold')}."
        )

    def get_metadata_routing(self) -> Any:
        from sklearn.utils.metadata_routing import MetadataRequest

        request = MetadataRequest(owner=type(self).__name__)
        for name in ("group", "sample_weight"):
            request.score.add_request(param=name, alias=True)
        return request


def _columns(group: Any) -> dict[str, Any]:
    """Turn `group` into named columns. A frame keeps its names, which the policy may use."""
    if hasattr(group, "columns"):
        return {str(name): group[name] for name in group.columns}
    if np.ndim(group) == 2:
        return {f"group {number}": column for number, column in enumerate(np.asarray(group).T, 1)}
    return {str(getattr(group, "name", None) or "group"): group}


@takes_settings(Policy, default=...)
def scorer(
    measure: str = "distance", *, policy: Policy | None = None, **settings: "Unpack[PolicyKeywords]"
) -> GapScorer:
    """Make a scorer for scikit-learn's searches, in which greater is better.

    A score is an estimate, and no verdict: audit the chosen model on people whom the search did
    not see.

    Parameters
    ----------
    measure : {"distance", "impact_ratio"}, default "distance"
        "distance" is minus the worst distance. "impact_ratio" is the worst ratio, as the lower rate
        over the higher, and needs a `threshold`.
    policy : Policy, optional
        The conventions to measure by.
    **settings
        The settings below. Each overrides the policy.

    Returns
    -------
    callable
        With metadata routing enabled, it takes `group` and `sample_weight` from the search's `fit`.

    Examples
    --------
    >>> scorer("impact_ratio", threshold=0.5).policy.threshold
    0.5
    """
    with needs_extra("The scorer"):
        import sklearn  # noqa: F401
    if measure not in _MEASURES:
        raise InputError(f'`measure` is {quoted(measure)}. Pass "distance" or "impact_ratio".')
    if not isinstance(policy, Policy | None):
        raise InputError(f"`policy` is a {type(policy).__name__}. Pass a Policy.")
    policy = (policy or Policy()).replace(**settings).deciding()
    if measure == "impact_ratio" and policy.threshold is None:
        raise InputError(f"The impact ratio needs a cutoff, as in {option('threshold', 0.5)}.")
    return GapScorer(measure, policy)
