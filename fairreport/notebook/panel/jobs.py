"""The jobs that people come with, each with the few settings that the form puts first for it."""

import re
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from typing import Any

from fairreport.text import plain


@dataclass(frozen=True)
class Job:
    """A card on the start page. It arranges the form, and the audit sees only the settings."""

    title: str
    description: str
    sections: Mapping[str, tuple[str, ...]] = field(default_factory=dict)
    """All that these sections of the form hold, in order. Any other section stays as it is."""
    words: Mapping[str, tuple[str, str]] = field(default_factory=dict)
    """The label and the help of the settings that the job has its own name for."""
    presets: Mapping[str, Any] = field(default_factory=dict)
    """What choosing it sets, unless the user has."""
    needs: Mapping[str, str] = field(default_factory=dict)
    """The roles without which the verdict would answer another question, each with the reason."""
    column_words: Mapping[str, str] = field(default_factory=dict)
    """By role, a pattern for the name of the column to propose. Earlier roles choose first."""
    implied_by: tuple[str, ...] = ()
    """The settings that show, in a call or a saved file, that this is the job."""

    def proposed_columns(self, names: Iterable[str], given: Iterable[str]) -> dict[str, str]:
        """Propose one of these columns for each role that is not given, by its name."""
        proposed: dict[str, str] = {}
        free, given = list(names), set(given)
        for role, pattern in self.column_words.items():
            fitting = [name for name in free if re.search(rf"\b(?:{pattern})\b", plain(name))]
            if fitting and role not in given:
                proposed[role] = fitting[0]
                free.remove(fitting[0])
        return proposed


QUICK = "quick"
_COUNTS = ("total", "selected", "rate")
# fmt: off
JOBS = {
    "lending": Job(
        "Lending",
        "Are approvals and credit scores alike between groups?",
        {
            "columns": ("sheet", "kind", "group", "group_probabilities", "score", "lower_is_better",
                        "decision", *_COUNTS, "favorable", "label", "favorable_label", "control"),
            "limits": ("threshold", "min_impact_ratio", "max_distance", "score_range",
                       "max_error_gap", "max_auc_gap"),
        },
        words={
            "label": ("True outcome", "Who repaid, if you know. It adds the model’s errors."),
            "control": ("Hold equal", "A legitimate factor, such as income or credit tier."),
        },
    ),
    "hiring": Job(
        "Hiring",
        "Selection rates by stage, job or ranking, and Local Law 144.",
        {
            "columns": ("sheet", "kind", "group", "score", "lower_is_better", "decision",
                        "furthest_stage", "stage", *_COUNTS, "favorable", "by", "person"),
            "limits": ("min_impact_ratio", "threshold", "top", "ranked_within", "max_distance",
                       "score_range"),
            "rule": ("profile", "data_source", "distribution_date", "sex_column", "race_column"),
        },
        words={
            "by": ("Repeat for each", "Such as each job. Pooled jobs can hide a gap."),
            "person": ("Person’s ID", "If some people applied more than once."),
        },
        implied_by=("furthest_stage", "ranked_within", "distribution_date"),
    ),
    "insurance": Job(
        "Insurance",
        "Does one group pay more for the same expected loss?",
        {
            "columns": ("sheet", "group", "score", "relative_to", "weight", "lower_is_better"),
            "limits": ("max_distance", "scale", "trim", "score_range"),
        },
        words={
            "score": ("Premium", ""),
            "relative_to": ("Expected loss", "The premium is divided by it."),
            "weight": ("Exposure", "Such as years insured. Without it, all policies count alike."),
            "max_distance": ("Distance limit", "Largest average gap in premium per unit of loss."),
            "score_range": ("Possible scores", "Of the premium over the expected loss."),
        },
        presets={"kind": "scores", "lower_is_better": True, "scale": "log"},
        needs={"relative_to": "Premiums alone differ wherever risks do."},
        column_words={
            "relative_to": r"expected|technical|pure|(?:risk|burning) (?:premium|cost)|loss cost",
            "score": r"premium|price|tariff|pramie|beitrag|prime|prima",
        },
        implied_by=("relative_to",),
    ),
    "matched": Job(
        "Matched cases",
        "The same CV or prompt under several names. Does the answer change?",
        {
            "columns": ("sheet", "person", "group", "score", "lower_is_better", "decision",
                        "favorable"),
            "limits": ("max_paired_gap", "threshold", "max_flip_rate", "min_impact_ratio",
                       "score_range"),
        },
        words={"person": ("Case", "The same for every version and repeat of one case.")},
        needs={"person": "The versions of each case are compared with each other."},
        column_words={"person": r"(?:case|cv|resume|pair|prompt|template)(?: (?:id|no|nr))?$"},
        implied_by=("max_paired_gap", "max_flip_rate"),
    ),
    QUICK: Job("A quick look", "Any scores, decisions or summary table."),
}
# fmt: on


def implied_job(values: Mapping[str, Any]) -> str | None:
    """Name the job that these settings point to, if they do and have all that it needs."""
    fitting = (
        key
        for key, job in JOBS.items()
        if values.keys() & set(job.implied_by) and values.keys() >= job.needs.keys()
    )
    return next(fitting, None)
